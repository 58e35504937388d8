package console

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

// A page shows this much of a body. The rest is in the download.
const maxShownText, maxShownHex = 256 << 10, 32 << 10

// An excerpt is as much of a body as a page can show.
type excerpt struct {
	Size  int
	Views []string // those that suit it, the best first

	raw, text string
	textIsCut bool
}

// excerptOf takes the exact bytes, and their text in UTF-8. It keeps neither in memory.
func excerptOf(raw, text string) excerpt {
	e := excerpt{
		Size: len(raw), Views: []string{"text", "hex"},
		raw: strings.Clone(raw[:min(len(raw), maxShownHex)]), text: strings.Clone(head(text, maxShownText)), textIsCut: len(text) > maxShownText,
	}
	switch {
	case !isText(text):
		slices.Reverse(e.Views)
	case !e.textIsCut && json.Valid([]byte(text)):
		e.Views = slices.Insert(e.Views, 0, "json")
	}
	return e
}

// A body is an excerpt in one view.
type body struct {
	excerpt
	Shown int    // bytes, if not all
	View  string // json, text or hex
	// Tokens are the view's text. Only JSON has several.
	Tokens []token
}

// A token is a run of text in one colour, and the punctuation that leads up to it.
type token struct{ Before, Class, Text string }

// in takes the best view if the given one does not suit.
func (e excerpt) in(view string) body {
	b := body{excerpt: e, View: view}
	if !slices.Contains(e.Views, view) {
		b.View = e.Views[0]
	}
	switch b.View {
	case "json":
		b.Tokens = formatJSON(e.text)
	case "text":
		if b.Tokens = []token{{Text: terminal.Text(e.text)}}; e.textIsCut {
			b.Shown = maxShownText
		}
	default:
		if b.Tokens = []token{{Text: hex.Dump([]byte(e.raw))}}; e.Size > maxShownHex {
			b.Shown = maxShownHex
		}
	}
	return b
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// formatJSON indents valid JSON, and keeps each number as it was written. It does not use
// json.Indent, whose output grows with the square of the depth.
func formatJSON(text string) (tokens []token) {
	const deepest, space = 16, " \t\r\n"
	var before strings.Builder
	depth := 0
	newLine := func() { before.WriteString("\n" + strings.Repeat("  ", min(depth, deepest))) }
	for rest := strings.TrimLeft(text, space); rest != ""; {
		word := nextJSON(rest)
		rest = strings.TrimLeft(rest[len(word):], space)
		switch word {
		case "{", "[":
			if before.WriteString(word); rest[0] == '}' || rest[0] == ']' {
				before.WriteByte(rest[0])
				rest = strings.TrimLeft(rest[1:], space)
			} else {
				depth++
				newLine()
			}
		case "}", "]":
			depth--
			newLine()
			before.WriteString(word)
		case ",":
			before.WriteString(word)
			newLine()
		case ":":
			before.WriteString(": ")
		default:
			tokens = append(tokens, token{before.String(), classOf(word, rest), terminal.Line(readable(word))})
			before.Reset()
		}
	}
	return append(tokens, token{Before: before.String()})
}

var jsonEscapes = regexp.MustCompile(`(\\u[[:xdigit:]]{4})+|\\.`)

// readable writes "M\u00FCller" as "Müller". It leaves the escapes that JSON needs, and those of what would not show.
func readable(value string) string {
	return jsonEscapes.ReplaceAllStringFunc(value, func(escapes string) string {
		var text string
		_ = json.Unmarshal([]byte(`"`+escapes+`"`), &text) // the body is valid JSON
		if strings.ContainsAny(text, "\"\\\uFFFD") || terminal.Line(text) != text {
			return escapes
		}
		return text
	})
}

// nextJSON returns the punctuation or the value that valid JSON starts with.
func nextJSON(text string) string {
	if text[0] == '"' {
		return nextWord(text)
	}
	if end := strings.IndexAny(text, "{}[],: \t\r\n"); end >= 0 {
		return text[:max(end, 1)]
	}
	return text
}

func classOf(value, rest string) string {
	switch {
	case strings.HasPrefix(rest, ":"):
		return "key"
	case value[0] == '"':
		return "string"
	default:
		return "literal"
	}
}
