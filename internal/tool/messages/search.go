package messages

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

// mentions reports whether the message has a text, as it was sent or as a page or a table shows it.
// It leaves out the numbers and times that the broker sets, which 1042 would match by chance.
func (m *Message) mentions(wanted string) bool {
	texts := []string{m.MessageID, m.CorrelationID, m.SessionID, m.Label, m.ContentType, m.To, m.ReplyTo, m.ReplyToSessionID, m.PartitionKey, m.Reason, m.Description}
	for _, p := range m.TypedProperties() {
		texts = append(texts, fmt.Sprintf("%s=%s", p.Name, p.Value))
	}
	has := searchFor(wanted)
	return slices.ContainsFunc(texts, has) || has(m.Text())
}

// searchFor returns a test for text that has wanted, whatever its case, its layout and its JSON escapes.
func searchFor(wanted string) func(text string) bool {
	lower, plain := strings.ToLower(wanted), plainly(wanted)
	isSpaced := strings.ContainsAny(plain, " "+punctuation)
	return func(text string) bool {
		if strings.Contains(strings.ToLower(text), lower) ||
			strings.Contains(wanted, `\`) && strings.Contains(strings.ToLower(terminal.Line(text)), lower) {
			return true
		}
		// Most searches are for one word, and most bodies have no escape.
		mayDiffer := isSpaced || plain != lower || strings.Contains(text, `\`) || !norm.NFC.IsNormalString(text)
		return mayDiffer && strings.Contains(plainly(text), plain)
	}
}

// punctuation is what formatting puts white space around.
const punctuation = "{}[]:,="

var jsonEscapes = regexp.MustCompile(`(\\u[[:xdigit:]]{4}|\\["\\/bfnrt])+`)

// plainly returns text in lower case, with its JSON escapes read, with no white space
// next to punctuation, and with one space for any other run of it.
func plainly(text string) string {
	text = jsonEscapes.ReplaceAllStringFunc(text, func(escapes string) (read string) {
		_ = json.Unmarshal([]byte(`"`+escapes+`"`), &read) // the pattern allows only what JSON does
		return read
	})
	var out strings.Builder
	out.Grow(len(text))
	var spaced, afterPunctuation bool
	for _, r := range norm.NFC.String(text) {
		if unicode.IsSpace(r) {
			spaced = true
			continue
		}
		isPunctuation := strings.ContainsRune(punctuation, r)
		if spaced && !isPunctuation && !afterPunctuation {
			out.WriteByte(' ')
		}
		out.WriteRune(unicode.ToLower(r))
		spaced, afterPunctuation = false, isPunctuation
	}
	if spaced && !afterPunctuation {
		out.WriteByte(' ')
	}
	return out.String()
}
