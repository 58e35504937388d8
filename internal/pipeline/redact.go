package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/redact"
)

// redacting hides secrets in the lines that a process logs.
type redacting struct {
	slog.Handler
	secrets *redact.Redactor
}

func (h redacting) Handle(ctx context.Context, r slog.Record) error {
	clean := slog.NewRecord(r.Time, r.Level, h.secrets.Replace(r.Message), r.PC)
	for a := range r.Attrs {
		clean.AddAttrs(h.attr(a))
	}
	return h.Handler.Handle(ctx, clean)
}

func (h redacting) WithAttrs(attrs []slog.Attr) slog.Handler {
	return redacting{h.Handler.WithAttrs(h.attrs(attrs)), h.secrets}
}

func (h redacting) WithGroup(name string) slog.Handler {
	return redacting{h.Handler.WithGroup(name), h.secrets}
}

func (h redacting) attrs(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = h.attr(a)
	}
	return clean
}

// attr keeps a value's type unless it has a secret to hide.
func (h redacting) attr(a slog.Attr) slog.Attr {
	var text string
	switch a.Value = a.Value.Resolve(); a.Value.Kind() {
	case slog.KindGroup:
		return slog.GroupAttrs(a.Key, h.attrs(a.Value.Group())...)
	case slog.KindString:
		text = a.Value.String()
	case slog.KindAny:
		text = fmt.Sprintf("%+v", a.Value.Any())
		if bytes, ok := a.Value.Any().([]byte); ok {
			text = string(bytes)
		} else if encoded := asJSON(a.Value.Any()); h.secrets.Replace(encoded) != encoded {
			text = encoded // which, unlike the above, follows pointers
		}
	}
	if clean := h.secrets.Replace(text); clean != text {
		return slog.String(a.Key, clean)
	}
	return a
}

// asJSON returns what a JSON log would show of value.
func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = recovering(func() error { return encoder.Encode(value) }) // the log reports a value that cannot be encoded
	return strings.TrimSpace(text.String())
}
