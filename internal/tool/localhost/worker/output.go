package worker

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
)

const (
	maxLine          = 64 << 10 // a longer line is logged in pieces
	quotedErrorLines = 3
)

// output logs the handler's stdout or stderr line by line, at the host's levels.
type output struct {
	log      *slog.Logger
	isStderr bool
	await    string

	mu         sync.Mutex // a handler inside this program may write after its end
	pending    []byte
	lastErrors []string
	found      chan<- struct{} // if not nil, it is closed after the first line that has await
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for piece := range bytes.Lines(p) {
		o.pending = append(o.pending, piece...)
		if piece[len(piece)-1] == '\n' || len(o.pending) >= maxLine {
			o.flush()
		}
	}
	return len(p), nil
}

// end logs a last line that has no newline, and returns the last errors.
func (o *output) end() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flush()
	return slices.Clone(o.lastErrors)
}

func (o *output) flush() {
	line := strings.TrimRight(string(o.pending), "\r\n")
	o.pending = o.pending[:0]
	if line == "" {
		return
	}
	level := slog.LevelInfo
	switch {
	case o.isStderr && strings.Contains(strings.ToLower(line), "warn"):
		level = slog.LevelWarn
	case o.isStderr:
		level = slog.LevelError
		o.lastErrors = append(o.lastErrors, line)
		o.lastErrors = o.lastErrors[max(0, len(o.lastErrors)-quotedErrorLines):]
	}
	o.log.Log(context.Background(), level, "handler: "+line)
	if o.found != nil && strings.Contains(line, o.await) {
		close(o.found)
		o.found = nil
	}
}
