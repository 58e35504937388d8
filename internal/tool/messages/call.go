package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/reply"
)

// Call sends a request and returns its reply. An empty replyQueue means the app's. After
// an error reply, the error wraps a [*reply.Error].
func (t *Target) Call(ctx context.Context, request *azservicebus.Message, replyQueue string, timeout time.Duration) (*reply.Response, error) {
	replyQueue = cmp.Or(replyQueue, t.replyQueue)
	// With the connection and the request entity proven, a timeout is the function's.
	box, err := t.openOwnOutbox(ctx, nil)
	if err != nil {
		return nil, err
	}
	box.close()
	client, err := reply.NewClient(t.client, t.entity.Name, replyQueue)
	if err != nil {
		return nil, err
	}
	defer shut(client)

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := client.Call(ctx, request)
	if err != nil {
		return nil, t.explainCall(err, replyQueue, timeout)
	}
	return response, nil
}

func (t *Target) explainCall(err error, replyQueue string, timeout time.Duration) error {
	if failure, ok := errors.AsType[*reply.Error](err); ok {
		return fmt.Errorf("the request failed: %w", failure)
	}
	// The client's error says which step failed, and wraps why.
	why := cmp.Or(errors.Unwrap(err), err)
	what := strings.TrimSuffix(err.Error(), ": "+why.Error())
	refusal, refused := errors.AsType[*amqp.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("gave up after %s: %s: check that the function is running with SBFUNC_REPLY on, look at sbfunc dlq list, or raise --timeout", timeout, what)
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("%w: %s", ErrInterrupted, what)
	case errors.Is(err, azservicebus.ErrMessageTooLarge):
		return t.explain(t.entity.Name, why)
	case refused && refusal.Condition != amqp.ErrCondNotFound:
		return fmt.Errorf("%s: %s", what, refusal.Description)
	case refused, code(err) == azservicebus.CodeNotFound:
		return fmt.Errorf("the request was not sent: %w (--reply-to names the reply queue)", t.explain(replyQueue, why))
	case errors.Unwrap(err) != nil:
		return fmt.Errorf("%s: %w", what, t.explain(replyQueue, why))
	default:
		return err
	}
}
