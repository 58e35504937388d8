package app

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/duration"
)

// Unlimited is a timeout or a lock renewal that never ends.
const Unlimited = duration.Max

// Host is host.json, with its AzureFunctionsJobHost__ overrides and the host's defaults.
type Host struct {
	ExecutablePath   string
	Arguments        []string
	WorkingDirectory string
	BundleVersion    string
	FunctionTimeout  time.Duration

	AutoComplete          bool
	MaxAutoLockRenewal    time.Duration
	MaxConcurrentCalls    int
	MaxConcurrentSessions int
	PrefetchCount         int
	SessionIdleTimeout    time.Duration

	MaxBatchSize int
	MinBatchSize int
	MaxBatchWait time.Duration // how long the host waits for MinBatchSize messages

	RoutePrefix string // has no slash at either end, and may be empty
	// ProxyHTTP has the host pass a request on as it came, and wins over ForwardHTTP,
	// with which it sends a copy that it has rebuilt.
	ProxyHTTP, ForwardHTTP bool
	// HasOwnRoutes says that host.json lists routes that have no function folder.
	HasOwnRoutes bool

	// These faults count only for the functions that use the keys.
	batchErr, httpErr error
	// allowList names the functions that run, if not all do.
	allowList []string
}

// For returns the options that f receives with: a trigger's own size of a batch wins over host.json's.
func (h Host) For(f Function) Host {
	if f.MaxBatchSize > 0 {
		h.MaxBatchSize = f.MaxBatchSize
	}
	h.MinBatchSize = min(h.MinBatchSize, h.MaxBatchSize)
	return h
}

// PassesRequestsOn reports whether the handler gets an HTTP function's request, and not a description of it.
func (h Host) PassesRequestsOn() bool { return h.ProxyHTTP || h.ForwardHTTP }

const (
	overridePrefix = "AzureFunctionsJobHost__"
	handlerKeys    = "customHandler:description:"
	busKeys        = "extensions:serviceBus:"
)

// bundle2Sections held the options of the retired extension bundle 2. The host still reads
// some of their keys, so with one of them it would not run as host.json seems to say.
var bundle2Sections = []string{"messageHandlerOptions", "sessionHandlerOptions", "batchOptions"}

func loadHost(dir string, env Env) (Host, error) {
	object, readErr := readObject(filepath.Join(dir, "host.json"), "version")
	s := newSection("host.json", object)
	for _, name := range env.Names(overridePrefix) {
		s.values[canonical(name[len(overridePrefix):])] = env.Get(name)
		s.file = "host.json (or an " + overridePrefix + " setting)"
	}

	timeout := 30 * time.Minute
	if strings.EqualFold(env.Get("WEBSITE_SKU"), "Dynamic") { // the Consumption plan
		timeout = 5 * time.Minute
	}
	if found := slices.DeleteFunc(slices.Clone(bundle2Sections), func(name string) bool { return !s.hasSection(busKeys + name) }); len(found) > 0 {
		s.fail(busKeys+strings.Join(found, ", "), errors.New("sbfunc does not read the options of extension bundle 2: remove them, and set "+
			"maxConcurrentCalls, maxConcurrentSessions, maxAutoLockRenewalDuration, sessionIdleTimeout or maxMessageBatchSize directly in serviceBus"))
	}
	host := Host{
		ExecutablePath:   s.values.Get(handlerKeys + "defaultExecutablePath"),
		Arguments:        s.list(handlerKeys + "arguments"),
		WorkingDirectory: s.values.Get(handlerKeys + "workingDirectory"),
		BundleVersion:    s.values.Get("extensionBundle:version"),
		FunctionTimeout:  read(s, "functionTimeout", timeout, parseLimit),

		AutoComplete:          read(s, busKeys+"autoCompleteMessages", true, ParseBool),
		MaxAutoLockRenewal:    read(s, busKeys+"maxAutoLockRenewalDuration", 5*time.Minute, parseLimit),
		MaxConcurrentCalls:    read(s, busKeys+"maxConcurrentCalls", 16*runtime.NumCPU(), AtLeast(1)),
		MaxConcurrentSessions: read(s, busKeys+"maxConcurrentSessions", 8, AtLeast(1)),
		PrefetchCount:         read(s, busKeys+"prefetchCount", 0, AtLeast(0)),
		SessionIdleTimeout:    read(s, busKeys+"sessionIdleTimeout", time.Minute, duration.Parse),

		allowList: s.list("functions"),
	}
	if host.FunctionTimeout < time.Second {
		s.fail("functionTimeout", errors.New("the host needs at least 00:00:01, or -1 for no limit"))
	}
	host.readBatchKeys(&section{file: s.file, values: s.values})
	host.readHTTPKeys(&section{file: s.file, values: s.values})
	return host, errors.Join(readErr, errors.Join(s.errs...))
}

func (h *Host) readBatchKeys(s *section) {
	h.MaxBatchSize = read(s, busKeys+"maxMessageBatchSize", 1000, AtLeast(1))
	h.MinBatchSize = read(s, busKeys+"minMessageBatchSize", 1, AtLeast(1))
	h.MaxBatchWait = read(s, busKeys+"maxBatchWaitTime", 30*time.Second, duration.Parse)
	h.batchErr = errors.Join(s.errs...)
}

func (h *Host) readHTTPKeys(s *section) {
	// This profile changes the defaults, to proxy every path.
	proxyAll := s.is("configurationProfile", "mcp-custom-handler")
	if prefix, ok := s.values.Lookup("extensions:http:routePrefix"); ok {
		h.RoutePrefix = strings.Trim(prefix, "/ ")
	} else if !proxyAll {
		h.RoutePrefix = "api"
	}
	h.ProxyHTTP = read(s, "customHandler:enableProxyingHttpRequest", proxyAll, ParseBool)
	h.ForwardHTTP = read(s, "customHandler:enableForwardingHttpRequest", false, ParseBool)
	h.HasOwnRoutes = proxyAll || s.hasSection("customHandler:http:routes")
	h.httpErr = errors.Join(s.errs...)
}
