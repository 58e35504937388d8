package check

import (
	"cmp"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// checkRegistered catches a function's folder that was added or renamed without its process.
// It only warns, because a program may come by the name in some other way.
func (r *Report) checkRegistered(f settings.Function, p program) {
	if f.Command != nil || f.URL != nil || !p.lacksProcess(f.Name) {
		return
	}
	consequence := "a function with no process stops start-up"
	if f.Timer {
		consequence = "each run of a timer with no process gets 404"
	}
	r.warn("%s: %s does not mention %q, and %s: add it to handler.Functions, or set %s or %s", f.File(), p.main, f.Name, consequence, f.Setting("COMMAND"), f.Setting("URL"))
}

// checkEntityPath warns of what a connection string for one entity cannot send.
func (r *Report) checkEntityPath(f settings.Function) {
	if path := f.Connection.EntityPath; path != "" && f.Replies() {
		r.warn("%s has the EntityPath %q, so %s cannot send its replies to any other entity: use a connection string of the namespace, or turn replies off",
			f.Connection.Setting, path, f.Name)
	}
}

// checkRetryFunction warns of a batch whose failed messages would come back one by one.
func (r *Report) checkRetryFunction(f settings.Function) {
	if retries := f.RetryFunction; f.Batch && retries.Name != "" && !retries.Batch {
		r.warn(`%s: the messages of a batch that fails come back to %s one at a time: add "cardinality": "many"`, retries.File(), f.Name)
	}
}

// checkTimes warns of waits that one invocation has no room for.
func (r *Report) checkTimes(f settings.Function, host app.Host, entities namespace) {
	lock := cmp.Or(f.LockDuration, entities[key(f.Entity.String())].LockDuration, settings.DefaultLockDuration)
	budget, limit := pipeline.Budget(f, lock), "functionTimeout"
	if f.MaxAutoLockRenewal < f.FunctionTimeout && !f.ConsumeImmediately && !f.Batch {
		limit = "maxAutoLockRenewalDuration"
	}
	if f.Timeout > budget {
		r.warn("%s: SBFUNC_TIMEOUT (%s) is never reached, because %s in host.json leaves %s: raise that, or lower the setting", f.Name, f.Timeout, limit, budget)
	}
	if f.Batch && host.For(f.Function).MinBatchSize > 1 && host.MaxBatchWait > lock/2 && !r.standalone {
		r.warn("%s: maxBatchWaitTime in host.json (%s) is over half of the lock (%s), so a lock can end while its batch fills: shorten it", f.Name, host.MaxBatchWait, lock)
	}
	if !holds(f) {
		return
	}
	var longest time.Duration
	// The first failure has no hold, the last one dead-letters, and the last delay repeats.
	for count := 2; count < min(f.MaxAttempts, len(f.Delays)+3); count++ {
		longest = max(longest, f.Hold(count, lock))
	}
	if longest > budget {
		r.warn("%s: %s in host.json leaves %s, too short for a hold of %s, so retries come early: raise it, or shorten SBFUNC_RETRY_DELAY", f.Name, limit, budget, longest)
	}
}
