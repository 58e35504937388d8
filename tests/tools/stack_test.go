package tools_test

import (
	"path/filepath"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/trigger"
)

// A caller whose request fails, and is then resubmitted, with a real handler behind the local host.
func TestWithARunningFunction(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.App{Settings: map[string]string{
		"SBFUNC_REPLY": "true", "SBFUNC_REPLY_ERRORS": "true", "SBFUNC_DEFAULT_REPLY_QUEUE": stack.DefaultReplies,
	}})
	d := &desk{Bus: s.Bus, t: t, dir: s.Dir}
	sbfunc := func(args ...string) *run { return d.command(append(args, "--connection", s.ConnectionString)...) }

	if got := sbfunc("call", "tea", "--timeout", "90s").succeeds(); got != "tea" {
		t.Errorf("the reply is %q", got)
	}
	fail := script.Property + "=" + script.Script{Fail: script.DeadLetter, Reason: "OutOfStock"}.String()
	sbfunc("call", "gin", "--message-id", "1041", "-p", fail, "--timeout", "90s").fails("OutOfStock on attempt 1")
	sbfunc("dlq", "list").succeeds("1041", "OutOfStock", script.FailureText)

	session := *s.AwaitDeadLetter(stack.Requests, "1041").ReplyToSessionID
	sbfunc("dlq", "resubmit", "--id", "1041", "--no-save").succeeds("Resubmitted 1")
	if again := s.ReceiveInSession(stack.Replies, session); *again.CorrelationID != "1041" {
		t.Errorf("the reply to the copy correlates to %q", *again.CorrelationID)
	}
}

func TestADepositIsPaidOnceAndItsCorrectionIsHeard(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ retryQueue, identifyBy string }{
		"back to its queue":     {},
		"through a retry queue": {retryQueue: retries},
		// The deposit has no CorrelationId, and its copies have one.
		"identified by correlation": {identifyBy: trigger.CorrelationID},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bank := stack.App{
				Handler:   "./tests/tools/testdata/bank",
				Functions: []stack.Function{{Name: "deposit", Entity: orders}},
				Entities: []stack.Entity{
					{Path: "ledger", Properties: map[string]any{"RequiresDuplicateDetection": true}},
					{Path: "receipts", Sessions: true},
				},
				Settings: map[string]string{"SBFUNC_MAX_ATTEMPTS": "1", "SBFUNC_IDENTIFY_BY": c.identifyBy},
			}
			if c.retryQueue != "" {
				bank.Functions = append(bank.Functions, stack.Function{Name: "deposit-retry", Entity: c.retryQueue})
				bank.Settings["SBFUNC_DEPOSIT_RETRY_QUEUE"] = c.retryQueue
			}
			s := stack.Start(t, bank)
			d := &desk{Bus: s.Bus, t: t, dir: s.Dir}
			resubmit := func(args ...string) *run { return d.resubmit(append(args, "--no-save")...) }

			s.Send(orders, &azservicebus.Message{MessageID: new("1041"), Body: []byte("100 for Zoe"), ApplicationProperties: map[string]any{"acount": "zoe"}})
			s.AwaitLine("outcome=dead-lettered", "reason=SendFailed")
			resubmit("--all").succeeds("Resubmitted 0", "--reason SendFailed")
			resubmit("--reason", "SendFailed").succeeds("Resubmitted 1")
			s.AwaitLines(2, "outcome=dead-lettered", "reason=SendFailed")
			saved := filepath.Join(t.TempDir(), "saved.jsonl")
			d.delete("--all", "--yes", "--save", saved).succeeds("Deleted 1")
			d.restore(saved, "--reason", "SendFailed").succeeds("Restored 1")
			s.AwaitLines(3, "outcome=dead-lettered", "reason=SendFailed")
			d.wantBodies("ledger", "100 for Zoe")

			resubmit("--reason", "SendFailed", "--transform", "sed 's/acount/account/; s/Zoe/Zoe Adams/'").succeeds("Resubmitted 1")
			s.AwaitLine("outcome=completed")
			d.wantBodies("ledger", "100 for Zoe", "100 for Zoe Adams")
			if paid := s.Lines("deposit paid"); len(paid) != 1 {
				t.Errorf("it was paid %d times", len(paid))
			}
		})
	}
}
