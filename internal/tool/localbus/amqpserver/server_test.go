package amqpserver

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	peer "github.com/Azure/go-amqp"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

var hello = amqp.Message{Data: [][]byte{[]byte("hello")}}.Append(nil)

func TestSASLMechanisms(t *testing.T) {
	first := start(t)
	for mechanism, code := range map[amqp.Symbol]uint8{"ANONYMOUS": 0, "PLAIN": 0, "EXTERNAL": 0, "MSSBCBS": 0, "GSSAPI": 1} {
		c := first.dial()
		c.equal(c.greet(amqp.ProtocolSASL), amqp.ProtocolSASL)
		c.equal(slices.Contains(amqp.Items(next[*amqp.SASLMechanisms](c).Mechanisms), any(mechanism)), code == 0)
		c.writeFrame(amqp.Frame{SASL: true, Body: &amqp.SASLInit{Mechanism: mechanism}})
		c.equal(next[*amqp.SASLOutcome](c).Code, code)
		if code == 0 {
			c.begin()
		}
	}
}

func TestTokenRequest(t *testing.T) {
	c := start(t).begin()
	c.equal(c.node("$cbs")("put-token", "token").ApplicationProperties.Get("status-code"), int32(202))
}

func TestAddressForms(t *testing.T) {
	c := start(t).begin()
	for i, address := range []string{"Q", "/q", "amqp://localhost:5672/q", "amqps://localhost/q/"} {
		c.attachSender(uint32(i), address)
		c.equal(c.send(uint32(i), hello), (*amqp.Error)(nil))
	}
	response := c.node("amqps://localhost/q/$management")("com.microsoft:peek-message",
		amqp.Map{{Key: amqp.Symbol("from-sequence-number"), Value: int64(0)}, {Key: "message-count", Value: uint32(9)}})
	body, _ := response.Value.(amqp.Map)
	c.equal(len(amqp.Items(body.Get("messages"))), 4)
}

func TestManagementRefusals(t *testing.T) {
	c := start(t).begin()
	request := c.node("sessions/$management")
	token := amqp.Entry{Key: "lock-tokens", Value: amqp.Array{uuid.New()}}
	for _, test := range []struct {
		operation string
		body      amqp.Map
		status    int32
		text      string
	}{
		{"add-rule", nil, 501, "rule management"},
		{"get-message-sessions", nil, 400, "last-updated-time"},
		{"batch-delete-messages", nil, 501, "batch-delete-messages"},
		{"renew-lock", nil, 400, "lock-tokens"},
		{"renew-lock", amqp.Map{token}, 410, "holds a session"},
		{"update-disposition", amqp.Map{token, {Key: "disposition-status", Value: "completed"}}, 410, "holds a session"},
		{"get-session-state", amqp.Map{{Key: "session-id", Value: "s"}}, 410, "does not hold session"},
	} {
		p := request("com.microsoft:"+test.operation, test.body).ApplicationProperties
		if p.Get("statusCode") != test.status || !strings.Contains(amqp.Text(p.Get("statusDescription")), test.text) {
			t.Errorf("%s: got %v, want %d with %q", test.operation, p, test.status, test.text)
		}
	}
}

func TestTransactionsAreRefusedByName(t *testing.T) {
	c := start(t).begin()
	c.write(&amqp.Attach{Target: &amqp.Coordinator{}})
	c.equal(next[*amqp.Attach](c).Target, nil)
	c.equal(next[*amqp.Detach](c).Error.Description, "the local bus does not implement transactions")
}

func TestBadMessageLeavesTheLinkUsable(t *testing.T) {
	c := start(t).begin()
	c.attachSender(0, "q")
	c.equal(c.send(0, slices.Repeat([][]byte{make([]byte, 60_000)}, 5)...).Condition, amqp.Symbol("amqp:link:message-size-exceeded"))
	c.equal(c.send(0, hello[:len(hello)-1]).Condition, amqp.Symbol("amqp:decode-error"))
	c.writeFrame(amqp.Frame{Body: &amqp.Transfer{DeliveryID: new(uint32(2)), Aborted: true}, Payload: hello})
	c.equal(c.send(0, hello[:3], hello[3:]), (*amqp.Error)(nil))
	c.equal(c.q.Describe().Active, 1)
}

func TestProtocolErrorsCloseWithAReason(t *testing.T) {
	first := start(t)
	for _, test := range []struct {
		frame     []byte
		condition amqp.Symbol
	}{
		{[]byte{0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0}, "amqp:decode-error"},
		{amqp.Frame{Body: &amqp.Transfer{Handle: 5}}.Append(nil), "amqp:not-allowed"},
		{amqp.Frame{Channel: 5, Body: &amqp.Flow{}}.Append(nil), "amqp:not-allowed"},
		{amqp.Frame{Body: &amqp.Begin{}}.Append(nil), "amqp:not-allowed"},
	} {
		c := first.dial().begin()
		_, err := c.socket.Write(test.frame)
		c.ok(err)
		c.equal(next[*amqp.Close](c).Error.Condition, test.condition)
	}
	first.equal(first.greet("GET / HT"), amqp.ProtocolSASL)
	_, err := amqp.ReadFrame(first.socket)
	first.equal(errors.Is(err, io.EOF), true)
}

func TestEndOfWhatNeverBeganIsIgnored(t *testing.T) {
	c := start(t).begin()
	c.writeFrame(amqp.Frame{Channel: 5, Body: &amqp.End{}})
	c.writeFrame(amqp.Frame{Channel: 5, Body: &amqp.Detach{Closed: true}})
	c.write(&amqp.Detach{Handle: 5, Closed: true})
	c.attachSender(0, "q")
	c.equal(c.send(0, hello), (*amqp.Error)(nil))
}

func TestSectionsArriveByteForByte(t *testing.T) {
	c := start(t).begin()
	bare, err := (&peer.Message{
		Properties:            &peer.MessageProperties{MessageID: uint64(7), ContentEncoding: new("gzip")},
		ApplicationProperties: map[string]any{"a": int32(1), "b": math.NaN(), "c": "", "d": peer.Symbol("s")},
		Value:                 "text",
		Footer:                peer.Annotations{"hash": []byte{1}},
	}).MarshalBinary()
	c.ok(err)
	c.attachSender(0, "q")
	c.send(0, bare)
	c.attachReceiver(1, amqp.Source{Address: "q"})
	c.grant(1, 1, false)
	if _, payload := nextWithPayload[*amqp.Transfer](c); !bytes.HasSuffix(payload, bare) {
		t.Errorf("got %x, want it to end in %x", payload, bare)
	}
}

func TestPlainValuesSurviveAMQP(t *testing.T) {
	c := start(t).begin()
	sent := broker.Message{
		Body: []byte("body"), ContentType: "text/plain", MessageID: "id", CorrelationID: "c", SessionID: "s", Label: "l",
		ReplyTo: "r", ReplyToSessionID: "rs", To: "t", PartitionKey: "s", TimeToLive: time.Hour, ScheduledEnqueueTime: time.UnixMilli(5),
		Properties: map[string]any{"s": "text", "i": int64(1), "f": 1.5, "b": true, "t": time.UnixMilli(9), "d": time.Second, "u": uuid.New()},
	}
	c.enqueue(c.q, sent)
	c.attachReceiver(0, amqp.Source{Address: "q"})
	c.grant(0, 1, false)
	_, payload := nextWithPayload[*amqp.Transfer](c)
	got, err := decodeMessage(payload)
	c.ok(err)
	got.Encoded = nil
	c.equal(got, sent)
}

func TestDrainAndRangesOfDeliveries(t *testing.T) {
	c := start(t).begin()
	c.enqueue(c.q, broker.Message{}, broker.Message{})
	c.attachReceiver(0, amqp.Source{Address: "q"})
	c.grant(0, 5, true)
	c.receive()
	c.receive()
	f := next[*amqp.Flow](c)
	c.equal([]any{*f.DeliveryCount, *f.LinkCredit, f.Drain}, []any{uint32(5), uint32(0), true})

	c.write(&amqp.Disposition{IsReceiver: true, Last: new(uint32(math.MaxUint32)), State: &amqp.Accepted{}})
	for id := range uint32(2) {
		c.equal(next[*amqp.Disposition](c), &amqp.Disposition{First: id, Settled: true, State: &amqp.Accepted{}})
	}
	c.equal(c.q.Describe().Active, 0)
}

func TestSmallFramesAndWindow(t *testing.T) {
	c := start(t).open(amqp.Open{MaxFrameSize: new(uint32(512))}, 0)
	body := bytes.Repeat([]byte("0123456789"), 300)
	c.enqueue(c.q, broker.Message{Body: body})
	c.attachReceiver(0, amqp.Source{Address: "q"})
	c.write(&amqp.Flow{Handle: new(uint32(0)), LinkCredit: new(uint32(1))})
	var whole []byte
	for frames, more := uint32(0), true; more; frames++ {
		// The echo follows exactly one transfer, so the server kept to the window.
		c.write(&amqp.Flow{NextIncomingID: &frames, IncomingWindow: 1})
		c.write(&amqp.Flow{NextIncomingID: &frames, IncomingWindow: 1, Echo: true})
		transfer, part := nextWithPayload[*amqp.Transfer](c)
		next[*amqp.Flow](c)
		c.equal(len(amqp.Frame{Body: transfer, Payload: part}.Append(nil)) <= 512, true)
		whole, more = append(whole, part...), transfer.More
	}
	c.equal(bytes.HasSuffix(whole, body), true)
}

func TestHeartbeat(t *testing.T) {
	c := start(t).open(amqp.Open{IdleTimeout: 200}, window)
	f, err := amqp.ReadFrame(c.socket)
	c.ok(err)
	c.equal(f, amqp.Frame{})
}

func TestStalledClientHoldsNobodyUp(t *testing.T) {
	stalled := start(t).begin()
	body := make([]byte, 250_000)
	for range 200 { // far more than a socket buffers
		stalled.enqueue(stalled.q, broker.Message{Body: body})
	}
	stalled.attachReceiver(0, amqp.Source{Address: "q"})
	stalled.grant(0, 1000, false)
	next[*amqp.Transfer](stalled)

	c := stalled.dial().begin()
	c.attachSender(0, "q")
	c.equal(c.send(0, hello), (*amqp.Error)(nil))
	c.attachReceiver(1, amqp.Source{Address: "q"})
	c.grant(1, 1, false)
	next[*amqp.Transfer](c)
}

func TestDeadClientTakesNoMoreMessages(t *testing.T) {
	c := start(t).begin()
	body := make([]byte, 250_000)
	for range 200 {
		c.enqueue(c.q, broker.Message{Body: body})
	}
	c.write(&amqp.Attach{IsReceiver: true, SenderSettleMode: new(amqp.SenderSettled), Source: &amqp.Source{Address: "q"}})
	next[*amqp.Attach](c)
	c.grant(0, 1000, false)
	next[*amqp.Transfer](c)
	c.ok(c.server.Close())
	last, err := c.q.Peek(200, 1)
	c.ok(err)
	c.equal(len(last), 1)
}

func TestDroppedConnectionFreesItsSessionAndSpendsADelivery(t *testing.T) {
	dropped := start(t).begin()
	dropped.enqueue(dropped.sessions, broker.Message{SessionID: "s"})
	dropped.equal(dropped.attachReceiver(0, sessionSource(nil)).Source.Filter.Get(sessionFilter), "s")
	dropped.grant(0, 1, false)
	dropped.receive()
	dropped.ok(dropped.socket.Close())

	c := dropped.dial().begin()
	c.attachReceiver(0, sessionSource(nil))
	c.grant(0, 1, false)
	c.equal(c.receive().Header.DeliveryCount, uint32(1))
}

func TestExpiredSessionDetachesItsLink(t *testing.T) {
	c := start(t).begin()
	c.attachReceiver(0, sessionSource("s"))
	c.sessions.ExpireLocks()
	c.equal(next[*amqp.Detach](c).Error.Condition, amqp.Symbol("com.microsoft:session-lock-lost"))
	c.grant(0, 1, false) // it crossed the detach
	c.write(&amqp.Detach{Closed: true})
	c.equal(c.attachReceiver(0, sessionSource("s")).Source.Filter.Get(sessionFilter), "s")
}

func TestAbandonedWaitTakesNoSession(t *testing.T) {
	c := start(t).begin()
	c.write(&amqp.Attach{IsReceiver: true, Source: new(sessionSource(nil))})
	c.grant(0, 1, false)
	c.write(&amqp.Detach{Closed: true})
	next[*amqp.Attach](c)
	next[*amqp.Detach](c)
	c.enqueue(c.sessions, broker.Message{SessionID: "s"})
	c.attachReceiver(0, sessionSource(nil))
	c.grant(0, 1, false)
	c.equal(c.receive().Header.DeliveryCount, uint32(0))
}
