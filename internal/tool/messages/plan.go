package messages

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Plan is a choice of dead letters, and what to do with them. It is fixed before
// anything moves, so copies that fail again are not in it. Only a restore holds bodies. Run it once.
type Plan struct {
	Count int
	// Destination is the queue or topic that the copies go to. A deletion has none.
	Destination string
	// Warnings are risks that a person should accept first. Notes only inform.
	Warnings, Notes []string
	// Differences are what [Resubmission.Edited] changes.
	Differences []Difference

	target    *Target
	parts     []*part
	resubmit  *resubmitter // nil for a deletion
	restoring bool
	saved     []*Message // what a restore sends
	refusal   error      // why it cannot be run
}

// A part is the share of a plan that one sweep of one dead-letter queue removes.
type part struct {
	queue
	chosen  map[int64]choice // by sequence number
	last    int64            // the highest of them
	reach   int              // how many dead letters there are, up to the last chosen one
	total   int
	largest int // in bytes
}

// RunOptions says how a plan is carried out.
type RunOptions struct {
	Rate float64 // dead letters a second, or 0 for no limit
	// SaveTo is the file that each dead letter is added to before it is removed. The
	// default is a new one in the user's cache folder.
	SaveTo string
	NoSave bool
	// These three may be nil. They are called from Run's goroutine.
	Progress func(Progress)
	Took     func(Ref) // with each dead letter that is done
	Notify   Notifier
}

// Progress says how far a plan has come.
type Progress struct {
	Total int
	Done  int // resubmitted, restored or deleted
	Left  int // left as dead letters, each for a fault of its own that a note has named
	Gone  int // removed by someone else after the plan was made
	// SavedTo is the file that has the dead letters, once it has the first.
	SavedTo string
	// Undo is the command that sends them again from that file.
	Undo string
}

// PlanDelete chooses dead letters to remove, and calls visit, which may be nil, with each.
func (t *Target) PlanDelete(ctx context.Context, filter Filter, visit func(*Message) error) (*Plan, error) {
	p := &Plan{target: t}
	return p, p.choose(ctx, filter, func(*Message) (bool, error) { return true, nil }, visit)
}

// choose peeks at the dead letters, and takes those that the filter and then accept allow.
// An id or a single sequence number that is not there is more likely a slip than a wish.
func (p *Plan) choose(ctx context.Context, filter Filter, accept func(*Message) (bool, error), visit func(*Message) error) error {
	var queues []part
	for _, q := range p.target.queues(true) {
		queues = append(queues, part{queue: q})
	}
	var chosen []choice
	ids, refs := slices.Clone(filter.IDs), slices.Clone(filter.Refs)
	singles := slices.DeleteFunc(slices.Clone(filter.Spans), func(s Span) bool { return s.First != s.Last })
	query := Query{Filter: filter, DeadLetters: true, Notify: func(note string) { p.Notes = append(p.Notes, note) }}
	for m, err := range p.target.scanAll(ctx, query) {
		if err != nil {
			return err
		}
		ids = slices.DeleteFunc(ids, m.HasID)
		refs = slices.DeleteFunc(refs, func(r Ref) bool { return r.names(m) })
		singles = slices.DeleteFunc(singles, func(s Span) bool { return s.contains(m.Position) })
		in := &queues[slices.IndexFunc(queues, func(in part) bool { return in.second == m.Position.Retry })]
		in.total++
		in.largest = max(in.largest, m.size())
		accepted := filter.matches(m)
		if accepted {
			accepted, err = accept(m)
		}
		if accepted && visit != nil {
			err = visit(m)
		}
		if err != nil {
			return err
		}
		if accepted {
			chosen = append(chosen, choice{stamp: m.stamp(), turn: p.resubmit.turnOf(m), at: m.Position, depth: in.total})
		}
	}
	p.Count, p.parts = len(chosen), divide(queues, chosen)
	for _, in := range p.parts {
		if warning := in.lockWarning(); warning != "" && !slices.Contains(p.Warnings, warning) {
			p.Warnings = append(p.Warnings, warning)
		}
	}

	var missing string
	switch {
	case len(ids) > 0:
		missing = fmt.Sprintf("the id %q", ids[0])
	case len(refs) > 0:
		missing = fmt.Sprintf("the id %q at %s", refs[0].ID, refs[0].Position)
	case len(singles) > 0:
		missing = fmt.Sprint("the sequence number ", singles[0].First)
	default:
		return nil
	}
	return fmt.Errorf("%w in %s with %s, so nothing was %s: see sbfunc dlq list", ErrNoMessage, p.target.Describe(true), missing, p.verb())
}

func (p *Plan) verb() string {
	switch {
	case p.restoring:
		return "restored"
	case p.resubmit != nil:
		return "resubmitted"
	default:
		return "deleted"
	}
}

// Run removes each dead letter once it is saved and, for a resubmission, the broker has accepted
// its copy. When ctx ends, it finishes the messages in hand and unlocks the others. It returns
// an error unless all are done or gone, and in either case how far it came.
func (p *Plan) Run(ctx context.Context, options RunOptions) (Progress, error) {
	if p.refusal != nil {
		return Progress{Total: p.Count}, p.refusal
	}
	r := &run{Plan: p, RunOptions: options, progress: Progress{Total: p.Count}, turns: groupPace(options.Rate)}
	if !options.NoSave {
		r.archive = newArchive(p.target, options.SaveTo)
	}
	err := errors.Join(r.carryOut(ctx), r.archive.close())
	if left := r.progress.Left; err == nil && left > 0 {
		err = fmt.Errorf("refused %s, for the reasons given: fix those, and try again", Plural(left, "message"))
	}
	if err != nil {
		rest := "still dead letters"
		if p.restoring {
			rest = "only in the file"
		}
		err = fmt.Errorf("%s %d of %d, and the rest are %s: %w", p.verb(), r.progress.Done, p.Count-r.progress.Gone, rest, err)
	}
	return r.progress, err
}

// groupPace lets a tenth of a second's dead letters go together.
func groupPace(perSecond float64) pace {
	const unlimited = 1e9
	if perSecond == 0 || perSecond > unlimited {
		perSecond = unlimited
	}
	return newPace(perSecond, int(min(perSecond/10, maxGroup)))
}

// A run is a plan under way.
type run struct {
	*Plan
	RunOptions
	archive  *archive // nil if nothing is saved
	progress Progress
	turns    pace
}

func (r *run) carryOut(ctx context.Context) error {
	if r.resubmit != nil && r.Count > 0 {
		defer r.resubmit.close()
		if _, err := r.resubmit.open(ctx, r.Destination, r.Notify); err != nil {
			return err
		}
	}
	for _, in := range r.parts {
		if err := r.sweep(ctx, in); err != nil {
			return err
		}
	}
	return r.restoreAll(ctx)
}

// begin waits for a dead letter's turn, and makes its copies.
func (r *run) begin(ctx context.Context, m *Message) (*removal, error) {
	if sleep(ctx, r.turns.charge(1)) != nil {
		return nil, ErrInterrupted
	}
	if r.resubmit == nil {
		return &removal{letter: m}, nil
	}
	each, err := r.resubmit.prepare(ctx, m, r.NoSave)
	if err == nil && each.left == nil && r.resubmit.Edited == nil { // whose warnings the plan had
		for _, warning := range each.edit.warnings {
			r.Notify.notef("Warning: %s", warning)
		}
	}
	return each, err
}

// count adds a dead letter to the progress if it is done or left, and reports whether it is either.
func (r *run) count(each *removal, done bool) bool {
	switch {
	case done:
		if r.progress.Done++; r.Took != nil {
			r.Took(each.letter.Ref())
		}
	case each.left != nil:
		r.progress.Left++
		r.Notify.notef("Left %s: %v", each.letter.MessageID, each.left)
	default:
		return false
	}
	r.report()
	return true
}

func (r *run) report() {
	if r.Progress != nil {
		r.Progress(r.progress)
	}
}
