package console

import (
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A status code says what went wrong, where an id says to which message. Only the words around
// a number tell them apart. A doubtful one is taken for a code: that splits a group, which costs
// a click, while the other mistake resubmits declined cards along with an outage.

const digits = "0123456789"

var (
	// codeWords come before a code of any kind, alone or as the end of a name such as status_code.
	codeWords = []string{"status", "code", "http", "answered", "returned", "sqlstate", "errno"}
	// reportWords come before an HTTP status, as do verbs that end in -ed.
	reportWords = []string{
		"error", "err", "failure", "response", "reply", "answer", "result", "got", "gave", "said", "says", "sent", "returns", "responds",
		"with", "a", "an", "was", "is", "bank", "api", "server", "service", "gateway", "upstream", "proxy", "provider", "backend",
	}
	// idWords come before a number that is no status, even with a colon between them.
	idWords = []string{"id", "number", "amount", "quantity", "total", "line", "zip", "postal", "post"}
)

// codes yields the start and the end of each status code in text[from:to].
func codes(text string, from, to int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := from; start < to; start++ {
			end := start
			for end < to && isAlphanumeric(text[end]) {
				end++
			}
			if isCode(text[:start], text[start:end], text[end:]) && !yield(start, end) {
				return
			}
			start = end
		}
	}
}

func isCode(before, word, after string) bool {
	const longest = 5
	// A part of a longer word, such as order-503 or 503.25, is none.
	if len(word) > longest || !strings.ContainsAny(word, digits) || before != "" && strings.ContainsAny(before[len(before)-1:], "-./_@#") ||
		len(after) > 1 && strings.ContainsAny(after[:1], "-./_@:") && isAlphanumeric(after[1]) {
		return false
	}
	const reach = 60
	before = before[max(0, len(before)-reach):]
	lead := strings.TrimRight(before, " \t\r\n:=,;([{<>\"'`\\-")
	gap, previous := before[len(lead):], lead[strings.LastIndexAny(lead, " \t\n:=,;([{<\"'`\\")+1:]
	switch last := lastPart(previous); {
	case namesCode(previous) && !strings.ContainsAny(gap, ",;\n"), last == "error" && gap == " ":
		return true
	case !isHTTPError(word):
		return false
	case hasStatusText(word, after):
		return true
	case slices.Contains(idWords, last), strings.HasSuffix(before, ":") && !strings.HasSuffix(before, `":`): // or a port
		return false
	case slices.Contains(reportWords, last), strings.HasSuffix(last, "ed"):
		return true
	default: // order 503, order "503" and size=503 belong to the word before them, and order: 503 does not
		isNamed := previous != "" && !strings.ContainsAny(previous, digits+"/")
		return !isNamed || !strings.Contains(gap, `":`) && strings.ContainsAny(gap, ":,;([>\n-")
	}
}

// namesCode reports whether a word, or a name such as statusCode, says that a code follows.
func namesCode(name string) bool {
	last := lastPart(name)
	kind := lastPart(strings.TrimRight(name[:max(0, len(name)-len(last))], "_.-"))
	return (slices.Contains(codeWords, last) || last == "statuscode") && !slices.Contains(idWords, kind)
}

// lastPart returns "code" for status_code, http.code and statusCode.
func lastPart(name string) string {
	name = name[strings.LastIndexAny(name, "_.-")+1:]
	if at := strings.LastIndexFunc(name, unicode.IsUpper); at > 0 && name != strings.ToUpper(name) {
		at = len(strings.TrimRightFunc(name[:at], unicode.IsUpper)) // orderID
		name = name[at:]
	}
	return strings.ToLower(name)
}

func isHTTPError(word string) bool {
	status, _ := strconv.Atoi(word)
	return len(word) == 3 && status >= 400 && status < 600
}

// hasStatusText reports whether after starts with the name of the status, as in 503 Service Unavailable.
func hasStatusText(word, after string) bool {
	status, _ := strconv.Atoi(word)
	name := http.StatusText(status)
	return name != "" && strings.HasPrefix(strings.TrimLeft(after, " :("), name)
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
