package console

import (
	"cmp"
	"context"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

const (
	// The overview shows a function's largest reasons, among the first dead letters of each of its queues.
	overviewReasons, overviewSample = 3, 500
	// reasonsLife is how long they are kept while the count stays the same.
	reasonsLife = time.Minute
)

// reasons are the largest groups of a function's dead letters.
type reasons struct {
	All     group
	Partial bool           // All has only some of the dead letters
	of      messages.Count // the count for which they were read
}

// A summary is a function's card on the overview.
type summary struct {
	counts
	Reasons answer[reasons]
}

func (c *Console) overview(request) (*page, error) {
	all := c.count()
	var readings []task
	for _, counted := range all {
		f := counted.Function
		last := f.reasons.answer(c.work.now())
		if counted.Dead.N > 0 && (last.Value.of != counted.Dead || last.Age > reasonsLife) {
			readings = append(readings, f.reasons.refresh(c.work, func(ctx context.Context) (reasons, error) { return readReasons(ctx, f, counted.Dead) }))
		}
	}
	await(readings...)

	p := &page{template: "overview", Title: "Overview", Section: "/", Live: true, counted: all}
	var summaries []summary
	for _, counted := range all {
		s := summary{counts: counted}
		if counted.Dead.N > 0 {
			s.Reasons = counted.Function.reasons.answer(c.work.now())
			p.Busy = p.Busy || !s.Reasons.Known && s.Reasons.Err == nil
		}
		summaries = append(summaries, s)
	}
	_, err := c.app()
	p.Data = struct {
		Summaries []summary
		Err       error
	}{summaries, err}
	return p, nil
}

func readReasons(ctx context.Context, f *function, dead messages.Count) (reasons, error) {
	status, err := f.Status(ctx, messages.StatusOptions{Reasons: true, Sample: overviewSample})
	found := reasons{of: dead}
	for i, reason := range status.Reasons {
		shown, n := terminal.Line(shorten(reason.Reason, longestText)), int(reason.N)
		found.All.Count, found.Partial = found.All.Count+n, reason.AtLeast
		if i < overviewReasons {
			found.All.Groups = append(found.All.Groups, &group{Title: cmp.Or(shown, noReason), Count: n, URL: choice{"reason": {shown}}.In(f)})
		} else {
			found.All.Rest += n
		}
	}
	return found, err
}
