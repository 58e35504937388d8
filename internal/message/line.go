package message

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/sbfunc/sbfunc/internal/format/jsonvalue"
)

// Line is trigger data in the form of a saved message, which loses no byte and no type:
//
//	{"entity": "events", "body": "…", "properties": {"at": "2026-03-14T09:30:00Z"}, "types": {"at": "timestamp"}}
//
// A body that is not UTF-8 is in "bodyBase64". "types" has the AMQP type of each property whose JSON does not show it.
type Line struct {
	Entity     string
	Body       string
	Properties map[string]any
}

type lineForm struct {
	Entity     string                     `json:"entity,omitzero"`
	Body       *string                    `json:"body,omitzero"`
	BodyBase64 []byte                     `json:"bodyBase64,omitzero"`
	Properties map[string]json.RawMessage `json:"properties,omitzero"`
	Types      map[string]string          `json:"types,omitempty"`
}

// propertyTypes has a value of each Go type that a property can have, by its AMQP name.
var propertyTypes = map[string]any{
	"timestamp": time.Time{}, "binary": []byte(nil), "float": float32(0), "double": float64(0),
	"byte": int8(0), "short": int16(0), "int": int32(0),
	"ubyte": uint8(0), "ushort": uint16(0), "uint": uint32(0), "ulong": uint64(0),
}

func typeName(value any) string {
	if _, ok := value.(uint); ok {
		return "ulong"
	}
	for name, example := range propertyTypes {
		if reflect.TypeOf(value) == reflect.TypeOf(example) {
			return name
		}
	}
	return ""
}

func (l Line) MarshalJSON() ([]byte, error) {
	form := lineForm{Entity: l.Entity, Body: &l.Body, Properties: map[string]json.RawMessage{}, Types: map[string]string{}}
	if !utf8.ValidString(l.Body) {
		form.Body, form.BodyBase64 = nil, []byte(l.Body)
	}
	for key, value := range l.Properties {
		if name := typeName(value); name != "" {
			form.Types[key] = name
		}
		if v := reflect.ValueOf(value); v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)) {
			value = fmt.Sprint(value) // JSON has no such number
		}
		var err error
		if form.Properties[key], err = json.Marshal(value); err != nil {
			return nil, fmt.Errorf("property %q: %w", key, err)
		}
	}
	return json.Marshal(form)
}

func (l *Line) UnmarshalJSON(text []byte) error {
	var form lineForm
	if err := json.Unmarshal(text, &form); err != nil {
		return err
	}
	*l = Line{Entity: form.Entity, Body: string(form.BodyBase64), Properties: make(map[string]any, len(form.Properties))}
	switch {
	case form.BodyBase64 != nil:
	case form.Body != nil:
		l.Body = *form.Body
	default:
		return errors.New(`a message must have a "body"`)
	}
	for key, raw := range form.Properties {
		var err error
		if l.Properties[key], err = readTyped(raw, form.Types[key]); err != nil {
			return fmt.Errorf("property %q: %w", key, err)
		}
	}
	return nil
}

func readTyped(raw json.RawMessage, typeName string) (any, error) {
	example, known := propertyTypes[typeName]
	if !known {
		return jsonvalue.Read(jx.DecodeBytes(raw))
	}
	value := reflect.New(reflect.TypeOf(example)).Elem()
	if !value.CanFloat() {
		err := json.Unmarshal(raw, value.Addr().Interface())
		return value.Interface(), err
	}
	f, err := strconv.ParseFloat(strings.Trim(string(raw), `"`), value.Type().Bits())
	value.SetFloat(f)
	return value.Interface(), err
}
