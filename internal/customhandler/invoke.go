package customhandler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/julienschmidt/httprouter"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// invocationIDHeader is in net/http's spelling, which spares converting it each time.
const invocationIDHeader = "X-Azure-Functions-Invocationid"

type route struct {
	Function
	log *slog.Logger
}

func (rt route) invoke(w http.ResponseWriter, r *http.Request, _ httprouter.Params) {
	arrival := pipeline.Delivery{Arrived: time.Now(), InvocationID: r.Header.Get(invocationIDHeader)}
	deliveries, err := rt.read(w, r, arrival)
	if err != nil {
		status := http.StatusBadRequest
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			status, err = http.StatusRequestEntityTooLarge, fmt.Errorf("the payload is larger than %d MiB", maxPayload>>20)
		}
		rt.log.ErrorContext(r.Context(), "invocation refused", "function", rt.Name, "invocationId", arrival.InvocationID, "error", err)
		http.Error(w, err.Error(), status)
		return
	}

	results := rt.Pipeline.Handle(r.Context(), rt.Way, deliveries...)
	switch failed := slices.IndexFunc(results, rt.fails); {
	case failed < 0:
		succeed(w)
	case errors.Is(context.Cause(r.Context()), pipeline.ErrShutdown):
		panic(unanswered{}) // a 500 now would bring the message straight back, and cost it a second delivery
	default:
		http.Error(w, string(results[failed].Outcome)+": the handler's log says why", http.StatusInternalServerError)
	}
}

// fails reports whether r makes the invocation a failure. A batch's dead letter does
// not, since the host would then abandon the rest.
func (rt route) fails(r pipeline.Result) bool {
	return !r.Done() && (!rt.Way.Together || r.Outcome != pipeline.DeadLettered)
}

func (rt route) read(w http.ResponseWriter, r *http.Request, arrival pipeline.Delivery) ([]pipeline.Delivery, error) {
	if r.ContentLength > maxPayload {
		return nil, &http.MaxBytesError{Limit: maxPayload}
	}
	// The host sends no length, so there the limit is found only by reading up to it.
	payload := http.MaxBytesReader(w, r.Body, maxPayload)
	if rt.Way.Together {
		messages, err := readBatch(payload, rt.Binding)
		deliveries := make([]pipeline.Delivery, len(messages))
		for i := range messages {
			deliveries[i] = rt.delivery(arrival, &messages[i])
		}
		return deliveries, err
	}
	read := Read
	if rt.Pipeline.Function.Timer {
		read = readTimer
	}
	m, err := read(payload, rt.Binding)
	if err != nil {
		return nil, err
	}
	return []pipeline.Delivery{rt.delivery(arrival, m)}, nil
}

func (rt route) delivery(arrival pipeline.Delivery, m *message.Message) pipeline.Delivery {
	switch arrival.Message = m; {
	case m.Manual:
	case rt.Lock == nil || m.LockToken == uuid.Nil:
		arrival.Lease = pipeline.NewLease(nil)
	default:
		arrival.Lease = pipeline.NewLease(rt.Lock(m.LockToken))
	}
	return arrival
}

// succeed writes the one answer that the host takes for success. Without a JSON
// object, it would hang until its timeout.
func succeed(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "{}") // if the host has gone, it redelivers
}
