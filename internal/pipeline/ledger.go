package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"reflect"
	"sync"
	"weak"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

// Store keeps each message's effects in the transaction that has its process's writes. It
// joins the run stage through a [Transaction]. These are its parts in the finish stage.
type Store interface {
	// Find returns nil if the work has not committed. It gives a commit that is under way time to end.
	// committing means that this attempt has asked for one, so a row that stays locked is no answer.
	Find(ctx context.Context, e Entry, committing bool) (*Committed, error)
	// Finish comes before a message is completed. mark means that its effects have just gone out.
	Finish(ctx context.Context, e Entry, mark bool) error
	// GiveUp comes before a final failure takes effect. rest is what its work has yet to send, if it has committed.
	GiveUp(ctx context.Context, e Entry, rest *message.Effects) error
}

// Entry names a message's work in a [Store].
type Entry struct {
	Key, Entity, MessageID string
	// SessionID is empty unless the function takes sessions.
	SessionID string
}

// Committed is work as a [Store] has it.
type Committed struct {
	message.Effects
	// Unmarked means that the effects are not known to be out.
	Unmarked bool
}

// Ledger is a Store that a child can name to its parent, since main makes the same ones in both.
type Ledger struct {
	Store
	number int // from 1
}

var ledgers struct {
	mu  sync.Mutex
	all []weak.Pointer[Ledger]
}

// NewLedger returns the ledger of a store, which must keep it.
func NewLedger(s Store) *Ledger {
	ledgers.mu.Lock()
	defer ledgers.mu.Unlock()
	l := &Ledger{s, len(ledgers.all) + 1}
	ledgers.all = append(ledgers.all, weak.Make(l))
	return l
}

func allLedgers() (all []*Ledger) {
	ledgers.mu.Lock()
	defer ledgers.mu.Unlock()
	for _, pointer := range ledgers.all {
		if l := pointer.Value(); l != nil {
			all = append(all, l)
		}
	}
	return all
}

// numberOf returns 0 for nil, for which ledgerNumbered returns nil.
func numberOf(l *Ledger) int {
	if l == nil {
		return 0
	}
	return l.number
}

func ledgerNumbered(number int) *Ledger {
	ledgers.mu.Lock()
	defer ledgers.mu.Unlock()
	if number == 0 || number > len(ledgers.all) {
		return nil
	}
	return ledgers.all[number-1].Value()
}

// Label returns process in a form from which [LedgerOf] reads l. The pipeline then knows a
// function's ledger even for a message that fails before its process runs. l may be nil.
func (l *Ledger) Label(process Process) Process {
	if l == nil {
		return process
	}
	return labelled{l, process}.call
}

type labelled struct {
	ledger  *Ledger
	process Process
}

// askLedger is the data with which LedgerOf calls a labelled process.
var askLedger = new(trigger.Data)

func (l labelled) call(ctx context.Context, data *trigger.Data) (any, error) {
	if data == askLedger {
		return l.ledger, nil
	}
	return l.process(ctx, data)
}

// LedgerOf returns nil unless process came from [Ledger.Label]. It runs none of the user's code.
func LedgerOf(process Process) *Ledger {
	// A func has no fields, but all values of one method share their code.
	if reflect.ValueOf(process).Pointer() != reflect.ValueOf(labelled{}.call).Pointer() {
		return nil
	}
	l, _ := process(context.Background(), askLedger)
	return l.(*Ledger)
}

// SharedLedger returns the ledger of those processes that have one, or nil unless it is the same for all.
func SharedLedger[P ~Process](processes iter.Seq[P]) (shared *Ledger) {
	for process := range processes {
		l := LedgerOf(process)
		if l != nil && shared != nil && l != shared {
			return nil
		}
		shared = cmp.Or(shared, l)
	}
	return shared
}

func (d *delivery) entry() Entry {
	e := Entry{Key: d.Key(), Entity: d.Function.Entity.String(), MessageID: d.names().identity.MessageID}
	if d.Function.Sessions {
		e.SessionID = d.Message.SessionID
	}
	return e
}

// usedLedger returns the one that the process has reached, or else the function's. It may be nil.
func (a *attempt) usedLedger() *Ledger { return cmp.Or(a.reached.Load(), a.functionLedger) }

// mustConsultLedger reports whether d blames the message, though its work may have committed, or its database be away.
func (a *attempt) mustConsultLedger(d Decision) bool {
	blames := d.Spends || d.Reason != ""
	return blames && !a.consulted && a.work == nil && a.verdict == nil && a.notACopy == nil && a.Lease.held() && a.usedLedger() != nil
}

// consultLedger returns the error to decide on in place of failure.
func (a *attempt) consultLedger(ctx context.Context, d Decision, failure error) error {
	a.consulted = true
	l := a.usedLedger()
	asking, cancel := a.budget.context(ctx, consulting)
	defer cancel()
	switch found, err := l.Find(asking, a.entry(), a.committing.Load()); {
	case err != nil:
		return a.awaitLedger(d, failure, err)
	case found != nil:
		a.logLine(ctx, slog.LevelInfo, "the work has committed, so the message has not failed", a.appendError(nil, failure)...)
		a.work = l.work(*found)
		return a.sendWork(ctx)
	}
	return failure
}

// awaitLedger returns the ledger's error, which says what to do in place of d.
func (a *attempt) awaitLedger(d Decision, failure, err error) error {
	if d.Reason != "" { // a copy that would expire only leads to d again
		a.can.Copy = false
	}
	return fmt.Errorf("%w; the attempt had ended with: %s", err, failure.Error())
}

func (l *Ledger) work(c Committed) *work {
	w := newWork(c.Effects, nil)
	w.ledger, w.committed, w.unmarked = l, true, c.Unmarked
	return w
}

// isSkipped reports whether an operator has told the message's session to go on without it.
func (d *delivery) isSkipped() bool {
	return d.Function.Sessions && d.notACopy == nil && d.names().identity.Skip
}

// finishInLedger follows the last of the work's effects.
func (a *attempt) finishInLedger(ctx context.Context, w *work) error {
	var told []*Ledger
	switch {
	case w.ledger != nil:
		told = append(told, w.ledger)
	case a.isSkipped(): // its process may have one that only running it would show
		told = allLedgers()
	default:
		return nil
	}
	ctx, cancel := a.budget.context(ctx, recording)
	defer cancel()
	for _, l := range told {
		err := l.Finish(ctx, a.entry(), w.unmarked)
		if err != nil && a.Lease.held() {
			return &ending{kind: unsent, cause: fmt.Errorf("the work is done and its messages are out, but the database has yet to hear so: %w", err)}
		}
	}
	return nil
}

// giveUpInLedger returns nil once the final failure may take effect.
func (a *attempt) giveUpInLedger(ctx context.Context, d Decision, failure error) error {
	l, rest := a.usedLedger(), (*message.Effects)(nil)
	if w := a.work; w != nil && w.committed {
		l, rest = w.ledger, &message.Effects{Sends: w.Sends[w.sent:]}
	}
	if l == nil || a.notACopy != nil || !a.Lease.held() {
		return nil
	}
	ctx, cancel := a.budget.context(ctx, recording)
	defer cancel()
	if err := l.GiveUp(ctx, a.entry(), rest); err != nil {
		return a.awaitLedger(d, failure, err)
	}
	return nil
}
