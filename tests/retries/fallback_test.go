package retries_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func tooLargeToCopy(t *testing.T, r *rig) {
	m := failing.Message("huge")
	m.Body = bytes.Repeat([]byte("x"), broker.MaxMessageSize-300) // room for its own properties, and not for a copy's
	r.request(large, m)

	r.awaitGivingUp("huge")
	r.AwaitStory("huge", "retry 0s", "retry 30ms", "retry 30ms", "retry 30ms", "dead-lettered MaxAttemptsExceeded")
	r.awaitWhyNoCopy("huge", "too large")
	if dead := r.AwaitDeadLetter(large, "huge"); !bytes.Equal(dead.Body, m.Body) {
		t.Errorf("the dead letter has %d bytes, want the %d that were sent", len(dead.Body), len(m.Body))
	}
}

func missingRetryQueue(_ *testing.T, r *rig) {
	r.recoversAfterAHold(missing, "homeless")
	r.awaitWhyNoCopy("homeless", "404")
}

func fullRetryQueue(_ *testing.T, r *rig) {
	for range 5 {
		r.Send(retryQueue(full), &azservicebus.Message{Body: make([]byte, 210<<10)})
	}
	r.recoversAfterAHold(full, "crowded")
	r.awaitWhyNoCopy("crowded", "maximum entity size")
}

func (r *rig) recoversAfterAHold(function, id string) {
	r.t.Helper()
	r.request(function, failingTimes(2).Message(id))
	r.awaitReply(id, reply.StatusOK)
	r.AwaitStory(id, "retry 0s", "retry 30ms", "completed")
	r.AwaitHolds(function)
	r.AssertHolds(stack.DeadLetters(function))
}

func (r *rig) awaitWhyNoCopy(id, cause string) {
	r.t.Helper()
	if line := r.AwaitLine("copy not sent to the retry queue", "messageId="+id); !strings.Contains(line, cause) {
		r.t.Errorf("the log does not say %q: %s", cause, line)
	}
}
