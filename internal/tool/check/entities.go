package check

import (
	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// checkOnLocalBus finds the entities that the app would look for on the local bus in vain.
func (r *Report) checkOnLocalBus(a *app.App, sends []send, local namespace) {
	need := func(path, who string) {
		if _, listed := local[key(path)]; !listed && path != "" && len(local) > 0 {
			r.lacks(emulatorFile, path, "%s has no %q, which %s uses: add it, or correct the name", emulatorFile, path, who)
		}
	}
	for _, f := range a.Enabled() {
		if f.Connection.IsLoopback() {
			need(f.Entity.String(), f.Name)
		}
	}
	for _, f := range r.Functions {
		if f.Replies() && f.Connection.IsLoopback() {
			need(f.ReplyRules.Default, f.Name)
		}
	}
	for _, s := range sends {
		need(s.entity, s.where)
	}
}

// checkEntities finds the properties of a function's entities that do not suit it.
func (r *Report) checkEntities(f settings.Function, entities namespace) {
	if replies := entities[key(f.ReplyRules.Default)]; f.Replies() && replies.RequiresSession {
		r.warn("%s: %q requires a session, so it refuses the reply to a request with no ReplyToSessionId: set SBFUNC_DEFAULT_REPLY_QUEUE to a queue without sessions",
			replies.file, replies.Name)
	}
	if retries, ok := entities[key(f.RetryQueue)]; ok {
		r.checkRetryQueue(f, retries)
		r.checkLock(f, retries)
	}
	source, ok := entities[key(f.Entity.String())]
	if !ok || f.Entity.DeadLetters {
		return
	}
	switch {
	case source.kind == topic:
		r.warn("%s: %q is a topic, but %s names it as a queue: give topicName and subscriptionName", source.file, source.Name, f.File())
		return
	case source.ForwardTo != "":
		r.warn("%s: %q forwards its messages, so %s receives none: remove %s, or listen on %q", source.file, source.Name, f.Name, forwardTo.of(source), source.ForwardTo)
	case source.RequiresSession != f.Sessions:
		r.warn("%s: %s of %q is %t, but isSessionsEnabled in %s is %t, so no message is received: make them equal",
			source.file, sessions.of(source), source.Name, source.RequiresSession, f.File(), f.Sessions)
	}
	r.checkLock(f, source)
}

func (r *Report) checkLock(f settings.Function, e entity) {
	if f.LockDuration != 0 && f.LockDuration != e.LockDuration {
		r.warn("%s: %s of %q is %s, but SBFUNC_LOCK_DURATION is %s: make them equal, or remove the setting",
			e.file, lockDuration.of(e), e.Name, e.LockDuration, f.LockDuration)
	}
}

func (r *Report) checkRetryQueue(f settings.Function, retries entity) {
	warn := func(fault string, p property, fix string) {
		r.warn("%s: %q, the retry queue of %s, %s: %s %s", retries.file, retries.Name, f.Name, fault, p.of(retries), fix)
	}
	if retries.kind != queue {
		r.warn("%s: %q, the retry queue of %s, is a %s: make it a queue", retries.file, retries.Name, f.Name, retries.kind)
		return
	}
	if retries.RequiresSession {
		warn("requires sessions, so no retry is received", sessions, "must be false")
	}
	if !retries.RequiresDuplicateDetection {
		warn("keeps duplicates, so a crash can double a message's retries", duplicateDetection, "should be true")
	}
	if retries.lifetime() != duration.Max {
		warn("has an expiry of its own, which can end a retry before its message's time", timeToLive, "should be left out")
	}
	if retries.ForwardTo != "" {
		warn("forwards its messages, so no retry is received", forwardTo, "must be left out")
	}
}
