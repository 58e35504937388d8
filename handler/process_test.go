package handler_test

import (
	"context"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestResultsBecomeReplies(t *testing.T) {
	const text, json = "text/plain; charset=utf-8", "application/json"
	for _, test := range []struct {
		result                                   any
		plainBody, plainType, jsonBody, jsonType string
	}{
		{"hi", "hi", text, `"hi"`, json},
		{[]byte{1, 2}, "\x01\x02", "application/octet-stream", `"AQI="`, json},
		{nil, "", "", "null", json},
		{map[string]int{"a": 1}, `{"a":1}`, json, `{"a":1}`, json},
		{reply.Message{Body: "a,b", ContentType: "text/csv"}, "a,b", "text/csv", "a,b", "text/csv"},
		{&reply.Message{Body: "hi"}, "hi", text, "hi", text},
		{(*reply.Message)(nil), "", "", "", ""},
	} {
		check := func(kind string, process handler.Process, body, contentType string) {
			replies := handlertest.Run(t.Context(), process, &trigger.Data{Body: "1"}, handlertest.Settings{Reply: true}).Replies
			if len(replies) != 1 || replies[0].Body != body || replies[0].ContentType != contentType {
				t.Errorf("%s process returning %#v: got %+v, want %q as %q", kind, test.result, replies, body, contentType)
			}
		}
		check("plain", func(context.Context, *trigger.Data) (any, error) { return test.result, nil }, test.plainBody, test.plainType)
		check("JSON", handler.JSON(func(context.Context, int) (any, error) { return test.result, nil }), test.jsonBody, test.jsonType)
	}
}

func TestJSONDeadLettersABodyThatDoesNotFit(t *testing.T) {
	process := handler.JSON(func(context.Context, struct{ N int }) (any, error) {
		t.Error("the process ran")
		return nil, nil
	})
	for body, want := range map[string]string{
		"":            "unexpected end",
		`{"n": "1"}`:  "cannot unmarshal string",
		`{"n": 1} {}`: "after top-level value",
		"\x40\x05Order\x08\x28http://schemas.datacontract.org/2004/07/\x01": "DataContract object",
	} {
		result := handlertest.Run(t.Context(), process, &trigger.Data{Body: body}, handlertest.Settings{RetryOnError: true})
		if dead := result.DeadLetter; len(result.Attempts) != 1 || dead == nil || dead.Reason != "InvalidBody" || !strings.Contains(dead.Description, want) {
			t.Errorf("%q: got %+v after %d attempts, want InvalidBody with %q", body, dead, len(result.Attempts), want)
		}
	}
}
