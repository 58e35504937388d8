package broker

import (
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// CanSend returns the reason why nothing can be sent to the entity, or nil.
func (e *Entity) CanSend() error {
	if e.kind != KindQueue && e.kind != KindTopic {
		return e.notAllowed("cannot be sent to: send to a queue or topic")
	}
	return nil
}

// Send takes all of the messages or none, and returns their sequence numbers.
// A duplicate counts as taken.
func (e *Entity) Send(messages ...Message) ([]int64, error) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	if err := e.checkSend(messages); err != nil {
		return nil, err
	}
	e.broker.meter.spend(len(messages))
	numbers := make([]int64, len(messages))
	for i, m := range messages {
		m.Receipt = Receipt{}
		if m.MessageID == "" {
			m.MessageID = strings.ReplaceAll(uuid.NewString(), "-", "")
		}
		if arriving := e.broker.director.Arriving; arriving != nil {
			m = arriving(m, e.broker.clock.now())
		}
		numbers[i] = e.accept(m)
	}
	return numbers, nil
}

func (e *Entity) checkSend(messages []Message) error {
	if e.broker.Throttled() {
		return ErrBusy
	}
	if err := e.broker.meter.admit(); err != nil {
		return err
	}
	if e.retired {
		return notFound(e.path)
	}
	if err := e.CanSend(); err != nil {
		return err
	}
	size := 0
	for i, m := range messages {
		err := m.validate()
		if err == nil && e.settings.RequiresSession && !m.HasSession() {
			err = e.notAllowed("requires sessions: set the message's SessionId")
		}
		if err != nil && len(messages) > 1 {
			return fmt.Errorf("message %d of the batch: %w", i+1, err)
		} else if err != nil {
			return err
		}
		size += m.size()
	}
	if size > MaxMessageSize {
		return fmt.Errorf("%w: %d bytes were sent, and the limit on a message or batch is %d", ErrTooLarge, size, MaxMessageSize)
	}
	if err := e.checkOnePartition(messages); err != nil {
		return err
	}
	return e.hasRoom()
}

// accept takes a valid message from a sender, a topic or a forward.
func (e *Entity) accept(m Message) (sequenceNumber int64) {
	e.number(&m)
	m.limitTimeToLive(e.settings.DefaultMessageTimeToLive)
	switch {
	case e.isDuplicate(&m):
		e.emit(DuplicateDropped, m)
	case m.ScheduledEnqueueTime.After(m.EnqueuedTime):
		e.schedule(m)
	default:
		e.route(m)
	}
	return m.SequenceNumber
}

func (e *Entity) number(m *Message) {
	m.Receipt = Receipt{
		SequenceNumber: e.nextSequenceNumber(m), EnqueuedTime: e.broker.clock.now(), DeliveryCount: 1,
		Amended: m.Amended, DeadLetterSource: m.DeadLetterSource,
	}
}

func (e *Entity) route(m Message) {
	switch {
	case e.kind == KindTopic:
		e.publish(m)
	case e.settings.ForwardTo != "":
		e.forward(m)
	default:
		e.store(m)
	}
}

func (e *Entity) schedule(m Message) {
	m.Scheduled = true
	n := e.keep(m)
	n.alarm = e.broker.clock.at(m.ScheduledEnqueueTime, func() {
		e.remove(n)
		due := n.Message
		e.number(&due) // as on Azure, it joins the back of the queue under a new number
		e.route(due)
	})
}

// CancelScheduled removes all of the scheduled messages or none.
func (e *Entity) CancelScheduled(sequenceNumbers ...int64) error {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	entries := make([]*entry, len(sequenceNumbers))
	for i, number := range sequenceNumbers {
		n, ok := e.messages.Get(number)
		if !ok || !n.Scheduled {
			return fmt.Errorf("%w: %q has no scheduled message with sequence number %d", ErrMessageNotFound, e.Path(), number)
		}
		entries[i] = n
	}
	for _, n := range entries {
		e.remove(n)
	}
	return nil
}
