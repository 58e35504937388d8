package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
)

const retryQueueSetting = "RETRY_QUEUE"

// retryQueue is what one function's setting names, before it is judged.
type retryQueue struct {
	name      string
	err       error // why the setting names no queue
	listeners []app.Function
}

// retryQueues are by their owner's name.
type retryQueues map[string]retryQueue

func findRetryQueues(a *app.App, all map[string]Values) retryQueues {
	queues := retryQueues{}
	for _, f := range a.Functions {
		address := strings.TrimSpace(all[f.Name].RetryQueue)
		if address == "" {
			continue
		}
		var q retryQueue
		q.name, q.err = message.ParseAddress(f.Connection.Namespace, address)
		for _, other := range a.Functions {
			if q.err == nil && other.Name != f.Name && listensOn(other, f.Connection.Namespace, q.name) {
				q.listeners = append(q.listeners, other)
			}
		}
		queues[f.Name] = q
	}
	// The app-wide setting does not reach the function that listens on the queue.
	for _, f := range a.Functions {
		if queues.isListener(f) && !hasOwn(a, f.Name, retryQueueSetting) {
			delete(queues, f.Name)
		}
	}
	return queues
}

// listensOn reports whether f's trigger is on that queue.
func listensOn(f app.Function, namespace, queue string) bool {
	return listensIn(f, namespace) && f.Entity.Subscription == "" && strings.EqualFold(f.Entity.Name, queue)
}

// isListener reports whether f is the retry function of another.
func (queues retryQueues) isListener(f app.Function) bool {
	for _, q := range queues {
		if slices.ContainsFunc(q.listeners, func(l app.Function) bool { return l.Name == f.Name }) {
			return true
		}
	}
	return false
}

// addRetryQueue gives f its retry queue, and finds what would lose or misdirect a copy.
func (s scope) addRetryQueue(f *Function, queues retryQueues) {
	q, ok := queues[f.Name]
	if !ok {
		return
	}
	setting := s.setting(retryQueueSetting)
	if q.err != nil {
		s.fail("%s: %w", setting, q.err)
		return
	}
	f.RetryQueue = q.name
	f.ReplyRules.Triggers = append(f.ReplyRules.Triggers, q.name) // even while its function is disabled

	var owners []string
	for _, other := range s.app.Functions {
		if strings.EqualFold(queues[other.Name].name, q.name) && strings.EqualFold(other.Connection.Namespace, f.Connection.Namespace) {
			owners = append(owners, other.Name)
		}
	}
	switch {
	case listensOn(f.Function, f.Connection.Namespace, q.name):
		s.fail("%s names the queue that %s itself listens on: name a queue that is only for its retries", setting, f.Name)
	case len(owners) > 1:
		s.fail("%s: the retry queue %q would belong to %s, but it can have only one owner: name it in one function's own setting, such as %s_%s",
			setting, q.name, strings.Join(owners, " and "), functionPrefix(owners[0]), retryQueueSetting)
	case f.ConsumeImmediately:
		s.fail("%s rules out %s, since a consumed message cannot be retried: remove one", s.setting("CONSUME_IMMEDIATELY"), setting)
	case f.Entity.DeadLetters:
		s.fail("%s: %s listens on a dead-letter queue, where the broker does not count attempts: remove the setting", setting, f.Name)
	case f.Connection.EntityPath != "":
		s.fail("%s: %s has an EntityPath, so it cannot send to %q: use a connection string for the namespace", setting, f.Connection.Setting, q.name)
	case len(q.listeners) == 0:
		s.fail("%s: no function listens on the queue %q in %s's namespace, so no retry would run: add %[3]s-retry/function.json with %s",
			setting, q.name, f.Name, retryTrigger(f.Function, q.name))
	case len(q.listeners) > 1:
		s.fail("%s: both %s and %s listen on the retry queue %q: keep one", setting, q.listeners[0].Name, q.listeners[1].Name, q.name)
	}
	if len(q.listeners) > 0 {
		f.RetryFunction = q.listeners[0]
		s.checkRetryFunction(*f)
	}
}

// hasOwn reports whether a function overrides the app's setting.
func hasOwn(a *app.App, function, setting string) bool {
	return scope{app: a, prefix: functionPrefix(function)}.own(setting)
}

func retryTrigger(owner app.Function, queue string) string {
	return fmt.Sprintf(`{"bindings": [{"type": "serviceBusTrigger", "direction": "in", "name": "message", "queueName": %q, "connection": %q, "dataType": "binary"}]}`,
		queue, strings.TrimPrefix(owner.Connection.Setting, "ConnectionStrings__"))
}

func (s scope) checkRetryFunction(f Function) {
	retry := f.RetryFunction
	switch {
	case retry.Disabled:
		s.warn("%s is disabled, so the retries of %s wait in %q until it is enabled", retry.Name, f.Name, f.RetryQueue)
	case retry.Sessions:
		s.fail("%s: isSessionsEnabled is true, but a retry queue has no sessions: remove it", retry.File())
	case (f.Binary || f.Batch) && !retry.Binary: // a body overwrites a single message's properties, but not a batch's
		s.fail(`%s: the host would change %s's retries: set "dataType": "binary"`, retry.File(), f.Name)
	case slices.ContainsFunc(names, func(name string) bool { return hasOwn(s.app, retry.Name, name) }):
		s.warn("%s runs the process of %s with its settings, so the %s_ settings have no effect: remove them", retry.Name, f.Name, functionPrefix(retry.Name))
	}
}

// checkRepliesAvoidRetryQueue keeps replies, whose properties a caller may shape, out of f's retry queue.
func (s scope) checkRepliesAvoidRetryQueue(f Function) {
	isRetryQueue := func(name string) bool { return name != "" && strings.EqualFold(name, f.RetryQueue) }
	for _, other := range s.result.Functions {
		rules := other.ReplyRules
		if strings.EqualFold(rules.Namespace, f.Connection.Namespace) && (isRetryQueue(rules.Default) || slices.ContainsFunc(rules.Allow, isRetryQueue)) {
			s.fail("%s: the retry queue %q also takes replies, by SBFUNC_DEFAULT_REPLY_QUEUE or SBFUNC_REPLY_ALLOW: give the retries a queue of their own",
				s.setting(retryQueueSetting), f.RetryQueue)
		}
	}
}

// checkRetryChains finds a retry function with a retry queue of its own.
func (s scope) checkRetryChains(queues retryQueues) {
	for _, f := range s.app.Enabled() {
		if _, owns := queues[f.Name]; owns && queues.isListener(f) {
			s.fail("%s listens on another function's retry queue, so it can have none of its own: check each %s setting", f.Name, retryQueueSetting)
		}
	}
}
