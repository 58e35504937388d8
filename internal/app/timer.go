package app

import (
	"errors"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/duration"
)

// Timer is a folder whose function.json has a timer trigger.
type Timer struct {
	Name     string
	Disabled bool

	// Binding is the trigger's name: the key of the timer's state in the host's payload.
	Binding string
	// Schedule has its %…% expanded, and is not otherwise checked.
	Schedule     string
	RunOnStartup bool
	UseMonitor   bool // the host remembers the runs, unless they are under a minute apart
	Retry        TimerRetry

	// OtherBindings are the types of the bindings beside the trigger, such as blob.
	OtherBindings []string
	// Err is what is wrong with the function. As in the host, it stops no other.
	Err error
}

// TimerRetry is a function.json's retry block, by which the host repeats a timer's failed run.
type TimerRetry struct {
	// Count is how many times a run is repeated, or -1 for no limit. It is 0 without a block.
	Count int
	// The wait starts at FirstWait, and doubles up to LongestWait.
	FirstWait, LongestWait time.Duration
}

// File returns the function's function.json, relative to the app.
func (t Timer) File() string { return functionFile(t.Name) }

func newTimer(folder folder, env Env) Timer {
	s := folder.trigger
	t := Timer{
		Name:          folder.name,
		Disabled:      folder.disabled,
		Binding:       s.values.Get("name"),
		Schedule:      read(s, "schedule", "", env.Expand),
		RunOnStartup:  read(s, "runOnStartup", false, ParseBool),
		UseMonitor:    read(s, "useMonitor", true, ParseBool),
		OtherBindings: folder.otherTypes(),
	}
	if s.values.Get("schedule") == "" {
		s.fail("schedule", errors.New(`the trigger needs one, such as "0 0 2 * * *" for 02:00 each day`))
	}
	policy := &section{file: s.file, values: folder.file.values}
	t.Retry = readTimerRetry(policy)
	t.Err = errors.Join(folder.refusal, errors.Join(s.errs...), errors.Join(policy.errs...))
	return t
}

func readTimerRetry(s *section) (retry TimerRetry) {
	if !s.hasSection("retry") {
		return retry
	}
	require := func(key string) string {
		if key = "retry:" + key; s.values.Get(key) == "" {
			s.fail(key, errors.New("the host needs it in this retry block"))
		}
		return key
	}
	retry.Count = read(s, require("maxRetryCount"), 0, AtLeast(-1))
	switch {
	case s.is("retry:strategy", "exponentialBackoff"):
		retry.FirstWait = read(s, require("minimumInterval"), 0, duration.Parse)
		retry.LongestWait = read(s, require("maximumInterval"), 0, duration.Parse)
	case s.is("retry:strategy", "fixedDelay"), s.is("retry:strategy", ""):
		retry.FirstWait = read(s, require("delayInterval"), 0, duration.Parse)
		retry.LongestWait = retry.FirstWait
	default:
		s.fail("retry:strategy", errors.New(`write "fixedDelay" or "exponentialBackoff"`))
	}
	return retry
}
