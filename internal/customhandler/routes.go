// Package customhandler is the way in under the Functions host: it turns the host's
// HTTP payload into a delivery. The host completes a message on 200, and abandons it
// on anything else.
package customhandler

import (
	"log/slog"
	"net/http"

	"github.com/google/uuid"

	"github.com/julienschmidt/httprouter"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// Function is what one route needs.
type Function struct {
	Name     string
	Binding  Binding
	Pipeline *pipeline.Pipeline
	Way      *pipeline.Way
	// Lock is nil with sessions, where only the host can settle.
	Lock func(token uuid.UUID) pipeline.Lock
}

// NewFunction returns the route by which the host's deliveries for f reach p. side is nil for a timer.
func NewFunction(f app.Function, p *pipeline.Pipeline, side *servicebus.SidePath) Function {
	way := &pipeline.Way{Answered: true, Together: f.Batch, Unrenewed: f.Batch, Ordered: f.Sessions, RetryQueue: f.Name != p.Function.Name}
	route := Function{Name: f.Name, Binding: Binding{Name: f.Binding, Binary: f.Binary}, Pipeline: p, Way: way}
	if side != nil && !f.Sessions {
		route.Lock = func(token uuid.UUID) pipeline.Lock { return side.Lock(token) }
		way.Peek = side.Peek
	}
	return route
}

// NewHandler returns the routes: POST /<function> for each, and GET / for readiness.
func NewHandler(functions []Function, log *slog.Logger) http.Handler {
	router := &httprouter.Router{HandleMethodNotAllowed: true}
	router.GET("/", func(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) { succeed(w) })
	for _, f := range functions {
		router.POST("/"+f.Name, route{f, log}.invoke)
	}
	router.NotFound = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const text = "no enabled function with a process has this folder name"
		log.ErrorContext(r.Context(), "invocation refused", "path", r.URL.Path, "error", text)
		http.Error(w, text, http.StatusNotFound)
	})
	return router
}
