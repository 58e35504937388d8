package outcomes_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestBadInvocationsAreRefusedAndTheServerGoesOn(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		h := w.startHandHost(t, stack.App{})
		h.Send(stack.Requests, succeeding.Message("m"))
		_, reader := h.lock()
		text, err := io.ReadAll(reader)
		check(t, err)
		good := string(text)

		for _, tc := range []struct{ payload, field string }{
			{good[:len(good)/2], "Metadata"},
			{"[]", "the payload"},
			{strings.Replace(good, `"message"`, `"other"`, 1), "Data.message must be present"},
			{strings.Replace(good, `"message":"`, `"message":"`+secret+"!", 1), "Data.message must be a base64"},
			{strings.Replace(good, `"DeliveryCount":"1"`, `"DeliveryCount":"`+secret+`"`, 1), "Metadata.DeliveryCount"},
			{strings.Replace(good, `"LockToken":"\"`, `"LockToken":"\"`+secret, 1), "Metadata.LockToken"},
		} {
			answer, err := w.post(t.Context(), h.URL+stack.DefaultFunction, strings.NewReader(tc.payload))
			check(t, err)
			equal(t, "the status for "+tc.field, answer.Status, http.StatusBadRequest)
			h.AwaitLine("invocation refused", tc.field)
		}

		answer, err := w.post(t.Context(), h.URL+"unknown", strings.NewReader(good))
		check(t, err)
		equal(t, "the status for an unknown function", answer.Status, http.StatusNotFound)
		h.AwaitLine("invocation refused", "/unknown")

		equal(t, "the status for a huge payload", w.announce(t, h.URL, 160<<20+1), http.StatusRequestEntityTooLarge)
		h.AwaitLine("invocation refused", "160 MiB")

		equal(t, "lines that quote a payload", h.Lines(secret), nil)
		h.AssertRuns("m")
		h.AssertHolds(stack.Requests, "m")
		answer, err = w.post(t.Context(), h.URL+stack.DefaultFunction, strings.NewReader(good))
		check(t, err)
		equal(t, "the answer to a good payload", answer, success)
	})
}

// announce returns the status for a payload that is promised and never sent, which a
// handler that buffers would wait for.
func (w way) announce(t *testing.T, url string, length int) int {
	t.Helper()
	address := strings.Trim(strings.TrimPrefix(url, "http:"), "/")
	conn, err := w.machine.Dial(t.Context(), "tcp", address)
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(stack.Patience)))
	_, err = fmt.Fprintf(conn, "POST /%s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n", stack.DefaultFunction, address, length)
	check(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}
