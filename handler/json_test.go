package handler_test

import (
	"context"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestJSONErrorsQuoteNoValueOfTheBody(t *testing.T) {
	type payment struct {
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
		`{"Account": "x4111"}`:        "int32",
		`{"Amount": "4111 \"4111\""}`: "Number",
		`{"Born": "4111-31-12"}`:      "parsing time",
		`{"From": "4111.1"}`:          "ParseAddr",
	} {
		_, err := process(t.Context(), &trigger.Data{Body: body})
		if err == nil || strings.Contains(err.Error(), "4111") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q and without the value", body, err, want)
		}
	}
}
