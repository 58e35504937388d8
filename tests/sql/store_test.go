package sql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/handler/once"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/trigger"
)

// These tests take messages through the real pipeline with handlertest, which has no broker.

type middleware = []func(handler.Process) handler.Process

var (
	errDeclined = errors.New("declined")
	replying    = handlertest.Settings{Reply: true}
)

func request(id string, tell ...string) *trigger.Data {
	return &trigger.Data{Body: string(payment{ID: id, Tell: tell}.body()), Properties: map[string]any{trigger.MessageID: id}}
}

// pay posts a payment, and then calls then, whose error it returns.
func (d *database) pay(then ...func(context.Context) error) handler.Process {
	return handler.JSON(func(ctx context.Context, p payment) (json.Number, error) {
		receipt, err := post(ctx, once.Tx(ctx), d.dialect, p)
		for _, f := range then {
			err = errors.Join(err, f(ctx))
		}
		return receipt, err
	})
}

func decline(context.Context) error { return errDeclined }

// expectEnd checks a dead letter's reason, which is "" for none, and a part of its description.
func expectEnd(t *testing.T, r handlertest.Result, reason, described string) handlertest.Result {
	t.Helper()
	var got handlertest.DeadLetter
	if r.DeadLetter != nil {
		got = *r.DeadLetter
	}
	if got.Reason != reason || !strings.Contains(got.Description, described) {
		t.Fatalf("got the dead letter %+v after %+v, want %q with %q", got, r.Attempts[:min(len(r.Attempts), 5)], reason, described)
	}
	return r
}

func TestARepeatGetsTheFirstReplyAtItsOwnAddress(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		s := handlertest.Settings{Reply: true, IdentifyBy: trigger.MessageID}
		var replies []handlertest.Reply
		var sent []handlertest.Sent
		for _, caller := range []string{"ann", "bob"} {
			m := request("p1", "events")
			m.Properties[trigger.ReplyTo], m.Properties[trigger.ReplyToSessionID] = "replies-"+caller, caller
			r := expectEnd(t, handlertest.Run(t.Context(), d.store().Wrap(d.pay()), m, s), "", "")
			replies, sent = append(replies, r.Replies...), append(sent, r.Sent...)
		}

		d.expectPostings("p1")
		receipt := d.column(`SELECT receipt FROM postings`)
		if len(sent) != 1 || sent[0].Body != receipt {
			t.Errorf("sent %+v, want one event with %s", sent, receipt)
		}
		if len(replies) != 2 || replies[0].Body != receipt || replies[1].Body != receipt || replies[1].Entity != "replies-bob" || replies[1].SessionID != "bob" {
			t.Errorf("replied %+v, want %s to each caller", replies, receipt)
		}
		d.expect(1, `SELECT count(*) FROM sbfunc_once WHERE sent_at IS NOT NULL AND sends IS NULL`)
	})
}

func TestOverlappingAttemptsCommitOnce(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		var instances sync.WaitGroup
		results := make([]handlertest.Result, 8)
		for i := range results { // each also races to make the tables
			instances.Go(func() { results[i] = handlertest.Run(t.Context(), d.store().Wrap(d.pay()), request("p1"), replying) })
		}
		instances.Wait()

		d.expectPostings("p1")
		for _, r := range results {
			if want := d.column(`SELECT receipt FROM postings`); len(r.Replies) != 1 || r.Replies[0].Body != want {
				t.Errorf("got %+v, want the reply %s", r, want)
			}
		}
	})
}

func TestAFailureLeavesNothing(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		for described, fault := range map[string]func(context.Context) error{
			"declined":              decline,
			"panic: broken":         func(context.Context) error { panic("broken") },
			"never call Commit or ": func(ctx context.Context) error { return once.Tx(ctx).Rollback() },
		} {
			r := expectEnd(t, handlertest.Run(t.Context(), d.store().Wrap(d.pay(fault)), request("p1", "events"), replying), reply.ReasonProcessFailed, described)
			if len(r.Sent)+len(r.Replies) > 0 {
				t.Errorf("%s: got %+v", described, r)
			}
		}
		d.expectPostings()
		d.expect(0, `SELECT count(*) FROM sbfunc_once`)
		if open := d.Stats().InUse; open > 0 {
			t.Errorf("%d connections are in use", open)
		}
	})
}

func TestALateReturnCommitsNothingEvenWithADetachedContext(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		store, release, returned := d.store(), make(chan struct{}), make(chan error, 100)
		var ran atomic.Bool
		process := store.Wrap(d.pay(func(context.Context) error { ran.Store(true); <-release; return nil }))
		detach := func(next handler.Process) handler.Process {
			return func(ctx context.Context, data *trigger.Data) (any, error) {
				result, err := next(context.WithoutCancel(ctx), data)
				if ran.Load() {
					returned <- err
				}
				return result, err
			}
		}

		r := handlertest.Run(t.Context(), process, request("p1", "events"), handlertest.Settings{Timeout: time.Second, Middleware: middleware{detach}})
		expectEnd(t, r, reply.ReasonProcessFailed, "timed out")
		stack.Await(t, "the connection to be given back", func() bool { return d.Stats().InUse == 0 })
		close(release)

		if err := <-returned; err == nil || len(r.Sent) > 0 {
			t.Errorf("the late return gave %v, and sent %+v", err, r.Sent)
		}
		d.expectPostings()
	})
}

func TestAWaitForThePoolIsNotWhatAProcessFailsFor(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, sqlite)
	d.SetMaxOpenConns(1)
	taken, err := d.Conn(t.Context())
	must(t, err)
	time.AfterFunc(300*time.Millisecond, func() { _ = taken.Close() })
	began := time.Now()
	needsAllItsTime := func(ctx context.Context) error {
		if time.Since(began) < time.Second {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	expectEnd(t, handlertest.Run(t.Context(), d.store().Wrap(d.pay(needsAllItsTime)), request("p1"), handlertest.Settings{Timeout: time.Second}), "", "")
	d.expectPostings("p1")
}

// tooLarge is refused before the commit on Standard. A Premium entity's limit is found only by sending.
var tooLarge = make([]byte, 300<<10)

const premiumLimit = 280 << 10

func sendTooLarge(ctx context.Context) error {
	return handler.Send(ctx, "large", handler.Message{Body: tooLarge})
}

func TestWhatCouldNeverBeSentIsRefusedBeforeTheCommit(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		r := handlertest.Run(t.Context(), d.store().Wrap(d.pay(sendTooLarge)), request("p1", "small"), replying)
		if expectEnd(t, r, reply.ReasonProcessFailed, `"large" takes 256 KB`); len(r.Sent) > 0 {
			t.Errorf("sent %+v", r.Sent)
		}
		for _, result := range []any{make(chan int), tooLarge, reply.Message{Properties: map[string]any{"large": strings.Repeat("x", 40<<10)}}} {
			process := d.store().Wrap(func(ctx context.Context, data *trigger.Data) (any, error) {
				_, err := d.pay()(ctx, data)
				return result, err
			})
			expectEnd(t, handlertest.Run(t.Context(), process, request("p1"), replying), reply.ReasonProcessFailed, "nothing was committed")
		}
		d.expectPostings()
	})
}

func TestCommittedWorkIsNeverReportedAsFailed(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		failAfter := func(next handler.Process) handler.Process {
			return func(ctx context.Context, data *trigger.Data) (any, error) {
				_, _ = next(ctx, data)
				return nil, errDeclined
			}
		}
		failBefore := func(handler.Process) handler.Process {
			return func(context.Context, *trigger.Data) (any, error) { return nil, handler.DeadLetter("Forbidden", nil) }
		}
		large := request("p1", "small")
		process := d.pay(sendTooLarge)

		first := handlertest.Run(t.Context(), d.store().Wrap(process), large, handlertest.Settings{Reply: true, MaxMessageSize: premiumLimit, Middleware: middleware{failAfter}})
		expectEnd(t, first, reply.ReasonSendFailed, "the first 1 did go out")
		d.expect(1, countUnmarked)

		// On another instance, where the message fails before it reaches the store.
		second := handlertest.Run(t.Context(), process, large, handlertest.Settings{Reply: true, MaxMessageSize: 1 << 20, Middleware: middleware{failBefore, d.store().Wrap}})
		expectEnd(t, second, "", "")
		if len(second.Sent) != 1 || second.Sent[0].Entity != "large" || len(second.Replies) != 1 {
			t.Errorf("got %d sends and %d replies, want only what had not gone out", len(second.Sent), len(second.Replies))
		}
		d.expectPostings("p1")
		d.expect(0, countUnmarked)
	})
}

func TestAProcessThatCommitsByItselfIsNotRunAgain(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		process := d.store().Wrap(d.pay(func(ctx context.Context) error { return once.Tx(ctx).Commit() }))
		for range 2 {
			expectEnd(t, handlertest.Run(t.Context(), process, request("p1", "events"), handlertest.Settings{RetryOnError: true}), reply.ReasonSendFailed, "never call Commit")
		}
		d.expectPostings("p1")
	})
}

func TestWrappingTwiceMakesOneTransaction(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		store := d.store()
		expectEnd(t, handlertest.Run(t.Context(), store.Wrap(d.pay()), request("p1"), handlertest.Settings{Middleware: middleware{store.Wrap}}), "", "")
		expectEnd(t, handlertest.Run(t.Context(), d.store().Wrap(store.Wrap(d.pay())), request("p2"), handlertest.Settings{}), reply.ReasonProcessFailed, "two stores")
		d.expectPostings("p1")
	})
}

func TestEachMessageOfABatchHasItsOwnTransaction(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		process := d.store().Wrap(d.pay(func(ctx context.Context) error {
			if trigger.FromContext(ctx).MessageID() == "bad" {
				return errDeclined
			}
			return nil
		}))
		handlertest.RunBatch(t.Context(), process, []*trigger.Data{request("bad"), request("good")}, handlertest.Settings{})
		d.expectPostings("good")
	})
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, sqlite)
	batch := d.store().Wrap(handler.Batch(func(context.Context, []*handler.Item) error { return nil }))
	expectEnd(t, handlertest.Run(t.Context(), batch, request("p1"), handlertest.Settings{RetryOnError: true}), reply.ReasonProcessFailed, "handler.Batch cannot run inside")

	r := handlertest.Run(t.Context(), d.store().Wrap(d.pay()), request("p1"), handlertest.Settings{ConsumeImmediately: true})
	if err := r.Attempts[0].Err; !strings.Contains(fmt.Sprint(err), "SBFUNC_CONSUME_IMMEDIATELY") {
		t.Errorf("consuming immediately gave %v", err)
	}
	if _, err := d.store().Wrap(d.pay())(t.Context(), request("p1")); !strings.Contains(fmt.Sprint(err), "handlertest.Run") {
		t.Errorf("a call outside an attempt gave %v", err)
	}
	d.expectPostings()
}

// forgetful opens connections whose first commit takes effect, or does not, and then reports an error.
type forgetful struct {
	like        *database
	takesEffect bool
	struck      atomic.Bool
}

func (f *forgetful) Driver() driver.Driver { return f.like.Driver() }

func (f *forgetful) Connect(context.Context) (driver.Conn, error) {
	conn, err := f.Driver().Open(f.like.connection)
	return forgetfulConn{conn, f}, err
}

type forgetfulConn struct {
	driver.Conn
	of *forgetful
}

func (c forgetfulConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := c.Conn.(driver.ConnBeginTx).BeginTx(ctx, options)
	return forgetfulTx{tx, c.of}, err
}

type forgetfulTx struct {
	driver.Tx
	of *forgetful
}

func (tx forgetfulTx) Commit() error {
	switch {
	case tx.of.struck.Swap(true):
		return tx.Tx.Commit()
	case tx.of.takesEffect:
		return errors.Join(tx.Tx.Commit(), driver.ErrBadConn)
	}
	return errors.Join(tx.Rollback(), driver.ErrBadConn)
}

func TestACommitWithAnUnknownResultIsSettledEvenWithRetriesOff(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		for _, takesEffect := range []bool{true, false} {
			id, db := fmt.Sprint(takesEffect), sql.OpenDB(&forgetful{like: d, takesEffect: takesEffect})
			r := expectEnd(t, handlertest.Run(t.Context(), once.New(db, d.dialect).Wrap(d.pay()), request(id, "events"), replying), "", "")
			must(t, db.Close())
			if receipt := d.column(`SELECT receipt FROM postings WHERE id = ?`, id); len(r.Sent) != 1 || r.Sent[0].Body != receipt || r.Replies[0].Body != receipt {
				t.Errorf("got %+v, want one event and a reply with %q", r, receipt)
			}
		}
	})
}
