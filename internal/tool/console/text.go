package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

// html/template keeps a message's text from being markup. Passing it through line or text
// also spells out the characters that would not show, or would reorder what is around them.
var templateFuncs = template.FuncMap{
	"line":     terminal.Line,
	"text":     terminal.Text,
	"advice":   advice,
	"sentence": sentence,
	"isLocal":  func(namespace string) bool { return app.Connection{Namespace: namespace}.IsLoopback() },
	"number":   number,
	"count":    count,
	"plural":   plural,
	"byteSize": byteSize,
	"relative": relative,
	"ago":      ago,
	"utc":      func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"rfc3339":  func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
}

var english = message.NewPrinter(language.English)

func number(n int) string { return english.Sprint(n) }

func count(c messages.Count) string {
	if c.AtLeast {
		return english.Sprint(c.N) + "+"
	}
	return english.Sprint(c.N)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func byteSize(n int) string {
	switch {
	case n < 1<<10:
		return plural(n, "byte")
	case n < 1<<20:
		return fmt.Sprintf("%.4g KB", float64(n*10>>10)/10)
	default:
		return fmt.Sprintf("%.4g MB", float64(n*10>>20)/10)
	}
}

// relative returns a time as "5 min ago" or "in 2 h".
func relative(t time.Time) string { return ago(time.Since(t)) }

// ago takes a negative age for a time to come.
func ago(age time.Duration) string {
	const day = 24 * time.Hour
	var amount string
	switch d := age.Abs(); {
	case d < 5*time.Second:
		return "just now"
	case d < time.Minute:
		amount = fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		amount = fmt.Sprintf("%d min", d/time.Minute)
	case d < 2*day:
		amount = fmt.Sprintf("%d h", d/time.Hour)
	default:
		amount = fmt.Sprintf("%d days", d/day)
	}
	if age < 0 {
		return "in " + amount
	}
	return amount + " ago"
}

// onThePage rewords the advice that names a flag for which the page has a control.
var onThePage = strings.NewReplacer(
	"add --reason ", "choose the group ",
	"raise --timeout", "wait longer",
	"look at sbfunc dlq list", "look at its dead letters",
	": see sbfunc dlq list", "",
	"is busy, so this waits for it", "has been busy, so this has had to wait", // a page shows it afterwards too
	"--skip is", "skipping is",
)

// advice returns an error or a note of package messages for the page.
func advice(errorOrNote any) string {
	return terminal.Line(onThePage.Replace(fmt.Sprint(errorOrNote)))
}

// sentence is advice that stands by itself.
func sentence(err error) string {
	text := strings.TrimSuffix(advice(err), ".") + "."
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// shorten keeps the start and the end of a text, which is where a wrapped error has its cause.
// The result is a copy, so it does not keep the whole text in memory.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return head(text, limit/2) + " … " + tail(text, limit/2)
}

// head returns up to limit bytes of text, and cuts no character in two.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for back := 1; back < utf8.UTFMax && limit > 0 && !utf8.RuneStart(text[limit]); back++ {
		limit--
	}
	return text[:limit]
}

// tail is [head] for the end of text.
func tail(text string, limit int) string {
	from := max(len(text)-limit, 0)
	for from > 0 && from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return text[from:]
}
