package amqpserver

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

// A manager is an entity's $management node.
type manager struct {
	conn   *conn
	entity *broker.Entity
}

func (m manager) handle(operation string, request amqp.Message) (int32, any, error) {
	if m.conn.server.broker.Throttled() {
		return 0, nil, broker.ErrBusy
	}
	args, _ := request.Value.(amqp.Map)
	session := m.session(request)
	var from holder = m.entity
	if session != nil {
		from = session
	}
	var body amqp.Map
	var err error
	switch name := strings.TrimPrefix(operation, "com.microsoft:"); name {
	case "peek-message":
		if body, err = m.peek(args, session); err == nil && body == nil {
			return http.StatusNoContent, nil, nil
		}
	case "get-message-sessions":
		if body, err = m.listSessions(args); err == nil && body == nil {
			return http.StatusNoContent, nil, nil
		}
	case "receive-by-sequence-number":
		body, err = receiveDeferred(args, from)
	case "renew-lock":
		body, err = m.renew(args)
	case "update-disposition":
		err = settle(args, from)
	case "schedule-message":
		body, err = m.schedule(args)
	case "cancel-scheduled-message":
		err = m.cancel(args)
	case "renew-session-lock", "get-session-state", "set-session-state":
		body, err = onSession(name, args, session)
	case "add-rule", "remove-rule", "enumerate-rules":
		err = unsupported("rule management: put the rules in emulator.json")
	default:
		err = unsupported(fmt.Sprintf("the management operation %.100q", operation))
	}
	return http.StatusOK, body, err
}

func badArgument(name string) error {
	return fmt.Errorf("%w: the request's %s is missing or has the wrong type", broker.ErrInvalid, name)
}

// listOf returns an argument that is a list or array of T.
func listOf[T any](args amqp.Map, name string) ([]T, error) {
	var list []T
	for _, item := range amqp.Items(args.Get(name)) {
		value, ok := item.(T)
		if !ok {
			return nil, badArgument(name)
		}
		list = append(list, value)
	}
	if list == nil {
		return nil, badArgument(name)
	}
	return list, nil
}

// session returns the session of this entity that the request's link holds, or nil.
func (m manager) session(request amqp.Message) *broker.Session {
	c := m.conn.sessions[amqp.Text(request.ApplicationProperties.Get("associated-link-name"))]
	if c == nil || c.entity != m.entity {
		return nil
	}
	return c.session
}

func (m manager) peek(args amqp.Map, session *broker.Session) (amqp.Map, error) {
	from, hasFrom := amqp.Int(args.Get("from-sequence-number"))
	count, hasCount := amqp.Int(args.Get("message-count"))
	if !hasFrom || !hasCount {
		return nil, badArgument("from-sequence-number or message-count")
	}
	var messages []broker.Message
	var err error
	switch id := amqp.Text(args.Get("session-id")); {
	case id != "":
		messages, err = m.entity.PeekSession(id, from, int(count))
	case session != nil:
		messages, err = m.entity.PeekSession(session.ID(), from, int(count))
	default:
		messages, err = m.entity.Peek(from, int(count))
	}
	if len(messages) == 0 {
		return nil, err
	}
	return messageList(messages), nil
}

func messageList(messages []broker.Message) amqp.Map {
	list := make([]any, len(messages))
	for i, m := range messages {
		item := amqp.Map{{Key: "message", Value: encodeMessage(m)}}
		if m.LockToken != uuid.Nil {
			item = append(item, amqp.Entry{Key: "lock-token", Value: m.LockToken})
		}
		list[i] = item
	}
	return amqp.Map{{Key: "messages", Value: list}}
}

func receiveDeferred(args amqp.Map, from holder) (amqp.Map, error) {
	numbers, err := listOf[int64](args, "sequence-numbers")
	if err != nil {
		return nil, err
	}
	mode := broker.PeekLock
	if settleMode, ok := amqp.Int(args.Get("receiver-settle-mode")); ok && settleMode == 0 {
		mode = broker.ReceiveAndDelete
	}
	messages, err := from.TakeDeferred(mode, numbers...)
	return messageList(messages), err
}

func (m manager) listSessions(args amqp.Map) (amqp.Map, error) {
	after, hasTime := args.Get("last-updated-time").(time.Time)
	skip, hasSkip := amqp.Int(args.Get("skip"))
	top, hasTop := amqp.Int(args.Get("top"))
	if !hasTime || !hasSkip || !hasTop {
		return nil, badArgument("last-updated-time, skip or top")
	}
	if after.Year() >= 9999 { // .NET's last date asks for every session
		after = time.Time{}
	}
	ids, err := m.entity.ListSessions(after, int(skip), int(top))
	if len(ids) == 0 {
		return nil, err
	}
	return amqp.Map{{Key: "skip", Value: int32(int(skip) + len(ids))}, {Key: "sessions-ids", Value: arrayOf(ids)}}, nil
}

func arrayOf[T any](items []T) amqp.Array {
	array := make(amqp.Array, len(items))
	for i, item := range items {
		array[i] = item
	}
	return array
}

func (m manager) renew(args amqp.Map) (amqp.Map, error) {
	tokens, err := listOf[uuid.UUID](args, "lock-tokens")
	if err != nil {
		return nil, err
	}
	expirations := make(amqp.Array, len(tokens))
	for i, token := range tokens {
		if expirations[i], err = m.entity.Renew(token); err != nil {
			return nil, err
		}
	}
	return amqp.Map{{Key: "expirations", Value: expirations}}, nil
}

func settle(args amqp.Map, from holder) error {
	tokens, err := listOf[uuid.UUID](args, "lock-tokens")
	if err != nil {
		return err
	}
	changes, _ := args.Get("properties-to-modify").(amqp.Map)
	var outcome broker.Outcome
	switch amqp.Text(args.Get("disposition-status")) {
	case "completed":
		outcome = broker.Complete
	case "abandoned":
		outcome = broker.Abandon
	case "suspended":
		outcome = broker.DeadLetter
		changes = append(changes,
			amqp.Entry{Key: broker.DeadLetterReason, Value: args.Get("deadletter-reason")},
			amqp.Entry{Key: broker.DeadLetterDescription, Value: args.Get("deadletter-description")})
	case "defered": // Azure's spelling
		outcome = broker.Defer
	default:
		return badArgument("disposition-status")
	}
	properties, err := decodeChanges(changes)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		if err := from.Settle(token, outcome, properties); err != nil {
			return err
		}
	}
	return nil
}

func (m manager) schedule(args amqp.Map) (amqp.Map, error) {
	wrappers, err := listOf[amqp.Map](args, "messages")
	if err != nil {
		return nil, err
	}
	encoded := make([][]byte, len(wrappers))
	for i, wrapper := range wrappers {
		var ok bool
		if encoded[i], ok = wrapper.Get("message").([]byte); !ok {
			return nil, badArgument("message")
		}
	}
	numbers, err := send(m.entity, encoded)
	return amqp.Map{{Key: "sequence-numbers", Value: arrayOf(numbers)}}, err
}

func (m manager) cancel(args amqp.Map) error {
	numbers, err := listOf[int64](args, "sequence-numbers")
	if err != nil {
		return err
	}
	return m.entity.CancelScheduled(numbers...)
}

func onSession(operation string, args amqp.Map, session *broker.Session) (amqp.Map, error) {
	if id := amqp.Text(args.Get("session-id")); session == nil || session.ID() != id {
		return nil, fmt.Errorf("%w: the request's link does not hold session %q", broker.ErrSessionLockLost, id)
	}
	switch operation {
	case "renew-session-lock":
		lockedUntil, err := session.Renew()
		return amqp.Map{{Key: "expiration", Value: lockedUntil}}, err
	case "get-session-state":
		state, err := session.State()
		if state == nil {
			return amqp.Map{{Key: "session-state"}}, err
		}
		return amqp.Map{{Key: "session-state", Value: state}}, err
	}
	state, ok := args.Get("session-state").([]byte)
	if !ok && args.Get("session-state") != nil {
		return nil, badArgument("session-state")
	}
	if len(state) == 0 { // the Go SDK writes nil as an empty value
		state = nil
	}
	return nil, session.SetState(state)
}
