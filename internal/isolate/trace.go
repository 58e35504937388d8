package isolate

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// maxTrace keeps a crash among thousands of goroutines to a log line of a size that collectors take.
const maxTrace = 64 << 10

var (
	traceStart = regexp.MustCompile(`^(panic: |fatal error: |runtime: |SIG[A-Z]+: |unexpected fault address )`)
	causeLine  = regexp.MustCompile(`(?m)^(panic: |fatal error: |SIG[A-Z]+: ).*`)
)

// traceCatcher passes a child's stderr on, but for the runtime's report of a crash.
// That goes to the log as one line, with its secrets hidden.
type traceCatcher struct {
	out io.Writer

	line, trace []byte
	lastLine    string
}

func (t *traceCatcher) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if t.line = append(t.line, part...); bytes.HasSuffix(part, []byte("\n")) || len(t.line) > maxTrace {
			t.endLine()
		}
	}
	return len(p), nil
}

func (t *traceCatcher) endLine() {
	switch {
	case t.trace == nil && !traceStart.Match(t.line):
		_, _ = t.out.Write(t.line) // there is nowhere to report a log that fails
		t.lastLine = strings.TrimSpace(string(t.line))
	case len(t.trace) < maxTrace:
		t.trace = append(t.trace, t.line...)
	}
	t.line = t.line[:0]
}

// lastWords returns the best guess at why a child ended.
func (t *traceCatcher) lastWords() string {
	return cmp.Or(string(causeLine.Find(t.trace)), t.lastLine, "it wrote no error")
}

func (t *traceCatcher) crash(status string) *pipeline.Crash {
	c := &pipeline.Crash{Status: status, Cause: string(causeLine.Find(t.trace)), Trace: string(t.trace)}
	if c.Cause == "" && status == "signal: killed" {
		c.Cause = "it may have run out of memory"
	}
	return c
}
