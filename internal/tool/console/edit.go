package console

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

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
	ID, Description  string
	URL, MessageURL  string
	Warnings         []string
	Body, Properties string
	Base64           bool // the body is not text
	Err              error

	message *messages.Message
	stored  jsonForm
}

// load leaves an editor that can be shown even after an error, so that what was typed is not lost.
func (e *editor) load(r request) error {
	ref, _ := r.ref("dead") // r.message has the same error
	e.name(r.function, ref)
	m, err := r.message("dead")
	if err != nil {
		return err
	}
	if len(m.Body) > maxTyped {
		return refuse(http.StatusRequestEntityTooLarge, "The body is over %s. Edit it with sbfunc dlq resubmit --seq %s --edit.", byteSize(maxTyped), m.Position)
	}
	e.name(r.function, refOf(m))
	e.message, e.Body, e.Warnings, e.Description = m, m.Text(), m.Warnings(), shorten(firstLine(m.Description), longestText)
	if e.Base64 = !isText(e.Body); e.Base64 {
		e.Body = base64.StdEncoding.EncodeToString([]byte(m.Body))
	}
	line, err := m.JSON()
	if err != nil {
		return err
	}
	var properties bytes.Buffer
	err = errors.Join(json.Unmarshal(line, &e.stored), json.Indent(&properties, e.stored.Properties, "", "  "))
	e.Properties = properties.String()
	return err
}

func (e *editor) name(f *function, ref messages.Ref) {
	e.ID, e.URL, e.MessageURL = ref.ID, f.messageURL("dead", ref, "/edit"), f.messageURL("dead", ref, "")
}

func (e *editor) page(status int) *page {
	return &page{template: "edit", status: status, Title: "Edit and resubmit", Tab: "dead", Data: e}
}

func (c *Console) editForm(r request) (*page, error) {
	e := new(editor)
	if err := e.load(r); err != nil {
		return nil, err
	}
	return e.page(http.StatusOK), nil
}

func (c *Console) edit(r request) (*page, error) {
	body, properties := r.PostForm.Get("body"), r.PostForm.Get("properties")
	e := new(editor)
	if e.Err = e.load(r); e.Err != nil {
		e.Body, e.Properties = body, properties
		return e.page(errorPage(r, e.Err).status), nil
	}
	var edited []byte
	if edited, e.Err = e.take(body, properties); e.Err != nil {
		return e.page(http.StatusUnprocessableEntity), nil
	}
	filter, err := choice{"ref": {refOf(e.message).String()}, "reason": {shownReason(e.message)}}.filter()
	if err != nil {
		return nil, err
	}
	first := newRemoval(r, "Resubmit", choice{})
	first.Removal.Editor = e.URL
	return r.redirect(c.resubmit(first, messages.Resubmission{Filter: filter, Edited: edited}).URL())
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
	return text, e.message.CheckChange(text)
}

// checkJSON names the line of a fault.
func checkJSON(text string) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w, on line %d", err, 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"))
	}
	return err
}
