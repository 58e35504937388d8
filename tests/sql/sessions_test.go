package sql_test

import (
	"context"
	"fmt"
	"reflect"
	"testing"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/handler/once"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestEveryKindOfFinalFailureHaltsItsSession(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		for reason, step := range map[string]func(*trigger.Data){
			reply.ReasonMaxAttemptsExceeded: func(m *trigger.Data) { m.Properties["decline"] = true },
			reply.ReasonInvalidBody:         func(m *trigger.Data) { m.Body = "{" },
			reply.ReasonInvalidReplyTo:      func(m *trigger.Data) { m.Properties[trigger.ReplyTo] = "forbidden" },
			reply.ReasonSendFailed:          func(m *trigger.Data) { m.Properties["large"] = true },
		} {
			var cleaned []string
			run := func(id string, change func(*trigger.Data)) handlertest.Result {
				m := request(reason + id)
				m.Properties[trigger.SessionID] = "order \x00 ü " + reason
				change(m)
				process := d.pay(func(ctx context.Context) error {
					if m.Properties["large"] != nil {
						return sendTooLarge(ctx)
					} else if m.Properties["decline"] != nil {
						return errDeclined
					}
					return nil
				})
				// Each run is on a new instance, which has seen none of the session.
				return handlertest.Run(t.Context(), d.store(once.HaltSessions()).Wrap(process), m, handlertest.Settings{
					Sessions: true, RetryOnError: true, RetryQueue: "retries", Reply: true, ReplyAllow: []string{"replies*"}, MaxMessageSize: premiumLimit,
					FinalFailure: func(_ context.Context, m *trigger.Data, f handler.Failure) error {
						listed := d.column(`SELECT count(*) FROM sbfunc_sessions WHERE message_id = ?`, m.MessageID())
						cleaned = append(cleaned, f.Reason+" "+listed)
						return nil
					},
				})
			}
			healthy := func(*trigger.Data) {}

			expectEnd(t, run("-1", healthy), "", "")
			expectEnd(t, run("-2", step), reason, "")
			expectEnd(t, run("-3", healthy), reply.ReasonSessionHalted, reason+"-2")
			expectEnd(t, run("-4", healthy), reply.ReasonSessionHalted, reason+"-2")
			if r := expectEnd(t, run("-1", healthy), "", ""); len(r.Replies) != 1 {
				t.Errorf("a repeat of finished work got %+v", r)
			}

			d.expect(0, `SELECT count(*) FROM postings WHERE id = ?`, reason+"-3")
			d.expect(fmt.Sprintf("%s-2 %[1]s-3 %[1]s-4", reason), `SELECT message_id FROM sbfunc_sessions WHERE message_id LIKE ? ORDER BY place`, reason+"%")
			if want := []string{reason + " 1", "SessionHalted 1", "SessionHalted 1"}; !reflect.DeepEqual(cleaned, want) {
				t.Errorf("the clean-ups saw %q, want %q", cleaned, want)
			}
		}
	})
}

func TestAMessageWithNoRouteHaltsItsSession(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		store := d.store(once.HaltSessions())
		for session, process := range map[string]handler.Process{
			"around": store.Wrap(handler.Route(handler.Routes{"Pay": d.pay()})),
			"inside": handler.Route(handler.Routes{"Pay": store.Wrap(d.pay()), "Refund": store.Wrap(d.pay())}),
		} {
			for i, step := range []struct{ label, reason string }{{"Pay", ""}, {"Pray", reply.ReasonUnknownType}, {"Pay", reply.ReasonSessionHalted}} {
				m := request(fmt.Sprint(session, i))
				m.Properties[trigger.SessionID], m.Properties[trigger.Label] = session, step.label
				expectEnd(t, handlertest.Run(t.Context(), process, m, handlertest.Settings{Sessions: true, RetryQueue: "retries"}), step.reason, "")
			}
		}
		d.expect("around0 inside0", `SELECT id FROM postings ORDER BY id`)
	})
}

func TestAFailureThatMiddlewareForgivesHaltsNothing(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		forgive := func(next handler.Process) handler.Process {
			return func(ctx context.Context, data *trigger.Data) (any, error) {
				_, _ = next(ctx, data)
				return nil, nil
			}
		}
		store, s := d.store(once.HaltSessions()), handlertest.Settings{Sessions: true, Middleware: middleware{forgive}}
		if r := handlertest.Run(t.Context(), store.Wrap(d.pay(decline)), request("p1", "events"), s); len(r.Sent) > 0 {
			t.Errorf("work that did not commit sent %+v", r.Sent)
		}
		handlertest.Run(t.Context(), store.Wrap(d.pay()), request("p2"), s)
		d.expectPostings("p2")
		d.expect(0, `SELECT count(*) FROM sbfunc_sessions`)
	})
}
