package handler_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

var frameworks = []envelope.Format{envelope.CloudEvents, envelope.EventGrid, envelope.MassTransit, envelope.NServiceBus}

// written returns a message that a real library wrote.
func written(t *testing.T, name string) *trigger.Data {
	t.Helper()
	messages, err := handlertest.Load("../internal/envelopes/testdata/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return messages[0]
}

func labelled(label, body string) *trigger.Data {
	return &trigger.Data{Body: body, Properties: map[string]any{trigger.Label: label}}
}

func returning(result any, err error) handler.Process {
	return func(context.Context, *trigger.Data) (any, error) { return result, err }
}

// dotNetOrder has the Go types that the manual gives for .NET's.
type dotNetOrder struct {
	Total                           json.Number
	Status                          int
	LedgerEntry                     int64
	DeliverBy, InvoiceDate, HoldFor string
}

func TestRouteGivesJSONThePayloadOfEachFramework(t *testing.T) {
	for name, want := range map[string]string{
		"cloudevents-structured":  "com.example.order.submitted",
		"cloudevents-binary":      "com.example.order.paid",
		"eventgrid":               "Shop.OrderSubmitted",
		"masstransit-publish":     "urn:message:Shop.Contracts:OrderEvent",
		"masstransit-raw-request": "urn:message:Shop.Contracts:Order",
		"nservicebus-event":       "Sales.Messages.IOrderEvent",
	} {
		var order dotNetOrder
		var seen map[string]any
		routes := handler.Routes{"*": returning(nil, errors.New("the route for any type")), "urn:message:Shop.Contracts:IShopEvent": returning(nil, errors.New("a later type"))}
		routes[want] = handler.JSON(func(ctx context.Context, in dotNetOrder) (any, error) {
			order, seen = in, trigger.FromContext(ctx).Properties
			return nil, nil
		})
		var log strings.Builder
		m := written(t, name)
		got := handlertest.Run(t.Context(), handler.Route(routes, frameworks...), m, handlertest.Settings{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		if got.DeadLetter != nil || order.Total != "1249.50" || order.LedgerEntry <= 1<<53 || order.HoldFor != "1.02:30:00" {
			t.Errorf("%s: got %+v and %+v", name, order, got.DeadLetter)
		}
		if seen[envelope.Type] != want || seen[envelope.ID] == nil || seen[envelope.ID] == m.MessageID() || !strings.Contains(log.String(), " type="+want+" ") {
			t.Errorf("%s: the process saw %v, and the log is %s", name, seen, &log)
		}
	}
}

func TestASendersPropertyCannotPoseAsTheEnvelopes(t *testing.T) {
	var seen map[string]any
	process := handler.Route(handler.Routes{"7": func(_ context.Context, data *trigger.Data) (any, error) {
		seen = data.Properties
		return nil, nil
	}}, envelope.Label, envelope.Property("kind"))
	handlertest.Run(t.Context(), process, &trigger.Data{Properties: map[string]any{
		"kind": 7, trigger.MessageID: "m1", envelope.Type: "forged", envelope.ID: "forged", envelope.Source: "forged",
	}}, handlertest.Settings{})
	if seen[envelope.Type] != "7" || seen[envelope.ID] != "m1" || seen[envelope.Source] != nil || seen["UserProperties."+envelope.Source] != "forged" {
		t.Errorf("the process saw %v", seen)
	}
}

func TestAMessageWithNoRouteSaysWhy(t *testing.T) {
	routes := handler.Routes{"order.paid": returning(nil, nil), "order.placed": returning(nil, nil)}
	broken := written(t, "masstransit-send")
	broken.Body = broken.Body[:100]
	for _, tc := range []struct {
		process      handler.Process
		m            *trigger.Data
		reason, want string
	}{
		{handler.Route(routes), labelled("order.payd", ""), reply.ReasonUnknownType, `"order.payd" (the nearest is "order.paid"); the routes are order.paid, order.placed`},
		{handler.Route(routes), written(t, "nservicebus-command"), reply.ReasonUnknownType, `no type by envelope.Label (envelope.NServiceBus would find "Sales.Messages.BillOrder")`},
		{handler.Route(routes, envelope.MassTransit, envelope.Label), broken, reply.ReasonInvalidBody, "envelope.MassTransit: the body is not valid JSON"},
		{handler.Route(handler.Routes{"*": handler.JSON(func(context.Context, struct{ Status string }) (any, error) { return nil, nil })}, envelope.MassTransit),
			written(t, "masstransit-send"), reply.ReasonInvalidBody, "tatus"},
	} {
		got := handlertest.Run(t.Context(), tc.process, tc.m, handlertest.Settings{RetryOnError: true})
		if dead := got.DeadLetter; len(got.Attempts) != 1 || dead == nil || dead.Reason != tc.reason || !strings.Contains(dead.Description, tc.want) {
			t.Errorf("got %+v after %d attempts, want %s: %s", dead, len(got.Attempts), tc.reason, tc.want)
		}
	}
}

func TestRouteRefusesABadTableAtOnce(t *testing.T) {
	fine := returning(nil, nil)
	for want, build := range map[string]func(){
		"no route":      func() { handler.Route(nil) },
		"blank":         func() { handler.Route(handler.Routes{"": fine}) },
		`"a" is nil`:    func() { handler.Route(handler.Routes{"a": nil}) },
		"zero":          func() { handler.Route(handler.Routes{"a": fine}, envelope.Format{}) },
		"name is empty": func() { envelope.Property("") },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %s, want one about %s", got, want)
				}
			}()
			build()
		}()
	}
}

func TestEachRetryAndEachCallOfMiddlewareUnwrapsAnew(t *testing.T) {
	var bodies []string
	process := handler.Route(handler.Routes{"*": func(_ context.Context, data *trigger.Data) (any, error) {
		bodies = append(bodies, data.ContentType()+" "+data.Body)
		return nil, errors.New("failed")
	}}, envelope.CloudEvents)
	twice := func(next handler.Process) handler.Process {
		return func(ctx context.Context, data *trigger.Data) (any, error) {
			_, _ = next(ctx, data)
			return next(ctx, data)
		}
	}
	handlertest.Run(t.Context(), process, written(t, "cloudevents-base64"), handlertest.Settings{
		RetryOnError: true, MaxAttempts: 3, RetryQueue: "retries", Middleware: []func(handler.Process) handler.Process{twice},
	})
	if want := slices.Repeat([]string{"image/png \x89PNG\r\n\x1a\n\x00\xff\xfe"}, 6); !slices.Equal(bodies, want) {
		t.Errorf("the process saw %q", bodies)
	}
}

func TestEachRoutesBatchGetsItsOwnMessages(t *testing.T) {
	collect := func(calls *[]string) handler.Process {
		return handler.Batch(func(_ context.Context, items []*handler.Item) error {
			var bodies string
			for _, item := range items {
				bodies += item.Data.Body
			}
			*calls = append(*calls, bodies)
			return nil
		})
	}
	var a, b []string
	process := handler.Route(handler.Routes{"a": collect(&a), "b": collect(&b), "c": returning(nil, nil)})
	got := handlertest.RunBatch(t.Context(), process, []*trigger.Data{
		labelled("a", "1"), labelled("b", "2"), labelled("c", "3"), labelled("d", "4"), labelled("a", "5"),
	}, handlertest.Settings{})
	if fmt.Sprint(a, b) != "[15] [2]" || got[3].DeadLetter == nil || got[2].DeadLetter != nil {
		t.Errorf("the calls had %v and %v, and the results are %+v", a, b, got)
	}
}

func TestFrameworksAreAnsweredInTheirOwnFormOrNotAtAll(t *testing.T) {
	var (
		plain    = returning(map[string]int{"total": 1}, nil)
		typed    = returning(reply.Message{Label: "Sales.Messages.OrderBilled", Body: struct{}{}}, nil)
		declined = returning(nil, handler.DeadLetter("Declined", nil))
		callers  = "web01_Storefront_bus_4oooyyyyyfxbysj3bdxsmeamg5"
	)
	for _, tc := range []struct {
		name         string
		process      handler.Process
		allow        []string
		entity, part string // of the one reply, if there is one
		reason       string
	}{
		{name: "masstransit-request", process: plain, entity: callers, part: `"messageType":["urn:message:Shop.Contracts:OrderPriced"],"message":{"total":1}`},
		{name: "masstransit-request", process: declined, entity: callers, part: "Fault[[Shop.Contracts:PriceOrder]]", reason: "Declined"},
		{name: "masstransit-request", process: typed, entity: callers, part: "would ignore", reason: reply.ReasonReplyFailed},
		{name: "masstransit-request", process: plain, allow: []string{"replies-*"}, reason: reply.ReasonInvalidReplyTo},
		{name: "masstransit-publish", process: plain},
		{name: "masstransit-fault", process: declined, reason: "Declined"},

		{name: "nservicebus-saga-request", process: typed, entity: "Sales", part: "NServiceBus.SagaId:8bd1b0aa"},
		{name: "nservicebus-command", process: plain},
		{name: "nservicebus-command", process: declined, reason: "Declined"},
		{name: "nservicebus-command", process: plain, allow: []string{"replies-*"}},
		{name: "nservicebus-command", process: typed, allow: []string{"replies-*"}, reason: reply.ReasonReplyFailed},
		{name: "nservicebus-event", process: typed},
	} {
		for _, process := range []handler.Process{tc.process, handler.Route(handler.Routes{"*": tc.process}, frameworks...)} {
			got := handlertest.Run(t.Context(), process, written(t, tc.name), handlertest.Settings{Reply: true, ReplyErrors: true, ReplyAllow: tc.allow})
			var entity, text, reason string
			for _, r := range got.Replies {
				entity, text = entity+r.Entity, fmt.Sprint(r.Body, r.Properties)
			}
			if got.DeadLetter != nil {
				reason = got.DeadLetter.Reason
			}
			if entity != tc.entity || !strings.Contains(text, tc.part) || reason != tc.reason {
				t.Errorf("%s: got %+v and %+v, want %+v", tc.name, got.Replies, got.DeadLetter, tc)
			}
		}
	}
}

func TestAFaultGoesToTheFaultAddressAfterTheLastRetry(t *testing.T) {
	m := written(t, "masstransit-request")
	delete(m.Properties, trigger.ExpiresAtUTC)
	delete(m.Properties, trigger.TimeToLive)
	body, settings := m.Body, handlertest.Settings{ReplyErrors: true, RetryOnError: true, RetryQueue: "retries"}
	for address, want := range map[string]int{"queue:faults": 1, "sb://elsewhere.example/faults": 0} {
		m.Body = strings.Replace(body, `"faultAddress": null`, `"faultAddress": "`+address+`"`, 1)
		got := handlertest.Run(t.Context(), returning(nil, errors.New("out of stock")), m, settings).Replies
		if len(got) != want || want == 1 && (got[0].Entity != "faults" || !strings.Contains(got[0].Body, `"message":"out of stock"`)) {
			t.Errorf("%s: the replies are %+v", address, got)
		}
	}
}

func TestIdentifyByAnEnvelopesID(t *testing.T) {
	keys := map[string]bool{}
	process := func(ctx context.Context, _ *trigger.Data) (any, error) {
		keys[handler.IdempotencyKey(ctx)] = true
		return nil, nil
	}
	for _, name := range []string{"cloudevents-text", "cloudevents-binary", "eventgrid", "masstransit-send", "nservicebus-command"} {
		before := len(keys)
		for _, id := range []string{"first", "repeat"} {
			m := written(t, name)
			m.Properties[trigger.MessageID], m.Properties[envelope.ID] = id, id
			handlertest.Run(t.Context(), process, m, handlertest.Settings{IdentifyBy: "envelope.ID"})
		}
		if len(keys) != before+1 {
			t.Errorf("%s and its repeat have %d new keys, want 1", name, len(keys)-before)
		}
	}
}

func TestAPublishedEventHasItsMessagesIDAndContinuesTheTrace(t *testing.T) {
	publish := func(ctx context.Context) error {
		return handler.Send(ctx, "events", handler.Message{Body: &envelope.CloudEvent{Type: "order.shipped", Source: "/shop"}})
	}
	// This event has its trace only in its body.
	sent := handlertest.Run(t.Context(), func(ctx context.Context, _ *trigger.Data) (any, error) {
		return nil, errors.Join(publish(ctx), publish(ctx))
	}, written(t, "cloudevents-text"), handlertest.Settings{}).Sent
	_, fromHTTP := handlertest.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _ = publish(r.Context()) }), httptest.NewRequest(http.MethodPost, "/", nil))
	if len(sent) != 2 || len(fromHTTP) != 1 {
		t.Fatalf("sent %+v and %+v", sent, fromHTTP)
	}
	for i, m := range append(sent, fromHTTP...) {
		var event struct{ ID, Traceparent string }
		err := json.Unmarshal([]byte(m.Body), &event)
		if traced := strings.Contains(event.Traceparent, "4bf92f3577b34da6a3ce929d0e0e4736"); err != nil || event.ID != m.MessageID || m.Label != "order.shipped" || traced != (i < 2) {
			t.Errorf("sent %+v (%v)", m, err)
		}
	}
}

func TestRouteReadsTheMessageAsMiddlewareLeavesIt(t *testing.T) {
	rename := func(next handler.Process) handler.Process {
		return func(ctx context.Context, data *trigger.Data) (any, error) {
			data.Body = strings.Replace(data.Body, "com.example.order.exported", "renamed", 1)
			return next(ctx, data)
		}
	}
	process := rename(handler.Route(handler.Routes{"renamed": returning(nil, nil)}, envelope.CloudEvents))
	if dead := handlertest.Run(t.Context(), process, written(t, "cloudevents-text"), handlertest.Settings{}).DeadLetter; dead != nil {
		t.Error(dead.Description)
	}
}

func TestASendersTypeGoesOnTheSpanButLabelsNoMetric(t *testing.T) {
	useApp(t)
	spans, metrics := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	url := serve(t, handler.Functions{"orders": handler.Route(handler.Routes{"known": returning(nil, nil), "*": returning(nil, nil)})},
		handler.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))),
		handler.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics))))
	for i, label := range []string{"known", "stranger"} {
		response, err := http.Post(url+"/Orders", "application/json", strings.NewReader(
			`{"Data": {"message": ""}, "Metadata": {"Client": {}, "DeliveryCount": "1", "Subject": "\"`+label+`\""}}`))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if got := spans.Ended()[i].Attributes(); !slices.Contains(got, attribute.String("sbfunc.message.type", label)) {
			t.Errorf("the span of %s has %v", label, got)
		}
	}

	var collected metricdata.ResourceMetrics
	if err := metrics.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	var labels string
	for _, m := range collected.ScopeMetrics[0].Metrics {
		if sum, ok := m.Data.(metricdata.Sum[int64]); ok {
			for _, point := range sum.DataPoints {
				labels += point.Attributes.Encoded(attribute.DefaultEncoder()) + "\n"
			}
		}
	}
	if !strings.Contains(labels, "sbfunc.route=known") || !strings.Contains(labels, "sbfunc.route=*") || strings.Contains(labels, "stranger") {
		t.Errorf("the labels are:\n%s", labels)
	}
}
