package inprocess

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
)

// HostLogger returns a logger for the local host that writes its lines from level up, and all
// the handler's as they came. Each line is one call of w, which must be safe for concurrent use.
func HostLogger(w io.Writer, level slog.Level) *slog.Logger {
	return slog.New(hostLog{slog.NewTextHandler(w, nil), w, level})
}

type hostLog struct {
	slog.Handler
	out   io.Writer
	level slog.Level
}

func (h hostLog) Handle(ctx context.Context, r slog.Record) error {
	if line, ok := strings.CutPrefix(r.Message, "handler: "); ok {
		_, err := fmt.Fprintln(h.out, line)
		return err
	}
	if r.Level < h.level {
		return nil
	}
	return h.Handler.Handle(ctx, r)
}

func (h hostLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.Handler = h.Handler.WithAttrs(attrs)
	return h
}
