package settings

import (
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/spelling"
	"github.com/sbfunc/sbfunc/internal/message"
)

// Judge turns values into settings and finds what cannot work. all has each
// function's values by its name, and the app's under "". It is pure.
func Judge(a *app.App, all map[string]Values, hasProcess func(function string) bool) Result {
	var result Result
	appWide := scope{&result, a, appPrefix}
	result.LogLevel = parse(appWide, "LOG_LEVEL", all[""].LogLevel, slog.LevelInfo, parseLevel)
	result.LogFormat = parse(appWide, "LOG_FORMAT", all[""].LogFormat, LogText, parseLogFormat)
	appWide.addStandalone(all[""])
	result.SendConnection = appWide.sendConnection(all[""], onlyConnection(a))
	retries := findRetryQueues(a, all)
	for _, function := range a.Functions {
		if retries.isListener(function) {
			continue
		}
		// A disabled function still runs the copies in its retry queue, unless that is disabled too.
		s := scope{&result, a, functionPrefix(function.Name)}
		running := !function.Disabled || slices.ContainsFunc(retries[function.Name].listeners, enabled)
		if !running {
			s.result = &Result{}
		}
		f := s.function(function, all[function.Name])
		s.addRetryQueue(&f, retries)
		s.checkTrigger(f)
		s.checkProcess(f, all[f.Name], hasProcess(f.Name))
		if running {
			result.Functions = append(result.Functions, f)
		} else {
			result.Disabled = append(result.Disabled, f)
		}
	}
	appWide.checkRetryChains(retries)
	for _, f := range result.Functions {
		s := scope{&result, a, functionPrefix(f.Name)}
		s.checkReplyLoop(f)
		s.checkRepliesAvoidRetryQueue(f)
	}
	for _, t := range a.Timers {
		scope{&result, a, functionPrefix(t.Name)}.addTimer(t, all[t.Name], hasProcess(t.Name))
	}
	if !result.Standalone {
		appWide.checkHostedBatches()
	}
	appWide.checkTimeZone()
	result.Warnings = append(result.Warnings, unknownNames(a)...)
	return result
}

func enabled(f app.Function) bool { return !f.Disabled }

// scope is one function's view of the settings.
type scope struct {
	result *Result
	app    *app.App
	prefix string
}

// own reports whether the function overrides the app's setting.
func (s scope) own(name string) bool {
	_, ok := s.app.Env.Lookup(s.prefix + "_" + name)
	return ok
}

// setting returns the full name of the setting that is in force.
func (s scope) setting(name string) string {
	if s.own(name) {
		return s.prefix + "_" + name
	}
	return appPrefix + "_" + name
}

// fail reports a fault once, however many functions share it.
func (s scope) fail(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	if !slices.ContainsFunc(s.result.Errors, func(seen error) bool { return seen.Error() == err.Error() }) {
		s.result.Errors = append(s.result.Errors, err)
	}
}

func (s scope) warn(format string, args ...any) {
	s.result.Warnings = append(s.result.Warnings, fmt.Sprintf(format, args...))
}

func parse[T any](s scope, name, text string, fallback T, parser func(string) (T, error)) T {
	if text = strings.TrimSpace(text); text == "" {
		return fallback
	}
	value, err := parser(text)
	if err != nil {
		s.fail("%s: %w", s.setting(name), err)
		return fallback
	}
	return value
}

func (s scope) function(function app.Function, v Values) Function {
	host, namespace := s.app.Host, function.Connection.Namespace
	hostLimit := host.MaxConcurrentCalls
	if function.Sessions {
		hostLimit = host.MaxConcurrentSessions
	}
	entity := func(address string) (string, error) { return message.ParseAddress(namespace, address) }

	f := Function{Function: function, FunctionTimeout: host.FunctionTimeout, MaxAutoLockRenewal: host.MaxAutoLockRenewal}
	f.HostSlots = hostLimit
	f.SendConnection = s.sendConnection(v, function.Connection)
	f.ThrottleAfter = parse(s, "THROTTLE_AFTER", v.ThrottleAfter, 0, app.AtLeast(0))
	f.MaxConcurrent = parse(s, "MAX_CONCURRENT", v.MaxConcurrent, hostLimit, app.AtLeast(1))
	f.ConsumeImmediately = parse(s, "CONSUME_IMMEDIATELY", v.ConsumeImmediately, false, app.ParseBool)
	f.RetryOnError = parse(s, "RETRY_ON_ERROR", v.RetryOnError, false, app.ParseBool)
	f.MaxAttempts = parse(s, "MAX_ATTEMPTS", v.MaxAttempts, DefaultMaxAttempts, app.AtLeast(1))
	f.Delays = parse(s, "RETRY_DELAY", v.RetryDelay, nil, parseDelays)
	f.LockDuration = parse(s, "LOCK_DURATION", v.LockDuration, 0, parseLockDuration)
	f.Timeout = parse(s, "TIMEOUT", v.Timeout, 0, parsePositiveDuration)
	f.LogLevel = parse(s, "LOG_LEVEL", v.LogLevel, slog.LevelInfo, parseLevel)
	f.Isolate = parse(s, "ISOLATE", v.Isolate, true, app.ParseBool)
	f.IdentifyBy = parse(s, "IDENTIFY_BY", v.IdentifyBy, "", parseIdentifyingProperty)
	f.Reply = parse(s, "REPLY", v.Reply, false, app.ParseBool)
	f.ReplyErrors = parse(s, "REPLY_ERRORS", v.ReplyErrors, false, app.ParseBool)
	if function.Entity.DeadLetters {
		// The caller has had its error reply. Only the function's own setting asks for another.
		f.Reply, f.ReplyErrors = f.Reply && s.own("REPLY"), f.ReplyErrors && s.own("REPLY_ERRORS")
	}
	f.ReplyRules = ReplyRules{
		Namespace: namespace,
		Default:   parse(s, "DEFAULT_REPLY_QUEUE", v.DefaultReplyQueue, "", entity),
		Allow:     parse(s, "REPLY_ALLOW", v.ReplyAllow, nil, ParsePatterns),
	}
	for _, other := range s.app.Enabled() {
		if listensIn(other, namespace) {
			f.ReplyRules.Triggers = append(f.ReplyRules.Triggers, other.Entity.Name)
		}
	}
	if f.Reply && strings.TrimSpace(v.DefaultReplyQueue) == "" {
		s.fail("%s needs %s: set it to the queue or topic for requests that have no ReplyTo", s.setting("REPLY"), s.setting("DEFAULT_REPLY_QUEUE"))
	}

	// A function's own kind of process replaces the app's other kind.
	if s.own("COMMAND") || !s.own("URL") || v.URL == "" {
		f.Command = parse(s, "COMMAND", v.Command, nil, parseCommand)
	}
	if s.own("URL") || !s.own("COMMAND") || v.Command == "" {
		f.URL = parse(s, "URL", v.URL, nil, parseURL)
	}
	f.URLHeaders = parse(s, "URL_HEADERS", v.URLHeaders, nil, parseHeaders)
	if f.URL != nil && f.URLHeaders != nil && !s.own("URL_HEADERS") && !s.isAppsServer(f.URL) {
		s.warn("%s_URL_HEADERS is not sent to %s, whose URL is on another host than %[1]s_URL: set %[3]s_URL_HEADERS if it needs headers", appPrefix, f.Name, s.prefix)
		f.URLHeaders = nil
	}
	return f
}

// isAppsServer reports whether u is on the server of the app-wide URL, which alone
// is trusted with the app-wide headers.
func (s scope) isAppsServer(u *url.URL) bool {
	shared, err := parseURL(s.app.Env.Get(appPrefix + "_URL"))
	return err == nil && shared.Scheme == u.Scheme && strings.EqualFold(shared.Host, u.Host)
}

// unknownNames warns of each SBFUNC_ setting that nothing reads.
func unknownNames(a *app.App) []string {
	var known, warnings []string
	for _, name := range names {
		known = append(known, appPrefix+"_"+name)
		if slices.Contains(appOnly, name) {
			continue
		}
		for _, function := range processFunctions(a) {
			known = append(known, functionPrefix(function)+"_"+name)
		}
	}
	for _, name := range a.Env.Names(appPrefix + "_") {
		if slices.Contains(known, name) {
			continue
		}
		fix := "remove it, or check the function's name in it"
		if nearest, ok := spelling.Nearest(name, known); ok {
			fix = "did you mean " + nearest + "?"
		}
		warnings = append(warnings, name+" is not a setting and has no effect: "+fix)
	}
	return warnings
}

func (s scope) sendConnection(v Values, fallback app.Connection) app.Connection {
	return parse(s, "SEND_CONNECTION", v.SendConnection, fallback, s.app.Env.Connection)
}

// onlyConnection returns the connection of the app's triggers, or none if they differ.
func onlyConnection(a *app.App) (only app.Connection) {
	for _, f := range a.Functions {
		switch c := f.Connection; {
		case c.Setting == "":
		case only.Setting == "":
			only = c
		case !strings.EqualFold(only.Setting, c.Setting):
			return app.Connection{}
		}
	}
	return only
}
