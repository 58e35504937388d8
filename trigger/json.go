package trigger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/format/jsonvalue"
)

type jsonForm struct {
	Body       *string                    `json:"body"`
	BodyBase64 []byte                     `json:"bodyBase64"`
	Properties map[string]json.RawMessage `json:"properties"`
}

// MarshalJSON writes {"body": <Text()>, "properties": {…}}, and adds "bodyBase64"
// when "body" is not the exact bytes. Times are RFC 3339.
func (d Data) MarshalJSON() ([]byte, error) {
	form, err := content.NewJSON(d.Body, d.Properties)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = form.Write(&text)
	return text.Bytes(), err
}

// UnmarshalJSON reads what [Data.MarshalJSON] writes, and gives each property
// its documented type.
func (d *Data) UnmarshalJSON(text []byte) error {
	var form jsonForm
	if err := json.Unmarshal(text, &form); err != nil {
		return err
	}
	data := Data{Properties: make(map[string]any, len(form.Properties))}
	switch {
	case form.BodyBase64 != nil:
		data.Body = string(form.BodyBase64)
	case form.Body != nil:
		data.Body = *form.Body
	default:
		return errors.New(`trigger data must have a "body"`)
	}
	isSaved := form.Properties[SequenceNumber] != nil
	isTimer := form.Properties[TimerIsPastDue] != nil && !isSaved
	for key, raw := range form.Properties {
		value, err := unmarshalProperty(key, raw, isTimer)
		if err != nil {
			return fmt.Errorf("property %q: %w", key, err)
		}
		if isSaved && !strings.HasPrefix(key, "BrokerProperties.") {
			value = jsonvalue.Stored(value)
		}
		data.Properties[key] = value
	}
	if form.BodyBase64 == nil && content.LeftItsCharset(data.Body, data.Properties) {
		data.Properties[content.DecodedKey] = true
	}
	*d = data
	return nil
}

func unmarshalProperty(key string, raw []byte, isTimer bool) (any, error) {
	switch key {
	case LockedUntilUTC, EnqueuedTimeUTC, ExpiresAtUTC:
		return unmarshalTime(raw)
	case TimerLast, TimerNext:
		if isTimer { // on a message, these are the names of custom properties
			return unmarshalTime(raw)
		}
	case DeliveryCount, SequenceNumber:
		return unmarshal[int64](raw)
	case TimeToLive:
		return unmarshal[float64](raw)
	}
	return jsonvalue.Read(jx.DecodeBytes(raw))
}

func unmarshalTime(raw []byte) (time.Time, error) {
	t, err := unmarshal[time.Time](raw)
	return t.UTC(), err
}

func unmarshal[T any](raw []byte) (value T, err error) {
	err = json.Unmarshal(raw, &value)
	return value, err
}
