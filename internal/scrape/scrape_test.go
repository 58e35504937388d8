package scrape_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/sbfunc/sbfunc/internal/scrape"
)

func TestEachKindOfInstrumentIsWrittenAndTextStaysText(t *testing.T) {
	e := scrape.New()
	meter, reason := e.Provider.Meter("test"), metric.WithAttributes(attribute.String("error.type", "a\"} 1\nb\\"))
	counter, _ := meter.Int64Counter("a.count", metric.WithDescription("Counts."))
	level, _ := meter.Int64UpDownCounter("a.level", metric.WithDescription("Levels."))
	histogram, _ := meter.Float64Histogram("a.time", metric.WithDescription("Times."), metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(0.5, 60))
	counter.Add(t.Context(), 2, reason)
	level.Add(t.Context(), -1)
	for _, seconds := range []float64{0.25, 1, 100} {
		histogram.Record(t.Context(), seconds)
	}

	w := httptest.NewRecorder()
	e.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if diff := cmp.Diff(`# HELP a_count_total Counts.
# TYPE a_count_total counter
a_count_total{error_type="a\"} 1\nb\\"} 2
# HELP a_level Levels.
# TYPE a_level gauge
a_level{} -1
# HELP a_time_seconds Times.
# TYPE a_time_seconds histogram
a_time_seconds_bucket{le="0.5"} 1
a_time_seconds_bucket{le="60"} 2
a_time_seconds_bucket{le="+Inf"} 3
a_time_seconds_sum{} 101.25
a_time_seconds_count{} 3
`, w.Body.String()); diff != "" {
		t.Error(diff)
	}
}
