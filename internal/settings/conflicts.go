package settings

import (
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
)

// checkTrigger finds the host's options under which a message could be lost or stuck.
func (s scope) checkTrigger(f Function) {
	for _, t := range f.Triggers() {
		if !t.AutoComplete && !s.result.Standalone {
			s.fail("%s: autoCompleteMessages is false, there or in host.json, so no message would ever be completed: set it to true", t.File())
		}
		switch {
		case t.Batch && t.Sessions:
			s.fail(`%s: cardinality is "many" with isSessionsEnabled, but one message's retry would reorder its session: remove one`, t.File())
		case t.Batch && f.RetryQueue == "":
			s.fail(`%s: cardinality is "many", so a failed message needs a retry queue to wait in while the rest complete: set %s, or remove cardinality`,
				t.File(), f.Setting(retryQueueSetting))
		}
	}
	if f.ConsumeImmediately && f.RetryOnError {
		s.fail("%s and %s are both true, but a consumed message cannot be retried: turn one off", s.setting("CONSUME_IMMEDIATELY"), s.setting("RETRY_ON_ERROR"))
	}
	if f.Sessions && f.Entity.DeadLetters {
		s.fail("%s: isSessionsEnabled is true, but a dead-letter queue has no sessions: remove it", f.File())
	}
	if f.Sessions && !s.result.Standalone {
		s.checkHostedSessions(f)
	}
}

// checkHostedSessions finds what breaks a session that the host holds. With no host, the handler
// settles its messages itself, prefetches none, and renews the lock for as long as it has the session.
func (s scope) checkHostedSessions(f Function) {
	if f.ConsumeImmediately {
		s.fail("%s: isSessionsEnabled rules out %s, since only the host can settle a session's message: turn that off", f.File(), s.setting("CONSUME_IMMEDIATELY"))
	}
	if s.app.Host.PrefetchCount > 0 {
		s.fail("%s: isSessionsEnabled with prefetchCount in host.json would reorder a session on a retry: set prefetchCount to 0", f.File())
	}
	if f.MaxAutoLockRenewal != app.Unlimited {
		s.fail(`%s: with isSessionsEnabled, maxAutoLockRenewalDuration in host.json must cover a whole session: set it to "-00:00:00.001", for no limit`, f.File())
	}
}

// checkProcess makes sure that the function has exactly one process to run.
func (s scope) checkProcess(f Function, v Values, hasGoProcess bool) {
	switch {
	case f.Command != nil && f.URL != nil:
		s.fail("%s and %s are both set, but a function has one process: remove one", s.setting("COMMAND"), s.setting("URL"))
	case !hasGoProcess && strings.TrimSpace(v.Command+v.URL) == "":
		s.fail("%s has no process: add %q to handler.Functions, or set %[3]s_COMMAND or %[3]s_URL", f.File(), f.Name, s.prefix)
	}
}

// checkReplyLoop follows default reply queues from f. A reply has no ReplyTo, so
// one that came back to f would go round for ever.
func (s scope) checkReplyLoop(f Function) {
	visited := map[string]bool{}
	var follow func(from Function, route []string)
	follow = func(from Function, route []string) {
		if visited[from.Name] || !from.Replies() || from.ReplyRules.Default == "" {
			return
		}
		visited[from.Name] = true
		route = append(slices.Clip(route), from.Name, from.ReplyRules.Default)
		for _, to := range s.result.Functions {
			if !listensIn(to.Function, from.Connection.Namespace) || !strings.EqualFold(to.Entity.Name, from.ReplyRules.Default) {
				continue
			}
			if to.Name == f.Name {
				s.fail("%s sends replies in a loop (%s -> %s): name a queue that does not lead back", s.setting("DEFAULT_REPLY_QUEUE"), strings.Join(route, " -> "), f.Name)
			}
			follow(to, route)
		}
	}
	follow(f, nil)
}

// listensIn reports whether a message sent to f's entity name in namespace triggers f.
func listensIn(f app.Function, namespace string) bool {
	return !f.Entity.DeadLetters && strings.EqualFold(f.Connection.Namespace, namespace)
}
