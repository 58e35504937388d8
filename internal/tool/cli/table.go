package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

const (
	reasonWidth = 40
	typeWidth   = 60
	textWidth   = 100
	alignedRows = 250
)

// A messagePrinter writes messages in one format.
type messagePrinter interface {
	print(*messages.Message) error
	Flush() error
}

type jsonLines struct{ *bufio.Writer }

func (j jsonLines) print(m *messages.Message) error {
	line, err := m.Saved()
	if err == nil {
		_, err = j.Write(append(line, '\n'))
	}
	return err
}

type column struct {
	title string
	cell  func(*messages.Message) string
}

// An id is never cut, since other commands take it.
var (
	firstColumns = []column{
		{"SEQ", func(m *messages.Message) string { return m.Position.String() }},
		{"ID", func(m *messages.Message) string { return terminal.Line(m.MessageID) }},
		{"AGE", func(m *messages.Message) string { return age(m.EnqueuedTime) }},
		{"ATTEMPTS", func(m *messages.Message) string { return fmt.Sprint(m.Attempts) }},
	}
	entityColumn      = column{"ENTITY", func(m *messages.Message) string { return terminal.Line(m.Entity.String()) }}
	stateColumn       = column{"STATE", func(m *messages.Message) string { return string(m.State) }}
	dueColumn         = column{"DUE", func(m *messages.Message) string { return due(m.Due) }}
	typeColumn        = column{"TYPE", func(m *messages.Message) string { return terminal.Cell(m.Type(), typeWidth) }}
	sessionColumn     = column{"SESSION", func(m *messages.Message) string { return terminal.Line(m.SessionID) }}
	bodyColumn        = column{"BODY", func(m *messages.Message) string { return terminal.Cell(m.Text(), textWidth) }}
	reasonColumn      = column{"REASON", func(m *messages.Message) string { return terminal.Cell(m.Reason, reasonWidth) }}
	descriptionColumn = column{"DESCRIPTION", func(m *messages.Message) string { return terminal.Cell(m.Description, textWidth) }}
)

// messageTable aligns a page of rows at a time, so that a long queue starts to show at once.
type messageTable struct {
	*tabwriter.Writer
	columns []column
	rows    int
}

func newMessageTable(out io.Writer, more ...column) *messageTable {
	return &messageTable{Writer: newTabWriter(out), columns: slices.Concat(firstColumns, more)}
}

func newDeadLetterTable(out io.Writer) *messageTable {
	return newMessageTable(out, reasonColumn, typeColumn, descriptionColumn)
}

func newTabWriter(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func (t *messageTable) print(m *messages.Message) error {
	var titles, cells []string
	for _, c := range t.columns {
		titles, cells = append(titles, c.title), append(cells, c.cell(m))
	}
	if t.rows == 0 {
		writeRow(t, titles...)
	}
	writeRow(t, cells...)
	if t.rows++; t.rows%alignedRows == 0 {
		return t.Flush()
	}
	return nil
}

// writeRow is for a tabwriter, which reports a failure when it is flushed.
func writeRow(table io.Writer, cells ...string) {
	for i := range cells {
		cells[i] = cmp.Or(cells[i], "-")
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
}

// age returns "" for the zero time.
func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	const day = 24 * time.Hour
	switch d := time.Since(since); {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	}
}

func due(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}
