package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

// openCopy puts the original in place of the copy that arrived.
func (d *delivery) openCopy() {
	retry, err := message.ReadRetry(d.Message)
	if err != nil {
		d.notACopy = err
		return
	}
	d.retry, d.Message = &retry, retry.Original(d.Message)
}

// reschedule reports whether the broker has accepted a copy that runs after the decision's wait.
func (a *attempt) reschedule(ctx context.Context, d Decision, err error) bool {
	var due time.Time
	if d.Wait > 0 {
		due = a.group.align(a.clock.Now().Add(d.Wait + a.jitter(d.Wait)))
	}
	failures := a.failures()
	if d.Spends {
		failures++
	}
	retry := a.nextCopy(failures, due, a.describe(err))
	if !a.sendCopy(ctx, retry) {
		return false
	}
	a.due = retry.Due
	return true
}

// jitter returns up to a tenth of wait, so that an outage's messages do not all return
// at one moment. It never lets the message expire.
func (d *delivery) jitter(wait time.Duration) time.Duration {
	most := wait / 10
	if left := d.timeLeft(); left != 0 {
		most = min(most, (left-wait)/2)
	}
	return time.Duration(d.group.jitter * float64(max(most, 0)))
}

// spread parts messages that keep ending together with no record, where no child can tell which of them crashes.
func (d *delivery) spread() time.Duration {
	if d.Quarantine != nil || !d.isSuspect() {
		return 0
	}
	most := 30 * time.Second
	if left := d.timeLeft(); left != 0 {
		most = min(most, left/2)
	}
	return rand.N(most + 1)
}

// handOver is reschedule for a final failure, which the retry function then dead-letters.
func (a *attempt) handOver(ctx context.Context) bool {
	retry := a.nextCopy(a.verdict.attempt, time.Time{}, "")
	retry.Verdict = &a.verdict.Verdict
	return a.sendCopy(ctx, retry)
}

func (d *delivery) nextCopy(failures int, due time.Time, lastError string) message.Retry {
	id := d.names().identity
	retry := message.NewRetry(d.Message, id.Key)
	if d.retry != nil {
		retry = *d.retry
	}
	retry.Revision, retry.Skip, retry.History = id.Revision, id.Skip, d.record.History
	retry.Uncounted, retry.Lost = max(d.Message.DeliveryCount-int64(failures), 0), d.lost()
	return retry.Next(int64(failures), due, lastError)
}

// sendCopy logs why it returns false.
func (a *attempt) sendCopy(ctx context.Context, retry message.Retry) bool {
	copied := retry.Copy(a.withTypes(ctx))
	err := copied.Check()
	if len(a.Message.Overwritten) > 0 {
		err = errors.New("it would lack the properties that fields of the body overwrote: " + binaryFix)
	}
	if err == nil {
		ctx, cancel := a.budget.context(ctx, settling)
		defer cancel()
		_, err = a.send(ctx, asCopy, a.Function.RetryQueue, copied)
	}
	if err != nil {
		a.logLine(ctx, slog.LevelError, "copy not sent to the retry queue, so the message stays where it is",
			slog.String("retryQueue", a.Function.RetryQueue), slog.Any("error", err))
	}
	return err == nil
}

// withTypes returns the message with its properties' AMQP types, which the host does
// not pass on. If the broker does not tell them, what the host sent has to do.
func (a *attempt) withTypes(ctx context.Context) *message.Message {
	if a.way.Peek == nil || !a.Message.MayHaveLostTypes() {
		return a.Message
	}
	ctx, cancel := a.budget.context(ctx, peeking)
	defer cancel()
	stored, err := a.way.Peek(ctx, a.arrived.SequenceNumber)
	if err != nil || stored.MessageID != a.arrived.MessageID {
		a.logLine(ctx, slog.LevelWarn, "the message was not read from the broker, so its copy has the properties as the host passed them on", a.appendError(nil, err)...)
		return a.Message
	}
	m := *a.Message
	m.Typed = stored.Typed
	return &m
}

// checkExpiry keeps a copy from running once its original has expired.
func (a *attempt) checkExpiry() error {
	if a.retry == nil || a.timeLeft() >= 0 {
		return nil
	}
	a.number-- // this is no attempt
	reason := Facts{Succeeded: a.record.Succeeded}.truthful(ending{}, message.Expired)
	return DeadLetter(reason, fmt.Errorf("%s%w", message.NotRun, a.explainExpiry(errors.New(a.retry.LastError))))
}

// explainExpiry puts the expiry before the failure that made the message wait.
func (d *delivery) explainExpiry(err error) error {
	return fmt.Errorf("its time to live ends at %s, before its next attempt; the last failure was: %w", d.Message.ExpiresAt.Format(time.RFC3339), err)
}
