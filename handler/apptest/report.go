package apptest

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

const (
	reportedLines = 30
	// settledFirst is the host's error after each retry and dead letter, and so tells of no fault.
	settledFirst = "host: lock lost: the handler settled the message first"
)

// report says where the messages are, and how the log ends.
func (a *App) report() string {
	var text strings.Builder
	running, held := a.clock.load()
	fmt.Fprintf(&text, "apptest: %d running, %d held for a retry. The messages are here:\n", max(running-held, 0), held)
	census := a.bus.Census()
	for _, c := range census {
		fmt.Fprintf(&text, "  %s: %d waiting, %d locked, %d scheduled\n", c.Path, c.Total-c.Locked-c.Scheduled, c.Locked, c.Scheduled)
	}
	if len(census) == 0 {
		text.WriteString("  every queue and subscription is empty\n")
	}
	a.log.mu.Lock()
	defer a.log.mu.Unlock()
	return text.String() + "The log ends:\n  " + strings.Join(a.log.lines, "\n  ")
}

// tail keeps the last lines of a log that writes one at a time.
type tail struct {
	mu    sync.Mutex
	lines []string
}

func (t *tail) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(settledFirst)) {
		return len(line), nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines[max(len(t.lines)+1-reportedLines, 0):], strings.TrimSpace(string(line)))
	return len(line), nil
}
