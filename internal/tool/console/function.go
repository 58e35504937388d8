package console

import (
	"cmp"
	"context"
	"net/url"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// A function is one entry of the sidebar: a function of the app, or the entity that --entity names.
type function struct {
	*messages.Target
	Name, Path string

	// removing is full while dead letters are resubmitted or deleted. Two runs would lock each other's.
	removing chan struct{}

	status  watch[messages.Status]
	reasons watch[reasons]
}

func newFunction(target *messages.Target) *function {
	name := cmp.Or(target.Function(), target.Entity().String())
	return &function{Target: target, Name: name, Path: "/functions/" + url.PathEscape(name), removing: make(chan struct{}, 1)}
}

// is reports whether a target that was opened later is the same as f's.
func (f *function) is(t *messages.Target) bool {
	return f.Function() == t.Function() && f.Entity() == t.Entity() && f.RetryQueue() == t.RetryQueue() && f.Namespace() == t.Namespace()
}

// counts is what is known of a function. After an error, it keeps the last figures.
type counts struct {
	Function *function
	messages.Status
	freshness
}

// Of returns the count of all that a tab lists.
func (c counts) Of(tab string) messages.Count {
	switch tab {
	case "dead":
		return c.Dead
	case "retrying":
		return c.Retrying
	default:
		c.Waiting.Add(c.Scheduled)
		return c.Waiting
	}
}

func (c *counts) set(tab string, n int) {
	switch count := (messages.Count{N: int64(n)}); tab {
	case "dead":
		c.Dead = count
	case "retrying":
		c.Retrying = count
	default:
		c.Waiting, c.Scheduled = count, messages.Count{}
	}
}

// count returns the latest counts of every function, and has the old ones read again.
func (c *Console) count() []counts {
	functions, _ := c.app()
	var readings []task
	for _, f := range functions {
		readings = append(readings, f.status.refresh(c.work, func(ctx context.Context) (messages.Status, error) {
			return f.Status(ctx, messages.StatusOptions{})
		}))
	}
	await(readings...)
	var all []counts
	for _, f := range functions {
		status := f.status.answer(c.work.now())
		all = append(all, counts{f, status.Value, status.freshness})
	}
	return all
}
