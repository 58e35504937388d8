package program

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strconv"
	"unicode/utf16"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// newConsoleLogger returns a logger of key=value or JSON lines, with control characters escaped.
// The host takes a line on stdout for information, and one on stderr for an error,
// or for a warning if it contains "warn".
func newConsoleLogger(stdout *lineBuffer, stderr io.Writer, level slog.Level, format settings.LogFormat) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	to := func(w io.Writer) slog.Handler { return slog.NewTextHandler(w, options) }
	if format == settings.LogJSON {
		to = func(w io.Writer) slog.Handler { return slog.NewJSONHandler(printable{w}, options) }
	}
	return slog.New(split{
		routine:   to(stdout),
		unhurried: to(later{stdout}),
		trouble:   to(keepErrors{stderr}),
	})
}

type split struct{ routine, unhurried, trouble slog.Handler }

func (s split) Enabled(ctx context.Context, level slog.Level) bool {
	return s.routine.Enabled(ctx, level)
}

func (s split) Handle(ctx context.Context, record slog.Record) error {
	switch {
	case record.Level >= slog.LevelWarn:
		return s.trouble.Handle(ctx, record)
	case pipeline.Unhurried(ctx):
		return s.unhurried.Handle(ctx, record)
	}
	return s.routine.Handle(ctx, record)
}

func (s split) WithAttrs(attrs []slog.Attr) slog.Handler {
	return split{s.routine.WithAttrs(attrs), s.unhurried.WithAttrs(attrs), s.trouble.WithAttrs(attrs)}
}

func (s split) WithGroup(name string) slog.Handler {
	return split{s.routine.WithGroup(name), s.unhurried.WithGroup(name), s.trouble.WithGroup(name)}
}

// keepErrors escapes one letter of each "warn" in an error line, as in "wa\u0072ning".
// Unquoting the value gives it back. slog writes each line in one call.
type keepErrors struct{ io.Writer }

var (
	errorLine  = regexp.MustCompile(`^(time=\S+ level=|\{"time":"[^"]+","level":")ERROR`)
	warn       = regexp.MustCompile(`(?i)warn`)
	keyOrValue = regexp.MustCompile(`"(?:\\.|[^"\\])*"|[^\s="]+`)
)

func (w keepErrors) Write(line []byte) (int, error) {
	if !errorLine.Match(line) || !warn.Match(line) {
		return w.Writer.Write(line)
	}
	_, err := w.Writer.Write(keyOrValue.ReplaceAllFunc(line, func(text []byte) []byte {
		if !warn.Match(text) {
			return text
		}
		if text[0] != '"' {
			text = strconv.AppendQuote(nil, string(text))
		}
		return warn.ReplaceAllFunc(text, func(word []byte) []byte { return fmt.Appendf(nil, `%s\u%04x%s`, word[:2], word[2], word[3:]) })
	}))
	return len(line), err
}

// printable escapes the characters that JSON allows as they are, and that a terminal would act on.
type printable struct{ io.Writer }

var unprintable = regexp.MustCompile(`[\x7f-\x9f\p{Cf}]`)

func (w printable) Write(line []byte) (int, error) {
	if !bytes.ContainsFunc(line, func(r rune) bool { return r >= 0x7f }) {
		return w.Writer.Write(line)
	}
	_, err := w.Writer.Write(unprintable.ReplaceAllFunc(line, func(char []byte) (escaped []byte) {
		for _, unit := range utf16.Encode(bytes.Runes(char)) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		return escaped
	}))
	return len(line), err
}
