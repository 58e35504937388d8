package handler_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestJSONErrorsQuoteNoValueOfTheBody(t *testing.T) {
	type line struct {
		Due *time.Time `json:"due,omitempty"`
	}
	type Audit struct{ Sent time.Time }
	type payment struct {
		Audit
		Lines   []line `json:"lines"`
		ByCard  map[string]*line
		Card    int32
		Account int32 `json:",string"`
		Amount  json.Number
		Born    time.Time
		From    netip.Addr
	}
	process := handler.JSON(func(context.Context, payment) (any, error) { return nil, nil })
	for body, want := range map[string]string{
		`{"Card": 4111111111111111}`:  "payment.Card",
		`{"Card": 4111.5}`:            "payment.Card",
		`{"Account": "x4111"}`:        "field Account",
		`{"Amount": "4111 \"4111\""}`: "field Amount",
		`{"Born": "4111-31-12"}`:      "field Born",
		`{"From": "4111.1"}`:          "field From does not fit: ParseAddr",
		`"{\"Card\": 4111}"`:          "JSON inside a JSON string",

		`{"Card": 1, "LINES": [{}, {"due": "4111-01-02T03:04:05"}]}`: "field lines.due does not fit: it is not a time with a zone",
		`{"ByCard": {"4111": {"due": 4111}}}`:                        "field ByCard.due",
		`{"lines": [{"due": {"4111": 1}}]}`:                          "field lines.due",
		`{"sent": "4111"}`:                                           "field Sent",
	} {
		_, err := process(t.Context(), &trigger.Data{Body: body})
		if err == nil || strings.Contains(err.Error(), "4111") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q and without the value", body, err, want)
		}
	}
}

func TestJSONReadsTheDeclaredCharsetAndNeverGuesses(t *testing.T) {
	const (
		namespace = "\x08\x33http://schemas.microsoft.com/2003/10/Serialization/"
		byteArray = "\x40\x0cbase64Binary" + namespace
		gzipped   = "\x1f\x8b\x08\x00"
	)
	process := handler.JSON(func(_ context.Context, name string) (any, error) { return name, nil })
	for _, tc := range []struct{ charset, body, name, invalid string }{
		{charset: "iso-8859-1", body: "\"Zo\xeb\"", name: "Zoë"},
		{charset: `"Windows-1252"`, body: "\"\x80\"", name: "€"},
		{charset: "utf-16le", body: "\"\x00\xeb\x00\"\x00", name: "ë"},
		{charset: "utf-16", body: "\"\x00\xeb\x00\"\x00", name: "ë"},
		{charset: "UTF-16BE", body: "\x00\"\x00\xeb\x00\"", name: "ë"},
		{charset: "utf-16le", body: "\"\x00\xfd\xff\"\x00", name: "\uFFFD"},
		{charset: "shift_jis", body: "\"\x92\x8d\"", name: "注"},
		{charset: "iso-8859-1", body: "\ufeff\"Zoë\"", name: "Zoë"},
		{charset: "unheard-of", body: `"Zoë"`, name: "Zoë"},
		{charset: "utf-16", body: "\x40\x06string" + namespace + "\x99\x06\"Zoë\"", name: "Zoë"},
		{body: byteArray + "\x9f\x06\"Zoë\"", name: "Zoë"},
		{charset: "latin1", body: byteArray + "\x9e\x03\"Zo\x9f\x02\xeb\"", name: "Zoë"},

		{body: "\"Zo\xeb\"", invalid: "not valid UTF-8"},
		{charset: "utf-8", body: "\"Zo\xeb\"", invalid: "not valid UTF-8"},
		{charset: "us-ascii", body: "\"Zo\xeb\"", invalid: "not valid UTF-8"},
		{charset: "unheard-of", body: "\"Zo\xeb\"", invalid: `"unheard-of" is not a known one`},
		{charset: "utf-16le", body: "\"\x00\x00\xd8\"\x00", invalid: "its charset, utf-16le"},
		{body: "\xff\xfe\"\x00\x00\xd8\"\x00", invalid: "its charset, utf-16le"},
		{charset: "shift_jis", body: "\"\xfd\"", invalid: "its charset, shift_jis"},
		{body: "\"\x00a\x00\"\x00", invalid: "invalid character"},
		{body: gzipped, invalid: "gzip"},
		{charset: "latin1", body: byteArray + "\x9f\x04" + gzipped, invalid: "gzip"},
		{body: strings.ToValidUTF8(gzipped, "\uFFFD"), invalid: "gzip"},
		{body: "\x40\x05Order" + namespace + "\x99\x01a", invalid: "DataContract object"},
	} {
		contentType := "application/json"
		if tc.charset != "" {
			contentType += "; charset=" + tc.charset
		}
		data := &trigger.Data{Body: tc.body, Properties: map[string]any{trigger.ContentType: contentType}}
		got := handlertest.Run(t.Context(), process, data, handlertest.Settings{Reply: true})
		switch dead := got.DeadLetter; {
		case tc.invalid != "":
			if dead == nil || dead.Reason != reply.ReasonInvalidBody || !strings.Contains(dead.Description, tc.invalid) {
				t.Errorf("%q in %s: the dead letter is %+v, want one about %s", tc.body, tc.charset, dead, tc.invalid)
			}
		case len(got.Replies) != 1 || got.Replies[0].Body != `"`+tc.name+`"`:
			t.Errorf("%q in %s: got %+v and %+v, want %s", tc.body, tc.charset, got.Replies, dead, tc.name)
		}
	}
}

// refusal returns why JSON dead-letters a body as InvalidBody, or "" if it does not.
func refusal[In any](t *testing.T, body string, properties map[string]any) string {
	process := handler.JSON(func(context.Context, In) (any, error) { return nil, nil })
	got := handlertest.Run(t.Context(), process, &trigger.Data{Body: body, Properties: properties}, handlertest.Settings{})
	if got.DeadLetter == nil || got.DeadLetter.Reason != reply.ReasonInvalidBody {
		return ""
	}
	return got.DeadLetter.Description
}

func TestJSONRefusesTextThatTheHostDamaged(t *testing.T) {
	fromHost := map[string]any{trigger.ContentType: "application/json; charset=iso-8859-1", content.DecodedKey: true}
	if got := refusal[string](t, "\"Zo\uFFFD\"", fromHost); !strings.Contains(got, `"dataType": "binary"`) {
		t.Errorf("a damaged body: got %q", got)
	}
	if got := refusal[string](t, `"Zoe"`, fromHost); got != "" {
		t.Errorf("a body that lost nothing: got %q", got)
	}
}

func TestJSONDoesNotTakeAnEnvelopeForItsPayload(t *testing.T) {
	type order struct{ ID, SKU string }
	type event struct {
		Order order `json:"data"`
	}
	const body = `{"specversion": "1.0", "id": "e", "data": {"sku": "tea"}, "messageType": ["urn:message:Order"], "message": {"sku": "tea"}}`
	declared := func(contentType string) map[string]any { return map[string]any{trigger.ContentType: contentType} }
	cloudEvent, massTransit := declared("Application/CloudEvents+JSON; charset=utf-8"), declared("application/vnd.masstransit+json")
	batch := declared("application/cloudevents-batch+json")
	for i, got := range []string{
		refusal[order](t, body, cloudEvent), refusal[*order](t, body, massTransit), refusal[event](t, body, massTransit),
		refusal[[]order](t, "["+body+"]", batch),
	} {
		if !strings.Contains(got, "envelope") {
			t.Errorf("payload %d: got %q", i, got)
		}
	}
	for i, got := range []string{
		refusal[event](t, body, cloudEvent), refusal[struct{ Message order }](t, body, massTransit), refusal[[]event](t, "["+body+"]", batch),
		refusal[map[string]any](t, body, cloudEvent), refusal[json.RawMessage](t, body, massTransit), refusal[struct{}](t, body, cloudEvent),
		refusal[struct{ SpecVersion, ID string }](t, body, cloudEvent), refusal[order](t, body, declared("application/json")),
	} {
		if got != "" {
			t.Errorf("envelope %d: got %q", i, got)
		}
	}
}

func TestAJSONProcessThatIsCalledAgainSendsNothingFromTheCallThatFailed(t *testing.T) {
	calls := 0
	inner := handler.JSON(func(ctx context.Context, _ int) (any, error) {
		calls++
		err := handler.Send(ctx, "events", handler.Message{Body: calls})
		if calls == 1 {
			err = errors.New("try again")
		}
		return nil, err
	})
	twice := func(ctx context.Context, data *trigger.Data) (any, error) {
		_, _ = inner(ctx, data)
		return inner(ctx, data)
	}
	if got := handlertest.Run(t.Context(), twice, &trigger.Data{Body: "1"}, handlertest.Settings{}); len(got.Sent) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestRoutingDoesNotHideTextThatTheHostDamaged(t *testing.T) {
	process := handler.Route(handler.Routes{"*": handler.JSON(func(context.Context, string) (any, error) { return nil, nil })}, envelope.CloudEvents)
	_, err := process(t.Context(), &trigger.Data{
		Body:       `{"specversion": "1.0", "id": "1", "source": "s", "type": "t", "data": "Zo` + "\uFFFD" + `"}`,
		Properties: map[string]any{trigger.ContentType: "application/cloudevents+json; charset=iso-8859-1", content.DecodedKey: true},
	})
	if err == nil || !strings.Contains(err.Error(), `"dataType": "binary"`) {
		t.Errorf("got %v", err)
	}
}
