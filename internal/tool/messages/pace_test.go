package messages

import (
	"testing"

	"golang.org/x/time/rate"

	"github.com/sbfunc/sbfunc/internal/app"
)

func TestOnlyARealNamespaceIsPacedByDefault(t *testing.T) {
	for _, c := range []struct {
		namespace string
		maxOps    uint16
		want      rate.Limit
	}{{"shop.example", 0, 100}, {"shop.example", 500, 500}, {"127.0.0.1:5672", 0, rate.Inf}, {"127.0.0.1:5672", 40, 40}} {
		if got := namespacePace(app.Connection{Namespace: c.namespace}, c.maxOps).limiter.Limit(); got != c.want {
			t.Errorf("%s with --max-ops %d gets %v operations a second, want %v", c.namespace, c.maxOps, got, c.want)
		}
	}
}
