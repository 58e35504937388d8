package console

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// blank stands for the part of an error's text that differs from one message to the next.
const blank = "…"

// jsonName is a quoted word that a program chose, and not a sender.
var jsonName = regexp.MustCompile(`^"[\pL_.$@ -]{1,40}"$`)

// pattern returns what similar errors have in common: the first line, without its quoted text and its
// words that have a digit or an @. It keeps status codes, the hosts of URLs, and the names in JSON.
func pattern(description string) string {
	line := firstLine(description)
	var out bytes.Buffer
	var objects int // that are open
	var name string // the latest in JSON
	for at := 0; at < len(line); {
		word := nextWord(line[at:])
		end := at + len(word)
		switch inner := word[1:max(1, len(word)-1)]; {
		case objects > 0 && jsonName.MatchString(word) && strings.HasPrefix(strings.TrimLeft(line[end:], " "), ":"):
			name = inner
			out.WriteString(word)
		case objects > 0 && jsonName.MatchString(word) && namesCode(name):
			out.WriteString(word)
		case isQuoted(word) && originOf(inner) != "":
			out.WriteString(word[:1] + originOf(inner) + blank + word[:1])
		case isQuoted(word):
			out.WriteString(word[:1] + onlyCodes(line, at+1, end-1) + word[:1])
		case originOf(word) != "":
			out.WriteString(originOf(word) + blank)
		case !strings.ContainsAny(word, digits+"@"):
			out.WriteString(word)
			objects += strings.Count(word, "{") - strings.Count(word, "}")
		case onlyCodes(line, at, end) == blank && bytes.HasSuffix(out.Bytes(), []byte(blank+":")): // the rest of an address or a time
			out.Truncate(out.Len() - len(":"))
		default:
			out.WriteString(onlyCodes(line, at, end))
		}
		at = end
	}
	// An HTTP client's error may have the request on its first line, and the status on a later one.
	whole := strings.TrimSpace(description)
	for start, end := range codes(whole, len(line), len(whole)) {
		if isHTTPError(whole[start:end]) && !bytes.Contains(out.Bytes(), []byte(whole[start:end])) {
			out.WriteString(" " + blank + " " + whole[start:end])
		}
	}
	return out.String()
}

// onlyCodes returns text[from:to] with blanks for all but its status codes.
func onlyCodes(text string, from, to int) string {
	var out strings.Builder
	for start, end := range codes(text, from, to) {
		if start > from {
			out.WriteString(blank)
		}
		out.WriteString(text[start:end])
		from = end
	}
	if out.Len() == 0 || strings.Trim(text[from:to], ".!") != "" {
		out.WriteString(blank)
	}
	return out.String()
}

// shortTitle is the length up to which a group shows its error whole.
const shortTitle = 100

// differing returns a long text with only its start and the parts where it parts from each of the others.
func differing(text string, others []string) string {
	const lead, before, after = 24, 20, 36
	if len(text) <= shortTitle {
		return text
	}
	var forks []int
	for _, other := range others {
		if same := sharedStart(text, other); other != text && same > lead {
			forks = append(forks, same)
		}
	}
	if forks == nil {
		return shorten(text, shortTitle)
	}
	slices.Sort(forks)
	out := head(text, lead)
	shown := len(out)
	for _, fork := range forks {
		if from := len(head(text, fork-before)); from > shown {
			out, shown = out+blank+" ", from+strings.IndexByte(text[from:fork], ' ')+1
		}
		to := len(head(text, fork+after))
		out, shown = out+text[shown:to], to
	}
	if shown < len(text) {
		out += blank
	}
	return out
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

const quotes = "\"'`"

func isQuoted(word string) bool {
	return len(word) >= 2 && strings.Contains(quotes, word[:1]) && word[len(word)-1] == word[0]
}

func isSeparator(r rune) bool { return strings.ContainsRune(" \t:;,=()[]{}<>", r) }

// nextWord returns the start of text: a quotation, a URL, a word, or one separator.
func nextWord(text string) string {
	if isSeparator(rune(text[0])) {
		return text[:1]
	}
	if strings.Contains(quotes, text[:1]) {
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case text[0]:
				return text[:i+1]
			}
		}
	}
	ends := isSeparator
	if isURL(text) {
		ends = unicode.IsSpace
	}
	if end := strings.IndexFunc(text, ends); end > 0 {
		return text[:end]
	}
	return text
}

func isURL(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

// originOf returns "https://host/" for a URL, and "" for other text.
func originOf(text string) string {
	if isURL(text) {
		if u, err := url.Parse(text); err == nil {
			return u.Scheme + "://" + u.Hostname() + "/"
		}
	}
	return ""
}
