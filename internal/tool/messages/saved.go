package messages

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/compose"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
	"github.com/sbfunc/sbfunc/trigger"
)

const savedVersion = 2

// A savedLine is a dead letter in a file. It is stored data. Version 1 is the JSON form
// of trigger data, and version 2 adds the field "saved", which other readers pass over.
type savedLine struct {
	Body       json.RawMessage `json:"body,omitempty"`
	BodyBase64 json.RawMessage `json:"bodyBase64,omitempty"`
	Properties json.RawMessage `json:"properties,omitempty"`
	Saved      *record         `json:"saved,omitempty"`
}

// A record is what a restore needs beyond the trigger data.
type record struct {
	Version int `json:"version"`
	origin
	// Queue is the dead-letter queue that held it, and Retry says that this was the retry queue's.
	Queue string `json:"queue"`
	Retry bool   `json:"retry,omitempty"`
	// Run tells the runs apart that added to one file.
	Run string `json:"run,omitempty"`
	// AMQP is the message as the broker held it. A data body is left out, since the line has that already.
	AMQP []byte `json:"amqp"`
	// These show whether someone has changed the line. Writing it anew would not: a later release may show a value in another way.
	BodySum       string `json:"bodySum"`
	PropertiesSum string `json:"propertiesSum"`
}

// Saved returns [Message.JSON], and for a dead letter all else that [ReadSaved] needs.
func (m *Message) Saved() ([]byte, error) { return m.savedBy("") }

func (m *Message) savedBy(run string) ([]byte, error) {
	line, err := m.JSON()
	if err != nil || m.State != Dead {
		return line, err
	}
	written, err := parseSavedLine(line)
	if err != nil {
		return nil, err
	}
	r := record{
		Version: savedVersion, origin: m.origin, Queue: m.Entity.String(), Retry: m.inRetryQueue, Run: run,
		BodySum: checksum([]byte(m.Body)), PropertiesSum: written.propertiesSum(),
	}
	wire := toWire(m.stored.RawAMQPMessage)
	wire.Data = nil
	delete(wire.Annotations, lockedUntilKey)
	if r.AMQP, err = marshalInOrder(wire); err != nil {
		return nil, fmt.Errorf("message %s: %w", m.Position, err)
	}
	fields, err := json.Marshal(r)
	return fmt.Appendf(bytes.TrimSuffix(line, []byte("}")), `,"saved":%s}`, terminal.JSON(fields)), err
}

func checksum(text []byte) string {
	const length = 8
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:length])
}

// properties keeps numbers as they are written. It is empty if they are no object.
func (l savedLine) properties() (all map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(l.Properties))
	decoder.UseNumber()
	_ = decoder.Decode(&all)
	return all
}

// propertiesSum is the same after a program such as jq has changed the order, spaces or escapes.
func (l savedLine) propertiesSum() string {
	plain, _ := json.Marshal(l.properties()) // it came from JSON
	return checksum(plain)
}

// errCutShort marks the start of a line, as a kill in the middle of a write leaves it.
var errCutShort = errors.New("it is cut short")

var errDamaged = errors.New(`its field "saved" is damaged: remove that field to restore the rest`)

func parseSavedLine(text []byte) (line savedLine, err error) {
	const start = `{"body":`
	if err = json.Unmarshal(text, &line); err != nil {
		begins := bytes.HasPrefix(text, []byte(start)) || bytes.HasPrefix([]byte(start), text)
		if begins && errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF) {
			return line, errCutShort
		}
	}
	switch {
	case line.Saved != nil && line.Saved.Version > savedVersion:
		return line, fmt.Errorf("it has version %d, and this release reads up to %d: use a newer sbfunc", line.Saved.Version, savedVersion)
	case bytes.HasPrefix(text, []byte("[")):
		return line, errors.New("it is a JSON array, and each message needs a line of its own: convert it with jq -c '.[]'")
	case err != nil && line.Saved != nil:
		return line, errDamaged
	case err != nil:
		return line, fmt.Errorf("it is not a saved message, which is one JSON object on one line: %w", err)
	case line.Body == nil && line.BodyBase64 == nil:
		return line, errors.New(`it is not a saved message, since it has no "body"`)
	}
	return line, nil
}

// letter returns the dead letter of a version 2 line. If the line's trigger data has
// been changed since, that is an edit.
func (l savedLine) letter() (*Message, error) {
	wire, err := legible.Unmarshal(l.Saved.AMQP)
	if err != nil || wire.Properties == nil || l.Saved.Namespace == "" || l.Saved.Entity == "" {
		return nil, errDamaged
	}
	r, body := l.Saved, l.exactBody()
	sameBody, sameProperties := r.BodySum == checksum(body), r.PropertiesSum == l.propertiesSum()
	if sameBody && wire.Value == nil && wire.Sequence == nil {
		wire.Data = [][]byte{body}
	}
	m := newMessage(fromWire(wire), queue{Entity: app.ParseEntity(r.Queue), retry: r.Retry, second: r.Retry, origin: r.origin})
	m.restoredFrom = "restore " + r.Run
	if !sameBody || !sameProperties {
		m.editedLine, err = l.asChangeOf(m, sameProperties)
	}
	return m, err
}

// asChangeOf returns the line in the form of [Resubmission.Change].
func (l savedLine) asChangeOf(m *Message, sameProperties bool) ([]byte, error) {
	today, err := m.JSON()
	if err != nil {
		return nil, err
	}
	if l.Saved = nil; sameProperties {
		unchanged, _ := parseSavedLine(today) // it is as sbfunc writes it
		l.Properties = unchanged.Properties
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // a body that is written as JSON is sent as it stands
	err = encoder.Encode(l)
	return line.Bytes(), err
}

// exactBody is nil for a body that is not as sbfunc writes one.
func (l savedLine) exactBody() (body []byte) {
	var text string
	if l.BodyBase64 != nil {
		_ = json.Unmarshal(l.BodyBase64, &body)
	} else if json.Unmarshal(l.Body, &text) == nil {
		body = []byte(text)
	}
	return body
}

// readVersion1 returns a dead letter as far as trigger data has it, which is enough for its idempotency key.
func readVersion1(text []byte) (*azservicebus.ReceivedMessage, error) {
	m, err := compose.Parse(text)
	if err != nil {
		return nil, err
	}
	line, _ := parseSavedLine(text) // it has parsed
	seen := line.properties()
	if seen[trigger.SequenceNumber] == nil {
		return nil, errors.New("it has no sequence number, so it is no saved dead letter: send it with sbfunc send --jsonl")
	}
	number, err := strconv.ParseInt(strings.TrimSuffix(fmt.Sprint(seen[trigger.SequenceNumber]), ".0"), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("its %s, %.40v, is not a whole number", trigger.SequenceNumber, seen[trigger.SequenceNumber])
	}
	enqueued, err := ParseTime(fmt.Sprint(seen[trigger.EnqueuedTimeUTC]))
	if err != nil {
		return nil, fmt.Errorf("its %s is part of its idempotency key, and %w", trigger.EnqueuedTimeUTC, err)
	}
	wire := &amqp.Message{
		Data:        [][]byte{m.Body},
		Annotations: amqp.Annotations{sequenceNumberKey: number, enqueuedTimeKey: enqueued},
		Properties: &amqp.MessageProperties{
			MessageID: value(m.MessageID), GroupID: m.SessionID, ContentType: m.ContentType, Subject: m.Subject,
			To: m.To, ReplyTo: m.ReplyTo, ReplyToGroupID: m.ReplyToSessionID,
		},
		ApplicationProperties: maps.Clone(m.ApplicationProperties),
	}
	if m.CorrelationID != nil {
		wire.Properties.CorrelationID = *m.CorrelationID
	}
	if m.PartitionKey != nil {
		wire.Annotations[partitionKey] = *m.PartitionKey
	}
	for _, name := range []string{reasonProperty, descriptionProperty} {
		wire.ApplicationProperties[name] = seen[name]
	}
	return fromWire(wire), nil
}
