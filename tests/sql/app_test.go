//go:build servers && linux

package sql_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/handler/once"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/trigger"
)

// These tests run whole apps, and count rows, events and replies. Retries are off unless one turns them on.

var outage = flag.Duration("outage", 2*time.Second, "how long the database is away")

const handlerReady = "host: the handler is ready"

func TestAKillAtEachStep(t *testing.T) {
	t.Parallel()
	for step, want := range map[string]struct {
		killAt          string // the entity whose message the handler sends last, if the bus kills it
		events, replies int
	}{
		killBeforeCommit:       {"", 1, 1},
		killAfterCommit:        {"", 1, 1},
		"kill-between-sends":   {events, 2, 1},
		"kill-before-the-mark": {stack.DefaultReplies, 2, 2},
		killBeforeCompleting:   {"", 1, 2},
	} {
		t.Run(step, func(t *testing.T) {
			onEachWay(t, servers, func(t *testing.T, d *database, standalone bool) {
				r := newRig(t, d, stack.App{})
				instance := r.start(standalone)
				victim := instance.HandlerPID()
				r.onEvent(func(e broker.Event) {
					if e.Kind == broker.Enqueued && e.Entity == want.killAt && victim != 0 {
						_ = syscall.Kill(victim, syscall.SIGKILL) // the wait for the next handler checks it
						victim = 0
					}
				})

				r.Send(payments, payment{ID: step, Cents: 900, Tell: []string{events, ledger}, Fault: step}.message(""))
				instance.AwaitLines(2, handlerReady)
				if standalone { // no host has given the message back
					must(t, r.bus.ExpireLocks(payments))
				}
				r.AwaitHolds(payments)

				d.expectPostings(step)
				d.expect(900, `SELECT sum(cents) FROM accounts`)
				d.expect(0, countUnmarked)
				r.expectCopies(events, step, want.events, want.events+1) // a lock may be lost in the midst of the second delivery
				r.expectCopies(ledger, step, 1, want.events+1)
				r.expectCopies(stack.DefaultReplies, step, want.replies, want.replies+1)
				r.AssertHolds(stack.DeadLetters(payments))
			})
		})
	}
}

func TestTwoInstancesWithOneMessageCommitOnce(t *testing.T) {
	onEach(t, servers, func(t *testing.T, d *database) {
		r := newRig(t, d, stack.App{})
		r.settings["AzureFunctionsJobHost__extensions__serviceBus__maxConcurrentCalls"] = "1"
		first := r.start(false)
		r.Send(payments, payment{ID: "p1", Cents: 900, Tell: []string{events}, Fault: hangs}.message(""))
		first.AwaitLine("msg=posted")
		second := r.start(false)
		must(t, r.bus.ExpireLocks(payments))
		second.AwaitLine("attempt started")

		r.fix()
		first.AwaitLine("outcome=completed")
		second.AwaitLine("outcome=completed")
		r.AwaitHolds(payments)

		d.expectPostings("p1")
		d.expect(900, `SELECT sum(cents) FROM accounts`)
		r.expectCopies(events, "p1", 1, 2)
		r.expectCopies(stack.DefaultReplies, "p1", 2, 2)
		if runs := second.Lines("msg=posted"); len(runs) > 0 {
			t.Errorf("the second instance ran the process: %s", runs)
		}
	})
}

func TestASendersRepeatIsAnsweredInItsOwnSession(t *testing.T) {
	onEach(t, servers, func(t *testing.T, d *database) {
		r := newRig(t, d, stack.App{Settings: map[string]string{"SBFUNC_IDENTIFY_BY": "BrokerProperties.MessageId"}})
		r.start(false)
		for _, caller := range []string{"ann", "bob"} {
			m := payment{ID: "p1", Cents: 900, Tell: []string{events}}.message("")
			m.ReplyTo, m.ReplyToSessionID = new(stack.Replies), &caller
			r.Send(payments, m)
			if got := r.ReceiveInSession(stack.Replies, caller); string(got.Body) != d.column(`SELECT receipt FROM postings`) {
				t.Errorf("%s got %q", caller, got.Body)
			}
			r.AwaitHolds(payments)
		}
		d.expectPostings("p1")
		r.expectCopies(events, "p1", 1, 1)
	})
}

func TestAResubmitSendsWhatAMissingDestinationLeft(t *testing.T) {
	onEachWay(t, servers, func(t *testing.T, d *database, standalone bool) {
		r := newRig(t, d, stack.App{Settings: map[string]string{"SBFUNC_MAX_ATTEMPTS": "3", "SBFUNC_RETRY_DELAY": "10ms"}})
		first := r.start(standalone)
		r.Send(payments, payment{ID: "p1", Cents: 900, Tell: []string{events, "missing"}}.message(""))
		r.AwaitVerdict(payments, "p1", reply.ReasonSendFailed, `"missing"`)
		first.AwaitLine("attempt=3", "outcome=dead-lettered")
		d.expect(1, countUnmarked)
		first.Stop()

		r.config.Queues = append(r.config.Queues, localbus.Queue{Name: "missing"})
		_, err := r.bus.Apply(r.config)
		must(t, err)
		second := r.start(standalone)
		r.resubmit("--reason", reply.ReasonSendFailed)
		second.AwaitLine("outcome=completed")

		d.expectPostings("p1")
		d.expect(0, countUnmarked)
		for _, entity := range []string{events, "missing", stack.DefaultReplies} {
			r.expectCopies(entity, "p1", 1, 1)
		}
		if runs := len(first.Lines("msg=posted")) + len(second.Lines("msg=posted")); runs != 1 {
			t.Errorf("the process ran %d times", runs)
		}
	})
}

func TestAProcessThatFailsLeavesNoRowNoEventAndNoTransaction(t *testing.T) {
	onEach(t, servers, func(t *testing.T, d *database) {
		r := newRig(t, d, stack.App{Settings: map[string]string{"SBFUNC_TIMEOUT": "3s"}})
		r.settings[poolSetting] = "1" // so that a connection which is kept stops the rest
		instance := r.start(false)
		for _, fault := range []string{declines, panics, overflows, hangs} {
			r.Send(payments, payment{ID: fault, Cents: 900, Tell: []string{events}, Fault: fault}.message(""))
			r.AwaitDeadLetter(payments, fault)
			d.expectNoOpenTransaction()
		}
		r.Send(payments, payment{ID: "healthy", Tell: []string{events}}.message(""))
		r.AwaitHolds(payments)
		r.fix()
		instance.AwaitLine("returned after its attempt had ended", "succeeded=false", "nothing was committed")

		d.expectPostings("healthy")
		d.expect(0, `SELECT sum(cents) FROM accounts`)
		d.expect(1, `SELECT count(*) FROM sbfunc_once`)
		r.expectCopies(events, "healthy", 1, 1)
	})
}

func TestAnOutageCostsNoAttemptWithAPoolOf4And32Slots(t *testing.T) {
	onEachWay(t, local, func(t *testing.T, d *database, standalone bool) {
		const each = 100
		r := newRig(t, d, stack.App{})
		proxy, connection := d.proxy()
		r.settings[connectionSetting], r.settings[poolSetting] = connection, "4"
		proxy.Refuse(true)
		instance := r.start(standalone)
		cents := r.sendMany(payments, 0, each)
		instance.AwaitLines(32, "outcome=postponed")
		time.Sleep(*outage)
		proxy.Refuse(false)
		r.AwaitHolds(payments)

		// The second outage begins with a transaction open, and others under way.
		r.Send(payments, payment{ID: "open", Tell: []string{events}, Fault: hangs}.message(""))
		instance.AwaitLine("msg=posted", "messageId=open")
		cents += r.sendMany(payments, each, each)
		proxy.Refuse(true)
		proxy.Cut()
		r.fix()
		instance.AwaitLine("messageId=open", "outcome=postponed")
		time.Sleep(*outage)
		proxy.Refuse(false)
		r.AwaitHolds(payments)

		r.audit(2*each+1, cents)
		if spent := instance.Lines("attempt=2"); len(spent) > 0 {
			t.Errorf("an attempt was spent: %s", spent[0])
		}
	})
}

func TestAConnectionThatBreaksUnderTheProcessCostsNoAttempt(t *testing.T) {
	onEach(t, local, func(t *testing.T, d *database) {
		proxy, connection := d.proxy()
		store := once.New(d.open(connection), d.dialect)
		breakFirst := func(times int) func(context.Context) error {
			return func(ctx context.Context) error {
				if times--; times >= 0 {
					proxy.Cut()
				}
				_, err := once.Tx(ctx).ExecContext(ctx, `UPDATE accounts SET cents = 1 WHERE id = 1`)
				return err
			}
		}
		expectEnd(t, handlertest.Run(t.Context(), store.Wrap(d.pay(breakFirst(1))), request("unlucky"), replying), "", "")
		expectEnd(t, handlertest.Run(t.Context(), store.Wrap(d.pay(breakFirst(1<<20))), request("poison"), replying), reply.ReasonProcessFailed, "")
		d.expectPostings("unlucky")
	})
}

func TestACommitThatOutlastsItsAttemptIsNotCalledAFailure(t *testing.T) {
	onEach(t, []engine{postgres}, func(t *testing.T, d *database) {
		// Like one that waits for a standby, this commit goes on when its client hangs up.
		d.exec(`CREATE FUNCTION await_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			LOOP BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END $$`)
		d.exec(`CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON postings INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION await_gate()`)
		gate, err := d.BeginTx(t.Context(), nil)
		must(t, err)
		_, err = gate.Exec(`SELECT pg_advisory_xact_lock(1)`)
		must(t, err)
		var runs atomic.Int32
		openOnceItHasRun := func(next handler.Process) handler.Process {
			return func(ctx context.Context, data *trigger.Data) (any, error) {
				if runs.Load() > 0 {
					_ = gate.Rollback() // fails only if it is open already
				}
				return next(ctx, data)
			}
		}
		process := d.store().Wrap(d.pay(func(context.Context) error { runs.Add(1); return nil }))

		r := handlertest.Run(t.Context(), process, request("p1", events), handlertest.Settings{Timeout: 3 * time.Second, Middleware: middleware{openOnceItHasRun}})

		if expectEnd(t, r, "", ""); len(r.Sent) != 1 || runs.Load() != 1 {
			t.Errorf("%d runs sent %+v, want one run and one event", runs.Load(), r.Sent)
		}
		d.expectPostings("p1")
	})
}

func TestFunctionsAndSubscriptionsThatShareAStoreHideNothing(t *testing.T) {
	onEach(t, servers, func(t *testing.T, d *database) {
		r := newRig(t, d, stack.App{
			Functions: []stack.Function{
				{Name: "pay", Entity: payments}, {Name: "refund", Entity: "refunds"},
				{Name: "audit", Entity: "paid/Subscriptions/audit"}, {Name: "mail", Entity: "paid/Subscriptions/mail"},
			},
			Settings: map[string]string{"SBFUNC_IDENTIFY_BY": "BrokerProperties.MessageId"},
		})
		instance := r.start(false)
		for _, entity := range []string{payments, "refunds", "paid"} {
			r.Send(entity, payment{ID: "p1"}.message(""))
		}
		instance.AwaitLines(4, "outcome=completed")
		d.expect("audit mail pay refund", `SELECT posted_by FROM postings ORDER BY posted_by`)
	})
}

// suspect has a session's first message, or else the queue's, end two deliveries with no record, so that it runs in a child.
func (r *rig) suspect(session string) {
	type receiver interface {
		ReceiveMessages(context.Context, int, *azservicebus.ReceiveMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
		AbandonMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.AbandonMessageOptions) error
		Close(context.Context) error
	}
	var (
		from receiver
		err  error
	)
	ctx := r.t.Context()
	if session == "" {
		from, err = r.Client.NewReceiverForQueue(payments, nil)
	} else {
		from, err = r.Client.AcceptSessionForQueue(ctx, payments, session, nil)
	}
	must(r.t, err)
	defer from.Close(ctx)
	for range 2 {
		got, err := from.ReceiveMessages(ctx, 1, nil)
		must(r.t, err)
		must(r.t, from.AbandonMessage(ctx, got[0], nil))
	}
}

func TestTheParentFinishesWhatAChildCommits(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ function, id string }{{"pay", "p1"}, {"hidden", "p1"}, {"routed", killAfterCommit}} {
		t.Run(c.function+"-"+c.id, func(t *testing.T) {
			onEach(t, servers, func(t *testing.T, d *database) {
				r := newRig(t, d, stack.App{Functions: []stack.Function{{Name: c.function, Entity: payments}}})
				r.Send(payments, payment{ID: c.id, Tell: []string{events}}.message(""))
				r.suspect("")
				instance := r.start(false)
				instance.AwaitLine("isolated=true", "outcome=completed")

				d.expectPostings(c.id)
				d.expect(0, countUnmarked)
				r.expectCopies(events, c.id, 1, 1)
				r.expectCopies(stack.DefaultReplies, c.id, 1, 1)
				if _, err := os.Stat(r.files + "/killed"); (err == nil) != (c.id == killAfterCommit) {
					t.Errorf("the mark of a kill: %v", err)
				}
			})
		})
	}
}

func TestConsumingImmediatelyStopsTheStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, newDatabase(t, postgres), stack.App{})
	self, err := os.Executable()
	must(t, err)
	cmd := stack.Command(t)
	cmd.Path, cmd.Dir = self, r.dir
	cmd.Env = append(cmd.Env, "SBFUNC_STANDALONE=true", "SBFUNC_CONSUME_IMMEDIATELY=true")
	for name, value := range r.settings {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	program := stack.Launch(t, cmd)
	program.AwaitLine("handler stopped", "pay/function.json", "once cannot be used with SBFUNC_CONSUME_IMMEDIATELY")
	if status := program.Wait(); status != 1 {
		t.Errorf("it ended with %d", status)
	}
}

// audit checks that each of n payments has committed once, and that the events and replies are those of the commits.
func (r *rig) audit(n int, cents int64) string {
	r.t.Helper()
	r.expect(n, `SELECT count(*) FROM postings`)
	r.expect(n, `SELECT count(DISTINCT id) FROM postings`)
	r.expect(cents, `SELECT sum(cents) FROM accounts`)
	r.expect(0, countUnmarked)
	r.AssertHolds(stack.DeadLetters(payments))

	committed := map[string]bool{}
	for receipt := range strings.FieldsSeq(r.column(`SELECT receipt FROM postings`)) {
		committed[receipt] = true
	}
	summary := fmt.Sprintf("%d commits, a balance of %s cents for %d sent", len(committed), r.column(`SELECT sum(cents) FROM accounts`), cents)
	for _, entity := range []string{events, stack.DefaultReplies} {
		got, ids := r.got(entity), map[string]string{} // by receipt
		for _, m := range got {
			receipt := string(m.Body)
			if id, seen := ids[receipt]; !committed[receipt] || seen && id != m.MessageID {
				r.t.Fatalf("%s got %s with %q, which did not commit or had another id", entity, m.MessageID, receipt)
			}
			ids[receipt] = m.MessageID
		}
		if len(ids) != n {
			r.t.Errorf("%s got the messages of %d payments, want %d", entity, len(ids), n)
		}
		summary += fmt.Sprintf("; %s: %d, and %d repeats with the same id", entity, len(ids), len(got)-len(ids))
	}
	return summary
}
