package handler_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/trigger"
)

// useApp writes an app whose one function, Orders, is on a subscription. Nothing
// here reaches its connection.
func useApp(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "host.json"), []byte(`{"version": "2.0"}`), 0o600),
		os.Mkdir(filepath.Join(dir, "Orders"), 0o700),
		os.WriteFile(filepath.Join(dir, "Orders", "function.json"), []byte(`{"bindings": [{"type": "serviceBusTrigger",
			"name": "message", "topicName": "events", "subscriptionName": "billing", "dataType": "binary"}]}`), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("FUNCTIONS_APP_ROOT_PATH", dir)
	t.Setenv("FUNCTIONS_CUSTOMHANDLER_PORT", "0")
	t.Setenv("AzureWebJobsServiceBus", "Endpoint=sb://127.0.0.1:1;SharedAccessKeyName=a;SharedAccessKey=b;UseDevelopmentEmulator=true")
	t.Setenv("SBFUNC_LOCK_DURATION", "1m")
	t.Setenv("SBFUNC_RETRY_ON_ERROR", "true")
}

// serve runs the handler until the test ends, and returns its URL.
func serve(t *testing.T, functions handler.Functions, options ...handler.Option) string {
	t.Helper()
	address, stopped := make(chan string, 1), make(chan error, 1)
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "address" {
			address <- a.Value.String()
		}
		return a
	}}))
	go func() { stopped <- handler.Run(t.Context(), functions, append(options, handler.WithLogger(log))...) }()
	select {
	case err := <-stopped:
		t.Fatal(err)
		return ""
	case a := <-address:
		t.Cleanup(func() {
			if err := <-stopped; err != nil {
				t.Errorf("Run returned %v after its context ended", err)
			}
		})
		return "http://" + a
	}
}

func TestRunNamesEveryFault(t *testing.T) {
	useApp(t)
	t.Setenv("FUNCTIONS_CUSTOMHANDLER_PORT", "")
	t.Setenv("SBFUNC_MAX_ATTEMPTS", "many")
	t.Setenv("AzureFunctionsJobHost__functionTimeout", "soon")

	err := handler.Run(t.Context(), nil)

	for _, want := range []string{"FUNCTIONS_CUSTOMHANDLER_PORT", "SBFUNC_MAX_ATTEMPTS", "functionTimeout", "Orders/function.json has no process"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error does not name %s: %v", want, err)
		}
	}
}

func TestEachAttemptHasASpanAndIsMeasured(t *testing.T) {
	useApp(t)
	spans, metrics := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	seen := make(chan trace.SpanContext, 2)
	url := serve(t, handler.Functions{"orders": func(ctx context.Context, data *trigger.Data) (any, error) {
		seen <- trace.SpanContextFromContext(ctx)
		if data.DeliveryCount() == 1 {
			return nil, errors.New("busy")
		}
		return nil, nil
	}},
		handler.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))),
		handler.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics))))

	const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	for i, test := range []struct {
		count, property, outcome string
		status                   int
		code                     codes.Code
	}{
		{"1", "traceparent", "retry", http.StatusInternalServerError, codes.Error},
		{"2", "Diagnostic-Id", "completed", http.StatusOK, codes.Unset},
	} {
		response, err := http.Post(url+"/Orders", "application/json", strings.NewReader(`{"Data": {"message": ""}, "Metadata": {
			"Client": {}, "MessageId": "\"m1\"", "DeliveryCount": "`+test.count+`",
			"ApplicationProperties": {"`+test.property+`": "00-`+traceID+`-`+parentID+`-01"}}}`))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != test.status {
			t.Fatalf("attempt %s: status %d, want %d", test.count, response.StatusCode, test.status)
		}

		span := spans.Ended()[i]
		if span.Name() != "process events" || span.SpanKind() != trace.SpanKindConsumer || span.Status().Code != test.code {
			t.Errorf("span %q of kind %v has status %v", span.Name(), span.SpanKind(), span.Status())
		}
		if span.Parent().TraceID().String() != traceID || span.Parent().SpanID().String() != parentID || !span.SpanContext().Equal(<-seen) {
			t.Errorf("%s does not lead through the span to the process", test.property)
		}
		if url := span.InstrumentationScope().SchemaURL; !strings.HasPrefix(url, "https://opentelemetry.io/schemas/") {
			t.Errorf("the schema URL is %q", url)
		}
		attributes := attribute.NewSet(span.Attributes()...)
		for key, want := range map[attribute.Key]string{
			"messaging.destination.subscription.name": "billing", "messaging.message.id": "m1",
			"messaging.system.name": "azure.servicebus", "server.address": "127.0.0.1", "server.port": "1",
			"azure.servicebus.message.delivery_count": test.count, "sbfunc.outcome": test.outcome,
		} {
			if got, _ := attributes.Value(key); got.String() != want {
				t.Errorf("%s = %q, want %q", key, got.String(), want)
			}
		}
	}

	var collected metricdata.ResourceMetrics
	if err := metrics.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	counted, timed := map[string]int64{}, map[string]uint64{}
	outcome := func(set attribute.Set) string {
		value, _ := set.Value("sbfunc.outcome")
		return value.AsString()
	}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch m.Name {
		case "messaging.client.consumed.messages":
			for _, point := range m.Data.(metricdata.Sum[int64]).DataPoints {
				counted[outcome(point.Attributes)] = point.Value
			}
		case "messaging.process.duration":
			for _, point := range m.Data.(metricdata.Histogram[float64]).DataPoints {
				timed[outcome(point.Attributes)] = point.Count
			}
		}
	}
	if counted["retry"] != 1 || counted["completed"] != 1 || timed["retry"] != 1 || timed["completed"] != 1 {
		t.Errorf("counted %v and timed %v, want one retry and one completed", counted, timed)
	}
}

func TestWhileItStopsThePortStaysOpenAndAnswersNothing(t *testing.T) {
	useApp(t)
	var order []string
	cleaning, answered := make(chan struct{}), make(chan error, 1)
	t.Run("served", func(t *testing.T) {
		url := serve(t, handler.Functions{"orders": func(context.Context, *trigger.Data) (any, error) { panic("it ran") }},
			handler.WithCleanup(func(context.Context) error { order = append(order, "first"); return nil }),
			handler.WithCleanup(func(context.Context) error { panic("this stops no other clean-up") }),
			handler.WithCleanup(func(context.Context) error {
				order = append(order, "last")
				close(cleaning)
				if err := <-answered; !errors.Is(err, context.DeadlineExceeded) {
					return fmt.Errorf("an invocation ended with %w", err)
				}
				order = append(order, "unanswered")
				return nil
			}))
		go func() {
			<-cleaning
			response, err := (&http.Client{Timeout: 200 * time.Millisecond}).Post(url+"/Orders", "application/json", nil)
			if err == nil {
				response.Body.Close()
			}
			answered <- err
		}()
	})
	if want := []string{"last", "unanswered", "first"}; !slices.Equal(order, want) {
		t.Errorf("got %q, want %q", order, want)
	}
}

func TestABatchSizeThatWouldAlwaysBeRefusedStopsTheStart(t *testing.T) {
	useApp(t)
	t.Setenv("AzureFunctionsJobHost__extensions__serviceBus__maxMessageBatchSize", "10001")
	for ownSize, want := range map[string]string{
		``:                               "host.json: maxMessageBatchSize is 10001",
		`, "maxMessageBatchSize": 10002`: "function.json: maxMessageBatchSize is 10002",
	} {
		trigger := `{"bindings": [{"type": "serviceBusTrigger", "name": "m", "queueName": "orders", "cardinality": "many"` + ownSize + `}]}`
		if err := os.WriteFile(filepath.Join(os.Getenv("FUNCTIONS_APP_ROOT_PATH"), "Orders", "function.json"), []byte(trigger), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := handler.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACleanUpsErrorKeepsNoSecret(t *testing.T) {
	t.Setenv("DB_PASSWORD", "correct-horse-7")
	var log strings.Builder
	_ = handler.Run(t.Context(), nil, handler.WithLogger(slog.New(slog.NewTextHandler(&log, nil))),
		handler.WithCleanup(func(context.Context) error { return errors.New("correct-horse-7 was refused") }))
	if !strings.Contains(log.String(), `error="[secret] was refused"`) {
		t.Error(&log)
	}
}

// The test runs itself again, as a program whose main returns when Run does.
func TestUnderAHostRunAsksForARestart(t *testing.T) {
	if os.Getenv("FUNCTIONS_CUSTOMHANDLER_WORKER_ID") != "" {
		ctx, stop := context.WithCancel(t.Context())
		stop()
		err := handler.Run(ctx, handler.Functions{"orders": func(context.Context, *trigger.Data) (any, error) { return nil, nil }},
			handler.WithCleanup(func(context.Context) error { fmt.Println("cleaned up"); return nil }))
		t.Log("Run returned", err)
		return
	}
	useApp(t)
	program := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	program.Env = append(os.Environ(), "FUNCTIONS_CUSTOMHANDLER_WORKER_ID=1")
	output, err := program.CombinedOutput()
	if program.ProcessState.ExitCode() != 200 || !strings.Contains(string(output), "cleaned up") {
		t.Errorf("got %v, want the exit code 200 after the clean-up:\n%s", err, output)
	}
}

func TestWithNoHostTheMetricsAreServed(t *testing.T) {
	useApp(t)
	t.Setenv("FUNCTIONS_CUSTOMHANDLER_PORT", "")
	t.Setenv("SBFUNC_STANDALONE", "true")
	t.Setenv("SBFUNC_HEALTH_ADDRESS", "127.0.0.1:0")
	response, err := http.Get(serve(t, handler.Functions{"orders": func(context.Context, *trigger.Data) (any, error) { return nil, nil }}) + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); !strings.Contains(string(text), `sbfunc_crashes_total{faas_name="Orders",`) {
		t.Errorf("got %s: %s", response.Status, text)
	}
}
