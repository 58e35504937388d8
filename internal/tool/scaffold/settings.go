package scaffold

import (
	"strconv"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/infra"
)

const (
	localSettings  = "local.settings.json"
	sampleSettings = "local.settings.sample.json"

	// localConnection reaches the local bus, or Microsoft's emulator. Its key is the emulator's well-known placeholder.
	localConnection = "Endpoint=sb://127.0.0.1:5672;SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey=SAS_KEY_VALUE;UseDevelopmentEmulator=true"

	// callerReplies is where "sbfunc call" waits, and defaultReplies takes the replies that nobody asked for.
	callerReplies, defaultReplies = "replies", "replies-default"
)

type setting struct{ name, value string }

// needs are what a new function takes that its app does not have yet.
type needs struct {
	// connection is the name of the trigger's connection, which the app may lack.
	connection    string
	newConnection bool
	replyQueues   bool
	// settings are the same locally and on Azure.
	settings []setting
}

func (n needs) replyQueueNames() []string {
	if !n.replyQueues {
		return nil
	}
	return []string{callerReplies, defaultReplies}
}

func needsOf(a *app.App, f Function) needs {
	if !f.onBus() {
		return needs{}
	}
	var n needs
	n.connection, n.newConnection = connectionOf(a)
	set := func(name, value string) { n.settings = append(n.settings, setting{f.Setting(name), value}) }
	if f.RetryQueue {
		delays, attempts := f.retryLadder()
		set("RETRY_QUEUE", f.retryName())
		set("RETRY_ON_ERROR", "true")
		set("RETRY_DELAY", strings.Join(delays, ","))
		set("MAX_ATTEMPTS", strconv.Itoa(attempts))
	}
	// An app-wide setting must not make the function reply to a queue that nobody reads.
	for _, name := range []string{"REPLY", "REPLY_ERRORS"} {
		if appWide, _ := app.ParseBool(a.Env.Get("SBFUNC_" + name)); appWide != f.Reply {
			set(name, strconv.FormatBool(f.Reply))
		}
	}
	if n.replyQueues = f.Reply && a.Env.Get("SBFUNC_DEFAULT_REPLY_QUEUE") == ""; n.replyQueues {
		set("DEFAULT_REPLY_QUEUE", defaultReplies)
	}
	return n
}

// connectionOf returns the name of the connection for a new function, and whether the app lacks it.
func connectionOf(a *app.App) (name string, lacking bool) {
	names := []string{infra.Connection}
	for _, f := range a.Functions {
		name, _, _ := strings.Cut(f.Connection.Setting, "__")
		names = append(names, name)
	}
	for _, name := range append(names, a.Env.Get("SBFUNC_SEND_CONNECTION")) {
		if _, err := a.Env.Connection(name); name != "" && err == nil {
			return name, false
		}
	}
	return infra.Connection, true
}

// addSettings updates the local settings.
func (c *changes) addSettings(n needs) error {
	settings := n.settings
	if n.newConnection {
		settings = append([]setting{{n.connection, localConnection}}, settings...)
	}
	if len(settings) > 0 && !c.exists(localSettings) && !c.exists(sampleSettings) {
		c.create(sampleSettings, []byte("{\n  \"IsEncrypted\": false\n}\n"))
	}
	for _, name := range []string{localSettings, sampleSettings} {
		if err := c.editJSON(name, func(file *jsonFile) { file.addSettings(jsonPath{"Values"}, settings) }); err != nil {
			return err
		}
	}
	if len(settings) == 0 || len(c.parameterFiles()) > 0 {
		return nil
	}
	var lines strings.Builder
	if n.newConnection {
		lines.WriteString("\n  " + n.connection + "__fullyQualifiedNamespace=NAMESPACE.servicebus.windows.net")
	}
	for _, s := range n.settings {
		lines.WriteString("\n  " + s.name + "=" + s.value)
	}
	c.advise("Wherever the app is deployed, give it these settings:%s", lines.String())
	return nil
}

// addSettings adds to the object at path those of the settings that the user has not set.
func (f *jsonFile) addSettings(path jsonPath, settings []setting) {
	for _, s := range settings {
		f.setIfMissing(path.to(s.name), s.value)
	}
}
