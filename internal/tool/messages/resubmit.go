package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/reply"
)

// Resubmission says which dead letters to send again, and how.
type Resubmission struct {
	// Filter leaves out the dead letters whose work was done, unless it names their reason. See [WorkWasDone].
	Filter
	To string // a queue or topic; by default the function's retry queue, or else its entity
	// AllSubscribers is consent to send a subscription's dead letters to its topic.
	AllSubscribers bool
	// DataBody turns an AMQP value body into data, which is done anyway where the function's trigger needs it.
	DataBody bool
	// Change, if set, returns what to send instead of a dead letter, in the form of [Message.JSON].
	// What it leaves as it was keeps its AMQP type. After an error, or if the result does not
	// parse, the dead letter stays where it is. [ErrInterrupted] also stops the run.
	Change func(context.Context, *Message) ([]byte, error)
	// Edited is a Change that is known already, for one dead letter. The plan then has its differences and its warnings.
	Edited []byte
	// Skip has the handler take each message off its halted session's list, and not run it.
	Skip bool
}

// ErrEverySubscriber is what planning wraps when it needs [Resubmission.AllSubscribers].
// The plan is then complete, for a dry run, but cannot be run.
var ErrEverySubscriber = errors.New("accept that with --all-subscribers, or name a queue with --to")

// A resubmitter makes and sends the copies.
type resubmitter struct {
	Resubmission
	target   *Target
	rules    rules
	outboxes map[string]*outbox
	// stoppedAt has, for a session, the first of its dead letters that was left.
	stoppedAt map[string]turn
	// editedIDs has each MessageId that a change has given, and the dead letter that got it.
	editedIDs map[string]Position
}

// PlanResubmit chooses dead letters to send again, and calls visit, which may be nil, with each.
func (t *Target) PlanResubmit(ctx context.Context, resubmission Resubmission, visit func(*Message) error) (*Plan, error) {
	return t.planCopies(ctx, resubmission, func(p *Plan, accept func(*Message) (bool, error)) error {
		return p.choose(ctx, resubmission.Filter, accept, visit)
	})
}

// planCopies has choose give a plan those dead letters that accept allows.
func (t *Target) planCopies(ctx context.Context, resubmission Resubmission, choose func(p *Plan, accept func(*Message) (bool, error)) error) (*Plan, error) {
	r := &resubmitter{
		Resubmission: resubmission, target: t, rules: t.localRules(),
		outboxes: map[string]*outbox{}, stoppedAt: map[string]turn{}, editedIDs: map[string]Position{},
	}
	p := &Plan{target: t, resubmit: r}
	to := app.ParseEntity(r.To)
	if to != (app.Entity{Name: to.Name}) || r.To != "" && to.Name == "" {
		return p, fmt.Errorf("nothing can be sent to %q: give --to a queue or a topic", r.To)
	}
	if r.To = to.Name; strings.EqualFold(r.To, t.RetryQueue()) { // where only a proper copy runs
		r.To = ""
	}
	p.Destination = r.destination()

	if r.Skip && (r.To != "" || t.function.Name != "" && !t.function.Sessions) {
		return p, errors.New("--skip is for the dead letters of a function with sessions, on their way back to it")
	}

	found := findings{done: reasonCounts{}}
	if err := choose(p, func(m *Message) (bool, error) { return r.consider(ctx, m, &found) }); err != nil {
		return p, err
	}
	r.explainPlan(p, found)
	if home := t.home(); home.Subscription != "" && r.To == "" && !r.viaRetryQueue() && !r.AllSubscribers {
		p.refusal = fmt.Errorf("a copy goes to the topic %q, so every subscriber would get it, not only %q: %w", home.Name, home.Subscription, ErrEverySubscriber)
	}
	return p, p.refusal
}

// findings count the dead letters that a person should hear of.
type findings struct {
	done                                       reasonCounts
	succeeded, perhapsDone, dropped, converted int
	edit                                       edit
}

// consider reports whether a dead letter that the filter chose is to be resubmitted.
func (r *resubmitter) consider(ctx context.Context, m *Message, found *findings) (bool, error) {
	if m.workWasDone() && !r.namesReason(m) {
		found.done.add(m.Reason, 1)
		return false, nil
	}
	if r.Skip && !m.CanSkip() {
		return false, fmt.Errorf("--skip is for the dead letters of sessions, and %s has no SessionId: choose more narrowly", m.MessageID)
	}
	if f := r.target.function; m.hidesItsReason() && (f.Name == "" || f.Sessions) && !r.Skip {
		found.perhapsDone++
	}
	if m.succeeded && !WorkWasDone(m.Reason) && !r.Skip { // so naming its reason was no consent
		found.succeeded++
	}
	if r.needsDataBody(m) {
		found.converted++
	}
	switch {
	case r.Edited != nil:
		rehearsal, err := r.prepare(ctx, m, false)
		if err != nil || rehearsal.left != nil {
			return false, cmp.Or(err, value(rehearsal).left)
		}
		found.edit = rehearsal.edit
	case r.Change == nil && !r.viaRetryQueue() && r.rules.drop(r.copies(m, m.draft(), edit{})[0]):
		found.dropped++
	}
	return true, nil
}

func (r *resubmitter) explainPlan(p *Plan, found findings) {
	letters := func(n int) string { return Plural(n, "dead letter") }
	p.Differences, p.Warnings = found.edit.differences, append(p.Warnings, found.edit.warnings...)
	for _, done := range found.done.largestFirst(false) {
		p.Notes = append(p.Notes, fmt.Sprintf("Skipping %s of reason %s, whose work was done. To run it again with the same idempotency key, add --reason %[2]s", letters(int(done.N)), done.Reason))
	}
	if r.Skip && p.Count > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("The process will never run for %s. A halted session goes on without what is skipped.", letters(p.Count)))
	}
	if found.converted > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("The AMQP value body of %s becomes a data body, which the host can deliver.", letters(found.converted)))
	}
	if f := r.target.function; f.Disabled && f.RetryFunction.Name != "" && !f.RetryFunction.Disabled && r.viaRetryQueue() {
		p.Notes = append(p.Notes, fmt.Sprintf("%s is disabled, but %s is not, so the copies run at once.", f.Name, f.RetryFunction.Name))
	}
	if found.succeeded > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("The process had succeeded for %s, whose reason does not say so. It runs again with the same idempotency key.", letters(found.succeeded)))
	}
	if found.perhapsDone > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s from a session may repeat work that was done: there, the broker's reason %s hides %s and %s. The function's log has the real reason.",
			letters(found.perhapsDone), deliveriesExceeded, reply.ReasonReplyFailed, reply.ReasonSendFailed))
	}
	if found.dropped > 0 {
		p.Warnings = append(p.Warnings, dropWarning(letters(found.dropped), p.Destination))
	}
}

// home returns the entity that the target's messages were first sent to.
func (t *Target) home() app.Entity {
	if t.function.Name != "" {
		return t.function.Entity
	}
	return t.entity
}

func (r *resubmitter) destination() string {
	if r.viaRetryQueue() {
		return r.target.RetryQueue()
	}
	return cmp.Or(r.To, r.target.home().Name)
}

// needsDataBody reports whether a body must change for the host to deliver it. The host binds
// no AMQP value but a string, and that only to a trigger that is not binary.
func (r *resubmitter) needsDataBody(m *Message) bool {
	f := r.target.function
	_, isString := m.stored.RawAMQPMessage.Body.Value.(string)
	return m.hasValueBody() && (r.DataBody || f.Name != "" && r.To == "" && (f.Binary || f.RetryFunction.Binary || !isString))
}
