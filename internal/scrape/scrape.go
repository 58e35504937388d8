// Package scrape serves OpenTelemetry's metrics in Prometheus's text form, under the names that its
// exporter would give them. That exporter would add 2.6 MB to every handler, mostly for protobuf.
package scrape

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// Endpoint answers a scrape with what its provider has measured.
type Endpoint struct {
	Provider metric.MeterProvider
	reader   *sdkmetric.ManualReader
}

// New returns an endpoint that has measured nothing yet.
func New() *Endpoint {
	reader := sdkmetric.NewManualReader()
	return &Endpoint{Provider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)), reader: reader}
}

func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var all metricdata.ResourceMetrics
	if err := e.reader.Collect(r.Context(), &all); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for _, scope := range all.ScopeMetrics {
		for _, m := range scope.Metrics {
			write(w, m)
		}
	}
}

// write knows the kinds of instrument that the pipeline has.
func write(w io.Writer, m metricdata.Metrics) {
	name := underscored(m.Name)
	if m.Unit == "s" {
		name += "_seconds"
	}
	switch data := m.Data.(type) {
	case metricdata.Sum[int64]:
		kind := "gauge"
		if data.IsMonotonic {
			name, kind = name+"_total", "counter"
		}
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, m.Description, kind)
		for _, point := range data.DataPoints {
			fmt.Fprintf(w, "%s{%s} %d\n", name, labels(point.Attributes), point.Value)
		}
	case metricdata.Histogram[float64]:
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s histogram\n", name, m.Description)
		for _, point := range data.DataPoints {
			var upTo uint64
			for i, bound := range point.Bounds {
				upTo += point.BucketCounts[i]
				fmt.Fprintf(w, "%s_bucket{%s} %d\n", name, labels(point.Attributes, attribute.Float64("le", bound)), upTo)
			}
			fmt.Fprintf(w, "%s_bucket{%s} %d\n", name, labels(point.Attributes, attribute.String("le", "+Inf")), point.Count)
			fmt.Fprintf(w, "%s_sum{%s} %g\n%[1]s_count{%[2]s} %[4]d\n", name, labels(point.Attributes), point.Sum, point.Count)
		}
	}
}

func underscored(name string) string { return strings.ReplaceAll(name, ".", "_") }

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func labels(set attribute.Set, more ...attribute.KeyValue) string {
	var pairs []string
	for _, a := range slices.Concat(set.ToSlice(), more) {
		pairs = append(pairs, fmt.Sprintf(`%s="%s"`, underscored(string(a.Key)), escaper.Replace(a.Value.String())))
	}
	return strings.Join(pairs, ",")
}
