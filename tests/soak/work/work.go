// Package work is the process that the soak runs, and what the soak's handlers and
// its test agree on.
package work

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/trigger"
)

// App settings.
const (
	// JournalSetting names the file that every handler of a run appends its log to.
	JournalSetting = "SOAK_JOURNAL"
	// SidePathSetting is a connection string for the handler alone, so that the host's stays whole.
	SidePathSetting = "SOAK_SIDE_PATH"
	// ReleaseSetting names the file that lets the hasty handler send its replies.
	ReleaseSetting = "SOAK_RELEASE"
)

// Order is a request's body.
type Order struct {
	ID     string
	Action Action
	Takes  time.Duration
}

// Action is how the process ends.
type Action string

const (
	Succeed Action = "succeed" // with the order's id as the result
	Recover Action = "recover" // fail before delivery RecoversAt, then succeed
	Fail    Action = "fail"
	Panic   Action = "panic"
	Refuse  Action = "refuse" // dead-letter as Refused
)

const (
	RecoversAt = 3
	Refused    = "Refused"
)

// The journal's lines for a run of the process.
const (
	Started   = "process started"
	Succeeded = "process succeeded"
)

// Process obeys an Order.
var Process = handler.JSON(func(ctx context.Context, order Order) (string, error) {
	log := handler.Logger(ctx)
	log.InfoContext(ctx, Started)
	time.Sleep(order.Takes)
	switch {
	case order.Action == Panic:
		panic("as ordered")
	case order.Action == Refuse:
		return "", handler.DeadLetter(Refused, nil)
	case order.Action == Fail, order.Action == Recover && trigger.FromContext(ctx).DeliveryCount() < RecoversAt:
		return "", errors.New("failed as ordered")
	}
	log.InfoContext(ctx, Succeeded)
	return order.ID, nil
})

// OpenJournal returns a logger whose lines survive a kill, as those in the host's pipe may not.
func OpenJournal() (*slog.Logger, error) {
	file, err := os.OpenFile(os.Getenv(JournalSetting), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	return slog.New(slog.NewJSONHandler(file, nil)), nil
}

// Footprint is what the handler says of itself, at the URL that it prints after FootprintLabel.
type Footprint struct {
	LiveHeap   uint64
	Goroutines int
	// Invocations are those in progress.
	Invocations int
}

const FootprintLabel = "footprint at "
