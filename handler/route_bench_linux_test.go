package handler_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	host "github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
)

type benchOrder struct {
	Lines []struct {
		SKU      string
		Quantity int
	}
}

// wrapped returns the payload as a message of the type "t" in each format.
func wrapped(payload string) []benchCase {
	return []benchCase{
		{name: "Label", format: envelope.Label, body: payload},
		{name: "CloudEvents", format: envelope.CloudEvents, contentType: "application/cloudevents+json",
			body: `{"specversion":"1.0","id":"` + uuid.NewString() + `","source":"/shop","type":"t","data":` + payload + `}`},
		{name: "MassTransit", format: envelope.MassTransit, contentType: "application/vnd.masstransit+json",
			body: `{"messageId":"` + uuid.NewString() + `","messageType":["t"],"headers":{},"message":` + payload + `}`},
		{name: "NServiceBus", format: envelope.NServiceBus, body: payload, properties: map[string]any{"NServiceBus.EnclosedMessageTypes": "t, Shop"}},
	}
}

type benchCase struct {
	name, contentType, body string
	format                  envelope.Format
	properties              map[string]any
}

// BenchmarkRouteCPU is an invocation with a 1 KB message whose process decodes it, without net/http's
// server. It takes turns with one that has the payload alone and no router, so that a busy machine
// slows both alike, and reports how much CPU time routing adds.
func BenchmarkRouteCPU(b *testing.B) {
	payload := `{"lines":[` + strings.Repeat(`{"sku":"green-tea-250g","quantity":3},`, 26) + `{}]}`
	decode := handler.JSON(func(context.Context, benchOrder) (any, error) { return nil, nil })
	for _, c := range wrapped(payload) {
		b.Run(c.name, func(b *testing.B) {
			const turn = 50
			plain, routed := benchCase{body: payload}.invoker(b, decode), c.invoker(b, handler.Route(handler.Routes{"t": decode}, c.format))
			var without, with float64
			for b.Loop() {
				without += cpuTime(turn, plain)
				with += cpuTime(turn, routed)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(with/float64(b.N*turn), "cpu-ns/message")
			b.ReportMetric(100*(with/without-1), "%added")
		})
	}
}

// BenchmarkRouteMemory reports all that an invocation with a 16 MB message allocates, in sizes of its body.
func BenchmarkRouteMemory(b *testing.B) {
	cases := wrapped(`"` + strings.Repeat("AAAA", 4<<20) + `"`)
	encoded := cases[1]
	encoded.name, encoded.body = "CloudEventsBase64", strings.Replace(encoded.body, `"data"`, `"data_base64"`, 1)
	for _, c := range append(cases, encoded) {
		b.Run(c.name, func(b *testing.B) {
			invoke := c.invoker(b, handler.Route(handler.Routes{"t": returning(nil, nil)}, c.format))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				invoke()
			}
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*len(c.body)), "bodies/op")
		})
	}
}

// cpuTime returns the nanoseconds that the program spends on n calls of f.
func cpuTime(n int, f func()) float64 {
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &before)
	for range n {
		f()
	}
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &after)
	return float64(after.Nano() - before.Nano())
}

// invoker returns a function that delivers the case's message to process, as the host would.
func (c benchCase) invoker(b *testing.B, process handler.Process) func() {
	logger := slog.New(slog.NewTextHandler(io.Discard, nil))
	f := settings.Function{Function: app.Function{Name: "orders"}, FunctionTimeout: time.Hour, MaxAutoLockRenewal: app.Unlimited, MaxConcurrent: 1, LockDuration: time.Minute}
	h := customhandler.NewHandler([]customhandler.Function{{
		Name: f.Name, Binding: customhandler.Binding{Name: "message", Binary: true}, Way: &pipeline.Way{Answered: true},
		Pipeline: pipeline.New(pipeline.Config{Function: f, Process: process, Log: logger}),
	}}, logger)
	request, err := host.Trigger{Binding: "message", Binary: true}.Message(&azservicebus.ReceivedMessage{
		MessageID: uuid.NewString(), LockToken: uuid.New(), DeliveryCount: 1, SequenceNumber: new(int64(1)), EnqueuedTime: new(time.Now()),
		Subject: new("t"), ContentType: &c.contentType, ApplicationProperties: c.properties,
		RawAMQPMessage: &azservicebus.AMQPAnnotatedMessage{Body: azservicebus.AMQPAnnotatedMessageBody{Data: [][]byte{[]byte(c.body)}}},
	}, time.Time{})
	if err != nil {
		b.Fatal(err)
	}
	body := bytes.NewReader(nil)
	r := httptest.NewRequestWithContext(b.Context(), http.MethodPost, "/orders", body)
	return func() {
		body.Reset(request)
		w := httptest.NewRecorder()
		if h.ServeHTTP(w, r); w.Code != http.StatusOK {
			b.Fatalf("the answer is %d: %s", w.Code, w.Body)
		}
	}
}
