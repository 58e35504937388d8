package envelopes

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/message"
)

// FuzzObject holds the reader that works in place to what encoding/json finds.
func FuzzObject(f *testing.F) {
	for _, seed := range []string{`{}`, ` {"a" : [1, {"a":2}] , "b":"\u00e9\n"} `, `{"\u0061":"x"}`, `{"a":1,}`, `{"a":1}2`, `{"a":01}`, `[`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		o := readObject(text, []string{"a"})
		var want map[string]json.RawMessage
		valid := json.Unmarshal([]byte(text), &want) == nil && want != nil
		if valid != (o.err == nil) {
			t.Fatalf("encoding/json finds it valid: %v; the error is %v", valid, o.err)
		}
		if valid && want["A"] == nil && o.raw("a") != string(want["a"]) {
			t.Fatalf("got %q, want %q", o.raw("a"), want["a"])
		}
		o.text("a")
		o.list("a")
	})
}

// FuzzEnvelopes gives every reader one message, and has each answer read back in the caller's format.
func FuzzEnvelopes(f *testing.F) {
	for _, name := range sampleNames(f) {
		m := sample(f, name)
		var lines []string
		for key := range m.Properties {
			lines = append(lines, key+"="+property(Read(m), key))
		}
		f.Add(m.Body, m.ContentType, strings.Join(lines, "\n"))
	}
	f.Fuzz(func(t *testing.T, body, contentType, lines string) {
		m := &message.Message{Body: body, ContentType: contentType, Properties: properties{}}
		for line := range strings.SplitSeq(lines, "\n") {
			key, value, _ := strings.Cut(line, "=")
			m.Properties[key] = value
		}
		Read(m).Trace()
		for _, format := range frameworks {
			e, err := Read(m).Open(format)
			switch {
			case err != nil && len(err.Error()) > 2000:
				t.Fatalf("%s: the error has %d bytes", format.name, len(err.Error()))
			case e != nil && e.Types[0] == "":
				t.Fatalf("%s: the type is empty", format.name)
			}
		}
		caller := Read(m).Caller()
		if caller == nil {
			return
		}
		caller.Addresses()
		if reply := plainReply("N.Done", `{"a":1}`); caller.Respond(reply, noon) == nil {
			if e, err := Read(reply).Open(frameworks...); e == nil || e.Payload != `{"a":1}` {
				t.Fatalf("the reply %+v reads as %+v, %v", reply, e, err)
			}
		}
		if fault := plainReply("", ""); caller.Fault(fault, declined, noon) == nil && !json.Valid([]byte(fault.Body)) {
			t.Fatalf("the fault is %s", fault.Body)
		}
	})
}
