package scaffold

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// textFile is a user's file as plain text with LF line ends. It remembers how the
// file was saved, so that an edit changes only the lines that it means to.
type textFile struct {
	name string
	text string

	raw      []byte
	encoding encoding.Encoding
	crlf     bool
}

var byteOrderMarks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

func (c *changes) read(name string) (*textFile, error) {
	raw, err := c.content(name)
	if err != nil {
		return nil, err
	}
	file := &textFile{name: name, raw: raw, encoding: encoding.Nop}
	for mark, marked := range byteOrderMarks {
		if bytes.HasPrefix(raw, []byte(mark)) {
			file.encoding = marked
		}
	}
	if file.text, err = file.encoding.NewDecoder().String(string(raw)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	// A file with both kinds of line end is left as it is.
	if file.crlf = strings.Count(file.text, "\r\n") == max(1, strings.Count(file.text, "\n")); file.crlf {
		file.text = strings.ReplaceAll(file.text, "\r\n", "\n")
	}
	return file, nil
}

func (f *textFile) encode() ([]byte, error) {
	text := f.text
	if f.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return f.encoding.NewEncoder().Bytes([]byte(text))
}

// insert moves what follows offset, so make several insertions from last to first.
func (f *textFile) insert(offset int, text string) {
	f.text = f.text[:offset] + text + f.text[offset:]
}

// indentAt returns the indentation of the line that holds offset.
func (f *textFile) indentAt(offset int) string {
	line := f.text[strings.LastIndex(f.text[:offset], "\n")+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// skipSpaceBack returns the end of the last visible text before offset.
func (f *textFile) skipSpaceBack(offset int) int {
	return len(strings.TrimRight(f.text[:offset], " \t\r\n"))
}

// list is the bracketed part of a JSON array or object, or of a Go literal or call.
type list struct {
	open, close int   // the offsets of the brackets
	starts      []int // where each item starts
	end         int   // where the last item ends
	// hasComma says that a comma follows the last item, and wantsComma that one should follow the new one.
	hasComma, wantsComma bool
}

// appendItem adds item to l on a line of its own, after any comments. A list that was
// on one line gets a line for each item, indented by one step.
func (f *textFile) appendItem(l list, item, step string) {
	outer := f.indentAt(l.open)
	indent := outer + step
	if n := len(l.starts); n > 0 && strings.Contains(f.text[l.open:l.starts[n-1]], "\n") {
		indent = f.indentAt(l.starts[n-1])
	}
	item = strings.ReplaceAll("\n"+item, "\n", "\n"+indent)
	if l.wantsComma {
		item += ","
	}

	oneLine := !strings.Contains(f.text[l.open:l.close], "\n")
	if tail := f.skipSpaceBack(l.close); strings.Contains(f.text[tail:l.close], "\n") {
		f.insert(tail+strings.Index(f.text[tail:], "\n"), item)
	} else {
		f.text = f.text[:tail] + item + "\n" + outer + f.text[l.close:]
	}
	if len(l.starts) > 0 && !l.hasComma {
		f.insert(l.end, ",")
	}
	for i := len(l.starts) - 1; oneLine && i >= 0; i-- {
		f.text = f.text[:f.skipSpaceBack(l.starts[i])] + "\n" + indent + f.text[l.starts[i]:]
	}
}
