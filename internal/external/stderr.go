package external

import (
	"bytes"
	"log/slog"
)

const (
	maxLogLines      = 1000
	maxLogLineLength = 4 << 10
)

// stderrLog logs a program's stderr line by line, and keeps its start for a failure's text.
type stderrLog struct {
	logger *slog.Logger
	start  []byte
	line   []byte
	lines  int
}

func (s *stderrLog) Write(p []byte) (int, error) {
	s.start = appendUpTo(s.start, p, maxQuote)
	for part := range bytes.Lines(p) {
		s.line = appendUpTo(s.line, part, maxLogLineLength)
		if part[len(part)-1] == '\n' {
			s.endLine()
		}
	}
	return len(p), nil
}

func (s *stderrLog) endLine() {
	line := bytes.TrimRight(s.line, "\r\n")
	s.line = s.line[:0]
	if len(line) == 0 {
		return
	}
	switch s.lines++; {
	case s.lines <= maxLogLines:
		s.logger.Info("program output", "stderr", string(line))
	case s.lines == maxLogLines+1:
		s.logger.Warn("the rest of the program's stderr is not logged", "maxLines", maxLogLines)
	}
}

func appendUpTo(dst, src []byte, limit int) []byte {
	return append(dst, src[:min(len(src), limit-len(dst))]...)
}
