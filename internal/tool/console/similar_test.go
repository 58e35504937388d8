package console

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPattern(t *testing.T) {
	for description, want := range map[string]string{
		`order 1042: unknown sku "gin"`:                       `order …: unknown sku "…"`,
		`sku "a \" b" isn't in 'the list'`:                    `sku "…" isn't in '…'`,
		`dial tcp 10.0.4.17:5432: i/o timeout`:                `dial tcp …: i/o timeout`,
		`Post "https://pay.example/orders/7": status 503`:     `Post "https://pay.example/…": status 503`,
		`GET http://stock.example:81/a?b=c answered 404`:      `GET http://stock.example/… answered 404`,
		`exit status 3 (code=E42) after 1.5s`:                 `exit status 3 (code=E42) after …`,
		`no user ada@example.com at 2030-01-02T15:04:05Z`:     `no user … at …`,
		`id=0f8fad5b-d9cb-469f-a165-70867728950e, größe [12]`: `id=…, größe […]`,
		"\npanic: nil map\r\n\ngoroutine 7":                   `panic: nil map`,
		`an open " quote`:                                     `an open " quote`,
		``:                                                    ``,
	} {
		if got := pattern(description); got != want {
			t.Errorf("pattern(%q) = %q, want %q", description, got, want)
		}
	}
}

func TestStatusCodesAreKeptApartInAnySpelling(t *testing.T) {
	for _, spelling := range []string{
		`status_code=CODE`, `unexpected status "CODE TEXT"`, `bank responded with CODE`, `Error CODE`, `{"status":CODE}`,
		`{"status": "CODE", "id": "ID"}`, `{"error":{"statusCode":CODE}}`, `body "{\"status\":CODE}"`, `StatusCode: CODE`, `http.status_code=CODE`,
		`HTTP/1.1 CODE`, `HTTP CODE.`, `CODE TEXT`, `CODE`, `Acme CODE TEXT`, `got a CODE from the bank`, `the bank said CODE, giving up`,
		`request failed (CODE)`, `card declined [CODE]`, `POST https://pay.example/orders/ID -> CODE`, `POST /orders/ID CODE`, `gateway error: CODE`,
		`Response status code does not indicate success: CODE (TEXT).`, `response="CODE"`, `expected 200, got CODE`,
		"GET https://pay.example/ID\n--------\nRESPONSE CODE: TEXT\n",
	} {
		of := func(status int, id string) string {
			return pattern(strings.NewReplacer("CODE", strconv.Itoa(status), "TEXT", http.StatusText(status), "ID", id).Replace("charge order ID: " + spelling))
		}
		if outage, declined := of(503, "1041"), of(402, "1041"); outage == declined || !strings.Contains(outage, "503") || outage != of(503, "1042") {
			t.Errorf("%s gives %q for 503, %q for another order, and %q for 402", spelling, outage, of(503, "1042"), declined)
		}
	}
	if declined := pattern(`{"code":"card_declined","card":"visa"}`); declined != `{"code":"card_declined","card":"…"}` {
		t.Errorf("a code in words gives %s", declined)
	}
}

func TestANumberThatIsNoStatusSplitsNoGroup(t *testing.T) {
	for _, spelling := range []string{
		`order N failed`, `charge order N: declined`, `no order-N`, `unknown sku "N"`, `invoice N not found`, `order #N`, `orderId: N`, `orderID: N`,
		`{"orderId":N,"size": N}`, `size=N`, `took N.5 ms`, `dial db:N: refused`, `at main.go:N`, `zip_code=N`, `failed after Nms`, `see /orders/N`,
		"panic: nil map\n\ngoroutine N [running]:\n\tmain.go:N +0x1d",
	} {
		if one, other := pattern(strings.ReplaceAll(spelling, "N", "402")), pattern(strings.ReplaceAll(spelling, "N", "503")); one != other {
			t.Errorf("%s gives both %q and %q", spelling, one, other)
		}
	}
}

func TestLongErrorsShowWhereTheyDiffer(t *testing.T) {
	filler := strings.Repeat("wrapped agäin: ", 30)
	var texts []string
	for _, step := range []string{"reserve", "charge"} {
		for _, cause := range []string{"timed out", "was refused"} {
			texts = append(texts, "process the order: "+filler+step+": "+filler+cause+": "+filler)
		}
	}
	for i, text := range texts {
		step, cause := []string{"reserve", "charge"}[i/2], []string{"timed out", "was refused"}[i%2]
		if got := differing(text, texts); len(got) > 160 || !strings.HasPrefix(got, "process the order") || !strings.Contains(got, step) || !strings.Contains(got, cause) {
			t.Errorf("%s that %s is shown as %q", step, cause, got)
		}
	}
}

func TestDeepJSONIsNotIndentedWithoutEnd(t *testing.T) {
	text := strings.Repeat("[", 9000) + "1" + strings.Repeat("]", 9000)
	if shown := joined(formatJSON(text)); len(shown) > 40*len(text) {
		t.Errorf("%d bytes are shown as %d", len(text), len(shown))
	}
}

func joined(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.Before + t.Text)
	}
	return text.String()
}

// FuzzMessageText gives any text to all that reads a message's. JSON must look as json.Indent has it.
func FuzzMessageText(f *testing.F) {
	for _, seed := range []string{`{"a":[1,{},[ ],"x\"\\",null],"b" : {"c":-1e3}} `, `7`, `"é"`, `"open\`, "http://\xff 1:2", "日本語のエラーです"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pattern(text)
		long := strings.Repeat(text, 9)
		if shown := differing(long, []string{long[:len(long)/3], long[:len(long)/2]}); utf8.ValidString(text) && !utf8.ValidString(shown) {
			t.Errorf("differing(%q) = %q", long, shown)
		}
		if short := shorten(text, 10); len(short) > 10+len(" … ") || utf8.ValidString(text) && !utf8.ValidString(short) {
			t.Errorf("shorten(%q) = %q", text, short)
		}
		shown := excerptOf(text, text).in("")
		var want bytes.Buffer
		isPlain := !strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) && !strings.Contains(text, `\u`) && !strings.Contains(text, `\/`) &&
			strings.Count(text, "[")+strings.Count(text, "{") <= 16
		if isPlain && json.Indent(&want, []byte(strings.TrimSpace(text)), "", "  ") == nil && json.Valid([]byte(text)) && joined(shown.Tokens) != want.String() {
			t.Errorf("%q is shown as %q, want %q", text, joined(shown.Tokens), &want)
		}
	})
}
