package external

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/format/spelling"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

// effectsType marks a response that is a reply and messages to send, and not the reply itself.
const effectsType = "application/vnd.sbfunc.effects+json"

// The names that a line may have. Stored effects pass over any other, but here
// one is a slip that would silently lose a message, a label or a session.
var (
	effectsFields = []string{"reply", "send"}
	lineFields    = []string{"entity", "body", "bodyBase64", "properties", "types", "saved"}
	builtIns      = []string{
		trigger.MessageID, trigger.CorrelationID, trigger.SessionID, trigger.ReplyTo, trigger.ReplyToSessionID, trigger.Label,
		trigger.ContentType, trigger.To, trigger.PartitionKey, trigger.TimeToLive, "BrokerProperties.ScheduledEnqueueTimeUtc",
		// A program may pass on the properties that it was given, and these are then left out.
		trigger.DeliveryCount, trigger.SequenceNumber, trigger.EnqueuedTimeUTC, trigger.ExpiresAtUTC,
		trigger.LockedUntilUTC, trigger.LockToken, trigger.DeadLetterSource, content.DecodedKey,
	}
)

func isEffects(contentType string) bool {
	name, _, _ := mime.ParseMediaType(contentType)
	return name == effectsType
}

// applyEffects sends the messages of an endpoint's response, and returns its reply.
func applyEffects(ctx context.Context, response []byte) (any, error) {
	text := []byte(content.Of(string(response), nil).Text())
	var effects struct {
		Reply *json.RawMessage
		Send  []json.RawMessage
	}
	if _, err := readFields(text, effectsFields); err != nil {
		return nil, err
	}
	if json.Unmarshal(text, &effects) != nil {
		return nil, errors.New(`"send" must be an array`)
	}
	for i, line := range effects.Send {
		if err := sendLine(ctx, line); err != nil {
			return nil, fmt.Errorf(`message %d of "send": %w`, i+1, err)
		}
	}
	if effects.Reply == nil {
		return nil, nil
	}
	line, err := parseLine(*effects.Reply)
	if err != nil {
		return nil, fmt.Errorf(`"reply": %w`, err)
	}
	m := line.Message
	return reply.Message{
		Body: []byte(m.Body), ContentType: m.ContentType, Label: m.Label, Properties: m.Properties,
		TimeToLive: m.TimeToLive, ScheduledEnqueueTime: m.ScheduledEnqueueTime,
	}, nil
}

// sendLine is handler.Send for one line, so the message goes out only if the attempt succeeds.
func sendLine(ctx context.Context, text []byte) error {
	line, err := parseLine(text)
	if err != nil {
		return err
	}
	if line.Entity == "" {
		return errors.New(`it has no "entity", which is the queue or topic to send it to`)
	}
	return pipeline.FromContext(ctx).Send(ctx, line.Entity, line.Message)
}

func parseLine(text []byte) (line message.Send, err error) {
	fields, err := readFields(text, lineFields)
	if err != nil {
		return line, err
	}
	var properties map[string]json.RawMessage
	_ = json.Unmarshal(fields["properties"], &properties) // the line's own error says what is wrong with them
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if strings.HasPrefix(strings.ToLower(key), "brokerproperties.") && !slices.Contains(builtIns, key) {
			return line, unknown("built-in property", key, builtIns)
		}
	}
	if err := json.Unmarshal(text, &line); err != nil {
		return line, explainLine(err)
	}

	m := line.Message
	switch {
	case m.ContentType == "" && m.Body != "":
		m.ContentType = contentType([]byte(m.Body))
	case fields["bodyBase64"] == nil: // "body" is UTF-8, whichever charset its first sender used
		m.ContentType = content.InUTF8(m.ContentType)
	}
	if m.Body == "" {
		return line, m.SetContent(nil, m.Properties)
	}
	return line, m.SetContent(m.Body, m.Properties)
}

// readFields returns the members of a JSON object, which may have only the known ones.
func readFields(text []byte, known []string) (fields map[string]json.RawMessage, err error) {
	if !utf8.Valid(text) {
		return nil, errors.New("it is not UTF-8")
	}
	err = json.Unmarshal(text, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("it is not one whole JSON object: it goes wrong at byte %d", syntax.Offset)
	}
	if fields == nil {
		return nil, errors.New("it is not a JSON object")
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(known, name) {
			return nil, unknown("field", name, known)
		}
	}
	return fields, nil
}

func unknown(kind, name string, known []string) error {
	const longest = 100
	if nearest, ok := spelling.Nearest(name[:min(len(name), longest)], known); ok {
		return fmt.Errorf("there is no %s %.*q: did you mean %q?", kind, longest, name, nearest)
	}
	return fmt.Errorf("there is no %s %.*q, only %s", kind, longest, name, strings.Join(known, ", "))
}

func explainLine(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok || mismatch.Field == "":
		return err
	case mismatch.Field == "body":
		return errors.New(`its "body" must be a string: write JSON as its text, as json.dumps or JSON.stringify does`)
	}
	return fmt.Errorf("its %q cannot be a JSON %s", mismatch.Field, mismatch.Value)
}
