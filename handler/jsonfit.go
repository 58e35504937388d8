package handler

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/go-faster/jx"
)

// explainMisfit turns an error from decoding text into a t into one that names the field, and quotes no value.
func explainMisfit(err error, text []byte, t reflect.Type) error {
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !json.Valid(text), isMismatch && mismatch.Field != "":
		return withoutValues(err)
	case isEncodedTwice(text):
		return errors.New("the body is JSON inside a JSON string: have the sender encode it once, as Node's SDK does by itself without JSON.stringify")
	}
	path, err := locate(err, text, t)
	if _, isTime := errors.AsType[*time.ParseError](err); isTime {
		err = errors.New("it is not a time with a zone, such as 2030-01-02T15:04:05Z")
	}
	if len(path) == 0 {
		return withoutValues(err)
	}
	return fmt.Errorf("the field %s does not fit: %w", strings.Join(path, "."), withoutValues(err))
}

func isEncodedTwice(text []byte) bool {
	var inner string
	if json.Unmarshal(text, &inner) != nil {
		return false
	}
	kind := jx.DecodeStr(inner).Next()
	return (kind == jx.Object || kind == jx.Array) && json.Valid([]byte(inner))
}

// locate finds the field at fault, which encoding/json does not name when a type such as time.Time
// refuses a value. The path has no index or map key, which would come from the body.
func locate(err error, text []byte, t reflect.Type) (path []string, _ error) {
	const maxSteps = 16 // each decodes its part of the body again
	for range maxSteps {
		part, ok := firstMisfit(text, indirect(t))
		if !ok {
			break
		}
		if err, text, t = part.err, part.text, part.target; part.field != "" {
			path = append(path, part.field)
		}
	}
	return path, err
}

// A misfit is a member or an element that does not decode.
type misfit struct {
	field  string // of a struct
	text   []byte
	target reflect.Type
	err    error
}

func firstMisfit(text []byte, t reflect.Type) (part misfit, found bool) {
	try := func(d *jx.Decoder, key string) error {
		part.text, _ = d.Raw() // the body is valid JSON
		if t.Kind() != reflect.Struct {
			part.target = t.Elem()
			return json.Unmarshal(part.text, reflect.New(part.target).Interface())
		}
		if part.field, part.target = fieldFor(t, key); part.target == nil {
			return nil
		}
		alone, _ := json.Marshal(map[string]json.RawMessage{key: part.text}) // in its struct, where its tag applies
		return json.Unmarshal(alone, reflect.New(t).Interface())
	}
	var failure error
	stopAtFailure := func(d *jx.Decoder, key string) error { failure = try(d, key); return failure }
	switch d, kind := jx.DecodeBytes(text), t.Kind(); {
	case decodesItself(t):
	case kind == reflect.Struct || kind == reflect.Map:
		_ = d.Obj(stopAtFailure)
	case kind == reflect.Slice || kind == reflect.Array:
		_ = d.Arr(func(d *jx.Decoder) error { return stopAtFailure(d, "") })
	}
	part.err = failure
	return part, failure != nil
}

// fieldFor returns the JSON name and the type of the struct's field that takes key, or no type.
func fieldFor(t reflect.Type, key string) (name string, _ reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ = strings.Cut(field.Tag.Get("json"), ","); name == "" {
			name = field.Name
		}
		if field.IsExported() && strings.EqualFold(name, key) {
			return name, field.Type
		}
	}
	return "", nil
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// quotedValue matches a value from the body, as encoding/json, time and their like quote it.
var quotedValue = regexp.MustCompile(`"(?:\\.|[^"\\])*"`)

// withoutValues keeps a decoding error from carrying part of the body into the log.
func withoutValues(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		mismatch.Value, _, _ = strings.Cut(mismatch.Value, " ") // "number 4111.5"
	}
	return errors.New(quotedValue.ReplaceAllString(err.Error(), `"…"`))
}
