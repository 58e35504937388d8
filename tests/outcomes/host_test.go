package outcomes_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// handHost lets a test take the host's steps one by one, and see the handler's answers.
type handHost struct {
	*stack.Stack
	URL      string // add a function's name for an invocation
	way      way
	t        *testing.T
	receiver *azservicebus.Receiver
}

type answer struct {
	Status            int
	ContentType, Body string
}

var success = answer{http.StatusOK, "application/json", "{}"}

func (w way) startHandHost(t *testing.T, app stack.App) *handHost {
	t.Helper()
	_, bus := w.startBus(t, app)
	dir := w.write(t, app)
	handler := w.machine.LaunchHandler(t, app, dir, bus.ConnectionString)
	address := stack.ParseFields(handler.AwaitLine("msg=listening"))["address"]
	receiver, err := bus.Client.NewReceiverForQueue(stack.Requests, nil)
	check(t, err)
	return &handHost{stack.NewStack(t, handler, bus, dir), "http://" + address + "/", w, t, receiver}
}

// lock receives the next request, and returns it with the host's payload for it.
func (h *handHost) lock() (*azservicebus.ReceivedMessage, io.Reader) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), stack.Patience)
	defer cancel()
	messages, err := h.receiver.ReceiveMessages(ctx, 1, nil)
	check(h.t, err)
	trigger := payload.Trigger{Function: stack.DefaultFunction, Binding: "message", Binary: true, Namespace: "localhost"}
	body, err := trigger.Message(messages[0], time.Time{})
	check(h.t, err)
	return messages[0], bytes.NewReader(body)
}

// deliver has the handler make one attempt at the next request, which it leaves locked.
func (h *handHost) deliver() (*azservicebus.ReceivedMessage, answer) {
	h.t.Helper()
	m, body := h.lock()
	a, err := h.way.post(h.t.Context(), h.URL+stack.DefaultFunction, body)
	check(h.t, err)
	return m, a
}

func (h *handHost) abandon(m *azservicebus.ReceivedMessage) {
	h.t.Helper()
	check(h.t, h.receiver.AbandonMessage(h.t.Context(), m, nil))
}

func (w way) post(ctx context.Context, url string, body io.Reader) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, stack.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{Transport: &http.Transport{DialContext: w.machine.Dial}}
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header.Get("Content-Type"), string(text)}, err
}
