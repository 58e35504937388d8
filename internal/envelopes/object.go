package envelopes

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/go-faster/jx"
)

var (
	errNotJSON   = errors.New("the body is not valid JSON, or is nested more than 10,000 deep")
	errNotObject = errors.New("the body is not a JSON object")
	errArray     = errors.New("the body is a JSON array: send each of its elements as a message of its own")
)

// object has some members of a JSON object. Each is a part of the object's own text, so a
// large payload is never copied. Its methods keep the first fault that they find in err.
type object struct {
	names, values []string
	err           error
}

// readObject ignores the case of a name, as .NET does. After a fault, it has the members before it.
func readObject(text string, names []string) *object {
	o := &object{names: names, values: make([]string, len(names))}
	d := decoderOf(text)
	if kind := d.Next(); kind != jx.Object {
		if o.err = errNotObject; kind == jx.Array {
			o.err = errArray
		}
		return o
	}
	members, err := d.ObjIter()
	for err == nil && members.Next() {
		key := members.Key()
		i := slices.IndexFunc(names, func(name string) bool { return len(name) == len(key) && strings.EqualFold(name, string(key)) })
		var raw jx.Raw
		if raw, err = d.Raw(); err == nil && i >= 0 {
			o.values[i] = text[len(text)-cap(raw):][:len(raw)]
		}
	}
	if err != nil || members.Err() != nil || d.Skip() != io.EOF { //nolint:errorlint // a wrapped one is a value cut short
		o.err = errNotJSON // the decoder's own error quotes the body
	}
	return o
}

// decoderOf reads text in place. A decoder that has no reader never writes to its buffer.
func decoderOf(text string) *jx.Decoder {
	return jx.DecodeBytes(unsafe.Slice(unsafe.StringData(text), len(text)))
}

// raw returns a member's JSON, or "" if there is no such member.
func (o *object) raw(name string) string {
	if i := slices.Index(o.names, name); i >= 0 {
		return o.values[i]
	}
	return ""
}

// has takes null for no value, as every format here does.
func (o *object) has(name string) bool {
	raw := o.raw(name)
	return raw != "" && raw != "null"
}

func (o *object) fail(format string, args ...any) {
	o.err = cmp.Or(o.err, fmt.Errorf(format, args...))
}

// text returns a member that should be a short string, or "".
func (o *object) text(name string) string {
	if !o.has(name) {
		return ""
	}
	return o.shortString(name, o.raw(name))
}

func (o *object) shortString(name, raw string) string {
	const longestEscape = len(`\u0000`)
	if raw[0] != '"' {
		o.fail("its %q is not a string", name)
		return ""
	}
	if len(raw) <= longestEscape*maxField+len(`""`) {
		if text := unquote(raw); len(text) <= maxField {
			return text
		}
	}
	o.fail("its %q is longer than %d KB", name, maxField>>10)
	return ""
}

// list returns a member that should be an array of types.
func (o *object) list(name string) (texts []string) {
	if !o.has(name) {
		return nil
	}
	raw := o.raw(name)
	d := decoderOf(raw)
	elements, err := d.ArrIter()
	if err != nil {
		o.fail("its %q is not an array", name)
		return nil
	}
	for n := 0; o.err == nil && elements.Next(); n++ {
		if n == maxTypes {
			o.fail("its %q has more than %d types", name, maxTypes)
		}
		d.Next()              // skips white space
		element, _ := d.Raw() // readObject has checked the syntax
		if text := o.shortString(name, raw[len(raw)-cap(element):][:len(element)]); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// unquote returns the text of a valid JSON string.
func unquote(raw string) string {
	if !strings.Contains(raw, `\`) {
		return raw[1 : len(raw)-1]
	}
	text, _ := decoderOf(raw).StrAppend(make([]byte, 0, len(raw)))
	return frozen(text)
}

// frozen spares a payload a copy. Nothing may change text afterwards.
func frozen(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
