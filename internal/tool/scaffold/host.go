package scaffold

import (
	"slices"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/check"
)

// addToHost sets what f needs in host.json.
func (c *changes) addToHost(a *app.App, f Function) error {
	switch {
	case f.HTTP != "" && !a.Host.PassesRequestsOn():
		return c.editJSON("host.json", func(host *jsonFile) {
			host.set(jsonPath{"customHandler", "enableProxyingHttpRequest"}, "true")
		})
	case f.onBus():
		return c.editJSON("host.json", func(host *jsonFile) { host.addServiceBusOptions(a, f) })
	}
	return nil
}

// addServiceBusOptions replaces the defaults that do not suit f, unless another function may rely on them.
func (f *jsonFile) addServiceBusOptions(a *app.App, added Function) {
	options := jsonPath{"extensions", "serviceBus"}
	if len(a.Functions) == 0 {
		f.setIfMissing(jsonPath{"extensionBundle", "id"}, "Microsoft.Azure.Functions.ExtensionBundle")
		f.setIfMissing(jsonPath{"extensionBundle", "version"}, check.BundleRange)
	}
	if len(a.Functions) == 0 || added.Sessions {
		f.setIfMissing(options.to("maxAutoLockRenewalDuration"), check.Endless)
	}
	if added.Sessions && !slices.ContainsFunc(a.Enabled(), func(f app.Function) bool { return f.Sessions }) {
		// By default 8 sessions run at once, and each keeps its slot for a minute after its last message.
		f.setIfMissing(options.to("maxConcurrentSessions"), 64)
		f.setIfMissing(options.to("sessionIdleTimeout"), "00:00:01")
	}
	if added.Batch && !a.HasBatches() {
		// The host's default of 1,000 large messages would not fit in one payload.
		f.setIfMissing(options.to("maxMessageBatchSize"), max(100, a.Host.MinBatchSize))
	}
}
