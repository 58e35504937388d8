package console

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/compose"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// maxTyped is the largest body that a form takes.
const maxTyped = 1 << 20

// jsonForm is the form of [messages.Message.JSON].
type jsonForm struct {
	Body       *string         `json:"body,omitempty"`
	BodyBase64 *string         `json:"bodyBase64,omitempty"`
	Properties json.RawMessage `json:"properties"`
}

// An editor is the two fields in which a dead letter is changed.
type editor struct {
	Row              *row
	Body, Properties string
	Base64           bool // the body is not text
	Err              error

	message *messages.Message
	stored  jsonForm
}

func newEditor(r request) (*editor, error) {
	m, err := r.message("dead")
	if err != nil {
		return nil, err
	}
	if len(m.Body) > maxTyped {
		return nil, refuse(http.StatusRequestEntityTooLarge, "The body is over %s. Edit it with sbfunc dlq resubmit --seq %s --edit.", byteSize(maxTyped), m.Position)
	}
	e := &editor{Row: newRow(r.function, m), Body: m.Text(), message: m}
	if e.Base64 = !isText(e.Body); e.Base64 {
		e.Body = base64.StdEncoding.EncodeToString([]byte(m.Body))
	}
	line, err := m.JSON()
	if err != nil {
		return nil, err
	}
	var properties bytes.Buffer
	err = errors.Join(json.Unmarshal(line, &e.stored), json.Indent(&properties, e.stored.Properties, "", "  "))
	e.Properties = properties.String()
	return e, err
}

func (e *editor) page(status int) *page {
	return &page{template: "edit", status: status, Title: "Edit and resubmit", Tab: "dead", Data: e}
}

func (c *Console) editForm(r request) (*page, error) {
	e, err := newEditor(r)
	if err != nil {
		return nil, err
	}
	return e.page(http.StatusOK), nil
}

func (c *Console) edit(r request) (*page, error) {
	e, err := newEditor(r)
	if err != nil {
		return nil, err
	}
	changed, err := e.take(r.PostForm.Get("body"), r.PostForm.Get("properties"))
	if err != nil {
		e.Err = err
		return e.page(http.StatusUnprocessableEntity), nil
	}
	one := choice{"seq": {e.Row.Position.String()}, "reason": {e.Row.Reason()}}
	filter, err := one.filter()
	if err != nil {
		return nil, err
	}
	change := func(context.Context, *messages.Message) ([]byte, error) { return changed, nil }
	return r.redirect(c.resubmit(r, choice{}, messages.Resubmission{Filter: filter, Change: change}).URL())
}

// A browser sends every line break of a field as CRLF.
var unixLines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// take puts what was typed into the editor, and returns the message's JSON form with those changes.
// A body that was not touched keeps its exact bytes.
func (e *editor) take(body, properties string) ([]byte, error) {
	form, before := e.stored, e.Body
	e.Body, e.Properties = unixLines.Replace(body), properties
	if err := checkJSON(properties); err != nil {
		return nil, fmt.Errorf("the properties are not JSON: %w", err)
	}
	form.Properties = json.RawMessage(properties)
	touched := e.Body != unixLines.Replace(before)
	switch {
	case !touched:
	case e.Base64:
		form.Body, form.BodyBase64 = nil, new(strings.Join(strings.Fields(body), ""))
	case strings.Contains(before, "\r\n"):
		form.Body, form.BodyBase64 = &body, nil
	default:
		form.Body, form.BodyBase64 = &e.Body, nil
	}
	text, err := json.Marshal(form)
	if err != nil {
		return nil, err
	}
	if err := e.message.CheckChange(text); err != nil {
		return nil, err
	}
	if m, err := compose.Parse(text); err == nil && touched && !e.Base64 && m.ContentType != nil && strings.Contains(strings.ToLower(*m.ContentType), "json") {
		if err := checkJSON(e.Body); err != nil {
			return nil, fmt.Errorf("the body is not JSON, though its content type says so: %w", err)
		}
	}
	return text, nil
}

// checkJSON names the line of a fault.
func checkJSON(text string) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w, on line %d", err, 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"))
	}
	return err
}
