package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/message"
)

// Destination is the namespace to which the user's own messages go.
type Destination struct {
	Namespace string
	// Sender is nil if the app does not say which connection to use.
	Sender Sender
}

// prepare returns the entity that address names, and why m could never be sent there.
func (dest Destination) prepare(ctx context.Context, address string, m *message.Message) (string, error) {
	if dest.Sender == nil {
		return "", errors.New("the app does not have exactly one Service Bus connection: set SBFUNC_SEND_CONNECTION to the name of the one to use")
	}
	entity, err := message.ParseAddress(dest.Namespace, address)
	if err != nil {
		return "", fmt.Errorf("the entity %w", err)
	}
	for _, name := range message.OwnProperties {
		if _, forged := m.Properties[name]; forged {
			return "", errors.New("the property " + name + " is sbfunc's own")
		}
	}
	if m.TimeToLive < 0 || m.TimeToLive > message.MaxTimeToLive {
		return "", fmt.Errorf("its TimeToLive is %v, and must be from 0 to 49 days: leave it 0 for the entity's default", m.TimeToLive)
	}
	message.AddTrace(ctx, m.Properties)
	return entity, m.Check()
}

// Request is the Attempt of an HTTP function's request, which has no outcome to wait for, and so sends at once.
type Request struct {
	noMessage
	destination Destination
}

// NewRequest returns an Attempt that any number of requests can share. secrets may be nil.
func NewRequest(dest Destination, log *slog.Logger, secrets *redact.Redactor) Request {
	return Request{noMessage{log: slog.New(redacting{log.Handler(), secrets})}, dest}
}

// Send returns the broker's answer.
func (r Request) Send(ctx context.Context, address string, m *message.Message) error {
	entity, err := r.destination.prepare(ctx, address, m)
	if err != nil {
		return err
	}
	m.MessageID = cmp.Or(m.MessageID, uuid.NewString()) // lets duplicate detection drop a try that is repeated
	envelopes.Identify(m)
	ctx, cancel := context.WithTimeout(ctx, settlePatience)
	defer cancel()
	_, err = r.destination.Sender.Send(ctx, entity, m)
	return err
}
