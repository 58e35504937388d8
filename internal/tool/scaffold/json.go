package scaffold

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sbfunc/sbfunc/internal/format/jsonc"
)

// jsonFile edits JSON in place, so the user's comments, order and layout stay.
// After its first error it does nothing, and editJSON returns that error.
type jsonFile struct {
	*textFile
	err error
}

// A jsonPath leads to a value. Each step is the key of a member, in any letter
// case, or a having.
type jsonPath []any

// having picks the first object in an array that has these strings, in any letter case.
type having map[string]string

func (p jsonPath) to(steps ...any) jsonPath { return slices.Concat(p, steps) }

// editJSON plans an edit of the file, if the app has it.
func (c *changes) editJSON(name string, edit func(*jsonFile)) error {
	if !c.exists(name) {
		return nil
	}
	if c.planned(name) == nil {
		if _, err := jsonc.ReadFile(c.path(name)); err != nil { // for its limits, and errors that quote no secret
			return err
		}
	}
	text, err := c.read(name)
	if err != nil {
		return err
	}
	file := &jsonFile{textFile: text}
	if edit(file); file.err != nil {
		return fmt.Errorf("%s: %w", name, file.err)
	}
	return c.update(text)
}

// find returns nil if there is no value at path.
func (f *jsonFile) find(path jsonPath) *hujson.Value {
	root, err := hujson.Parse([]byte(f.text + "\n")) // which ends a comment on the last line
	if err != nil {
		f.err = cmp.Or(f.err, errors.New("cannot be edited: save it as UTF-8"))
	}
	if f.err != nil {
		return nil
	}
	value := &root
	for _, step := range path {
		if value = child(value, step); value == nil {
			return nil
		}
	}
	return value
}

func child(parent *hujson.Value, step any) *hujson.Value {
	switch container := parent.Value.(type) {
	case *hujson.Object:
		for i, member := range container.Members {
			if key, ok := step.(string); ok && isText(&member.Name, key) {
				return &container.Members[i].Value
			}
		}
	case *hujson.Array:
		for i := range container.Elements {
			if want, ok := step.(having); ok && want.matches(&container.Elements[i]) {
				return &container.Elements[i]
			}
		}
	}
	return nil
}

func (h having) matches(object *hujson.Value) bool {
	for key, text := range h {
		if !isText(child(object, key), text) {
			return false
		}
	}
	return true
}

func isText(value *hujson.Value, text string) bool {
	if value == nil {
		return false
	}
	literal, ok := value.Value.(hujson.Literal)
	return ok && strings.EqualFold(literal.String(), text)
}

func (f *jsonFile) has(path jsonPath) bool {
	value := f.find(path)
	return value != nil && value.Value.Kind() != 'n'
}

// set puts JSON text at path, whose last step is a key. It makes the objects on the way.
func (f *jsonFile) set(path jsonPath, text string) {
	if old := f.find(path); old != nil {
		f.text = f.text[:old.StartOffset] + text + f.text[old.EndOffset:]
		return
	}
	parent := path[:len(path)-1]
	f.appendTo(parent, "{}", oneLine(path[len(parent)])+": "+text)
}

// setIfMissing puts a string or a number at path, unless the user has a value there.
func (f *jsonFile) setIfMissing(path jsonPath, value any) {
	if !f.has(path) {
		f.set(path, oneLine(value))
	}
}

// push adds JSON text to the array at path, which it makes if need be.
func (f *jsonFile) push(path jsonPath, text string) { f.appendTo(path, "[]", text) }

func (f *jsonFile) appendTo(path jsonPath, empty, item string) {
	if len(path) > 0 && !f.has(path) {
		f.set(path, empty)
	}
	container := f.find(path)
	if container == nil {
		return
	}
	if byte(container.Value.Kind()) != empty[0] {
		f.err = fmt.Errorf("the value at %v must be of the form %s", path, empty)
		return
	}
	l := list{open: container.StartOffset, close: container.EndOffset - 1}
	add := func(first, last hujson.Value) {
		l.starts, l.end = append(l.starts, first.StartOffset), last.EndOffset
		l.hasComma = last.AfterExtra != nil // how hujson marks a trailing comma
		l.wantsComma = l.hasComma
	}
	switch container := container.Value.(type) {
	case *hujson.Object:
		for _, member := range container.Members {
			add(member.Name, member.Value)
		}
	case *hujson.Array:
		for _, element := range container.Elements {
			add(element, element)
		}
	}
	step := "  "
	if match := firstIndent.FindStringSubmatch(f.text); match != nil {
		step = match[1]
	}
	f.appendItem(l, strings.ReplaceAll(item, "\t", step), step)
}

var firstIndent = regexp.MustCompile(`\n([ \t]+)"`)

// indented returns value as JSON with a tab for each level. A filter keeps its < and >.
func indented(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	_ = encoder.Encode(value) // this package's values all encode
	return strings.TrimSpace(text.String())
}

// oneLine returns value as JSON such as { "name": "orders" }.
func oneLine(value any) string {
	return lineBreak.ReplaceAllString(breakInBracket.ReplaceAllString(indented(value), "$1$2"), " ")
}

var (
	lineBreak      = regexp.MustCompile(`\n\t*`)
	breakInBracket = regexp.MustCompile(`(\[)\n\t*|\n\t*(\])`)
)
