package pipeline

import (
	"context"

	"github.com/sbfunc/sbfunc/internal/envelopes"
)

// Route is what a router has chosen for a message.
type Route struct {
	// Name is one of the app's own, so it alone may label a metric.
	Name string
	// Type is the message's. It is a sender's text if the route takes any type, and may be empty then.
	Type string
}

// Incoming returns the message of the attempt that ctx belongs to, so that a router need not parse it again. It may be nil.
func Incoming(ctx context.Context) *envelopes.Incoming {
	if c, ok := FromContext(ctx).(*call); ok {
		return c.incoming
	}
	return nil
}

// SetRoute puts a route on the log lines, the span and the metrics of the attempt that ctx belongs to.
func SetRoute(ctx context.Context, route Route) {
	if c, ok := FromContext(ctx).(*call); ok {
		c.route.Store(&route)
	}
}
