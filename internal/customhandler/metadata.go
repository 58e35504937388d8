package customhandler

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/jsonvalue"
	"github.com/sbfunc/sbfunc/internal/message"
)

// field is one key of the host's metadata. Some values also come under a twin key,
// which saves them when the body overwrites one of the two.
type field struct {
	key, twin string
	want      string
	read      func(*jx.Decoder, *message.Message, nesting) error
}

// nesting is how the host writes a string or a number.
type nesting bool

const (
	inString nesting = true  // as JSON inside a string, for a single message
	inArray  nesting = false // as it is, in one of a batch's arrays
)

var fields = [...]field{
	text("MessageId", "", func(m *message.Message) *string { return &m.MessageID }),
	text("CorrelationId", "", func(m *message.Message) *string { return &m.CorrelationID }),
	text("SessionId", "", func(m *message.Message) *string { return &m.SessionID }),
	text("ReplyTo", "", func(m *message.Message) *string { return &m.ReplyTo }),
	text("ReplyToSessionId", "", func(m *message.Message) *string { return &m.ReplyToSessionID }),
	text("Label", "Subject", func(m *message.Message) *string { return &m.Label }),
	text("ContentType", "", func(m *message.Message) *string { return &m.ContentType }),
	text("To", "", func(m *message.Message) *string { return &m.To }),
	text("PartitionKey", "", func(m *message.Message) *string { return &m.PartitionKey }),
	text("DeadLetterSource", "", func(m *message.Message) *string { return &m.DeadLetterSource }),
	integer("DeliveryCount", func(m *message.Message) *int64 { return &m.DeliveryCount }),
	integer("SequenceNumber", func(m *message.Message) *int64 { return &m.SequenceNumber }),
	date("EnqueuedTimeUtc", "EnqueuedTime", func(m *message.Message) *time.Time { return &m.EnqueuedTime }),
	date("ExpiresAtUtc", "ExpiresAt", func(m *message.Message) *time.Time { return &m.ExpiresAt }),
	{"LockToken", "", "a UUID in a JSON string inside a string", readLockToken},
	{"ApplicationProperties", "UserProperties", "a JSON object", readProperties},
	{"MessageSession", "SessionActions", "a JSON object", readSession},
}

// keys has the index in fields of each key and twin.
var keys = func() map[string]int {
	all := map[string]int{}
	for i, f := range &fields {
		all[f.key] = i
		if f.twin != "" {
			all[f.twin] = i
		}
	}
	return all
}()

// readMetadata fills m, except from the keys that the body overwrote. It matches
// keys exactly: one in another letter case came from the body.
func readMetadata(d *jx.Decoder, m *message.Message, overwritten map[string]bool) error {
	var filled [len(fields)]bool
	hasClient := false
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		i, known := keys[string(key)]
		if !known || filled[i] || overwritten[string(key)] || d.Next() == jx.Null {
			hasClient = hasClient || string(key) == "Client"
			return d.Skip()
		}
		filled[i] = true
		if fields[i].read(d, m, inString) != nil {
			return &fieldError{"Metadata." + string(key), fields[i].want}
		}
		return nil
	})
	for i, f := range &fields {
		if !filled[i] && overwritten[f.key] {
			m.Overwritten = append(m.Overwritten, f.key)
		}
	}
	m.Manual = !hasClient && m.LockToken == uuid.Nil
	return blame("Metadata", "a JSON object", err)
}

func text(key, twin string, target func(*message.Message) *string) field {
	return field{key, twin, "a JSON string inside a string", func(d *jx.Decoder, m *message.Message, n nesting) (err error) {
		*target(m), err = readText(d, n)
		return err
	}}
}

func readText(d *jx.Decoder, n nesting) (string, error) {
	if n == inArray {
		return d.Str()
	}
	inner, err := d.StrAppend(make([]byte, 0, 64))
	if err != nil {
		return "", err
	}
	return decodeString(inner)
}

func integer(key string, target func(*message.Message) *int64) field {
	return field{key, "", "an integer in a string", func(d *jx.Decoder, m *message.Message, n nesting) error {
		value, err := readInteger(d, n)
		*target(m) = max(value, 0) // a manual run's may be -1
		return err
	}}
}

func readInteger(d *jx.Decoder, n nesting) (int64, error) {
	if n == inArray {
		return d.Int64()
	}
	digits, err := d.StrBytes()
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(digits), 10, 64)
}

func date(key, twin string, target func(*message.Message) *time.Time) field {
	return field{key, twin, "a JSON value", func(d *jx.Decoder, m *message.Message, n nesting) error {
		t, err := readTime(d, m, key)
		if n == inArray {
			t = t.Truncate(time.Second) // as a single message has it
		}
		*target(m) = t
		return err
	}}
}

// readTime returns the zero time for .NET's "never" and "not set", years 9999 and 1.
// No outcome needs a date, so one that does not parse is only noted in m.
func readTime(d *jx.Decoder, m *message.Message, key string) (time.Time, error) {
	raw, err := d.Raw()
	if err != nil || raw.Type() == jx.Null {
		return time.Time{}, err
	}
	t, err := parseTime(string(bytes.Trim(raw, `"`)))
	if err != nil {
		m.BadDates = append(m.BadDates, key)
	}
	return t, nil
}

func parseTime(text string) (time.Time, error) {
	const seconds = len("2006-01-02T15:04:05")
	if !strings.ContainsAny(text[min(len(text), seconds):], "Z+-") {
		text += "Z" // the host leaves the zone out of a date in UTC
	}
	t, err := time.Parse(time.RFC3339, text)
	if t = t.UTC(); err != nil || t.Year() <= 1 || t.Year() >= 9999 {
		return time.Time{}, err
	}
	return t, nil
}

func readLockToken(d *jx.Decoder, m *message.Message, n nesting) error {
	token, err := readText(d, n)
	if err == nil {
		m.LockToken, err = uuid.Parse(token)
	}
	return err
}

func readProperties(d *jx.Decoder, m *message.Message, _ nesting) error {
	return d.Obj(func(d *jx.Decoder, name string) (err error) {
		if m.Properties == nil {
			m.Properties = map[string]any{}
		}
		m.Properties[name], err = jsonvalue.Read(d)
		return err
	})
}

func readSession(d *jx.Decoder, m *message.Message, _ nesting) error {
	return d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		if string(key) != "SessionLockedUntil" {
			return d.Skip()
		}
		m.SessionLockedUntil, err = readTime(d, m, "SessionLockedUntil")
		return err
	})
}
