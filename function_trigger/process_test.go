package functiontrigger_test

import (
	"testing"

	functiontrigger "github.com/sbfunc/sbfunc/function_trigger"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/trigger"
)

// settings are those of local.settings.sample.json.
var settings = handlertest.Settings{RetryOnError: true, Reply: true, ReplyErrors: true}

func TestQuote(t *testing.T) {
	order := &trigger.Data{Body: `{"orderId": "1041", "sku": "tea", "quantity": 2}`}

	result := handlertest.Run(t.Context(), functiontrigger.Process, order, settings)

	if want := `{"orderId":"1041","totalCents":900}`; len(result.Replies) != 1 || result.Replies[0].Body != want {
		t.Errorf("got replies %+v, want one of %s", result.Replies, want)
	}
}

func TestFailures(t *testing.T) {
	for _, test := range []struct {
		body, reason string
		attempts     int
	}{
		{`two teas, please`, "InvalidBody", 1},
		{`{"sku": "cake", "quantity": 1}`, "UnknownSKU", 1},
		{`{"sku": "tea"}`, "InvalidQuantity", 1},
		{`{"sku": "saffron", "quantity": 1}`, "MaxAttemptsExceeded", 5},
	} {
		result := handlertest.Run(t.Context(), functiontrigger.Process, &trigger.Data{Body: test.body}, settings)

		if result.DeadLetter == nil || result.DeadLetter.Reason != test.reason || len(result.Attempts) != test.attempts {
			t.Errorf("%s: got %+v after %d attempts, want %s after %d", test.body, result.DeadLetter, len(result.Attempts), test.reason, test.attempts)
		}
	}
}

// To keep a fault fixed, add its message: sbfunc dlq list --json >> testdata/dead-letters.jsonl
func TestPastDeadLettersNowSucceed(t *testing.T) {
	messages, err := handlertest.Load("testdata/dead-letters.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for _, message := range messages {
		if result := handlertest.Run(t.Context(), functiontrigger.Process, message, settings); result.DeadLetter != nil {
			t.Errorf("%s: dead-lettered again: %+v", message.MessageID(), result.DeadLetter)
		}
	}
}
