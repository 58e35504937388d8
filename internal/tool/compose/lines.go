package compose

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/go-faster/jx"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/format/jsonc"
	"github.com/sbfunc/sbfunc/internal/format/jsonvalue"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

// maxLineSize holds any saved message. A byte of its body takes up to 6 as escaped text, and 4/3 as base64.
const maxLineSize = 8 * maxBodySize

const lineForm = `{"body": "text, or any JSON", "properties": {"BrokerProperties.MessageId": "1041", "region": "eu"}}`

// Line is a message, and where it stood in its file.
type Line struct {
	Number  int
	HasID   bool // the file gave the MessageId
	Message *azservicebus.Message
}

// Lines reads JSON Lines in trigger data's JSON form, up to the first bad line.
// The overrides replace each line's properties of the same names.
func Lines(r io.Reader, overrides map[string]any) ([]Line, error) {
	var lines []Line
	err := jsonc.EachLine(r, maxLineSize, func(number int, text []byte) error {
		m, err := parseLine(text, overrides)
		if err == nil {
			hasID := m.MessageID != nil
			lines = append(lines, Line{number, hasID, withID(m)})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return lines, nil
}

// Parse reads one message in trigger data's JSON form, as an editor saves it or a program
// writes it, on any number of lines. It adds no id.
func Parse(text []byte) (*azservicebus.Message, error) {
	m, err := parseLine(jsonc.Tidy(text), nil)
	if why, ok := errors.AsType[notInForm](err); ok {
		err = fmt.Errorf("%s: write it as %s", string(why), lineForm)
	}
	return m, err
}

func parseLine(text []byte, overrides map[string]any) (*azservicebus.Message, error) {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not UTF-8: save the file as UTF-8")
	}
	switch start := bytes.TrimSpace(text); {
	case bytes.HasPrefix(start, []byte("[")):
		return nil, notInForm("it starts a JSON array (jq -c '.[]' writes one element a line)")
	case bytes.HasPrefix(start, []byte(`"{`)):
		return nil, notInForm("it is JSON inside a JSON string (jq -c fromjson unwraps it)")
	}
	var fields map[string]json.RawMessage
	err := json.Unmarshal(text, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, notInForm(fmt.Sprintf("it is not one whole JSON object (%v, at byte %d)", syntax, syntax.Offset))
	}
	if err != nil {
		return nil, notInForm("it is not one whole JSON object")
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "body" && name != "bodyBase64" && name != "properties" && name != "saved" { // which only a restore reads
			return nil, notInForm(fmt.Sprintf("it has the unknown field %.40q", name))
		}
	}
	properties, err := parseProperties(fields["properties"])
	if err != nil {
		return nil, notInForm(`"properties" is not an object`)
	}
	m, err := parseBody(fields["body"], fields["bodyBase64"], properties)
	if err != nil {
		return nil, err
	}
	delete(properties, content.DecodedKey)
	recoverTypes(properties)
	maps.Copy(properties, overrides)
	return m, setProperties(m, properties)
}

type notInForm string

func (why notInForm) Error() string {
	return fmt.Sprintf("%s: write each message on one line, as %s", string(why), lineForm)
}

// parseBody corrects the charset among properties, if the body is no longer in it.
func parseBody(body, base64 json.RawMessage, properties map[string]any) (*azservicebus.Message, error) {
	var text string
	isText := bytes.HasPrefix(body, []byte(`"`)) && json.Unmarshal(body, &text) == nil
	switch {
	case base64 != nil:
		var exact []byte
		if json.Unmarshal(base64, &exact) != nil {
			return nil, errors.New(`"bodyBase64" is not base64: correct it, or remove it to send "body"`)
		}
		// Like JSON, the conversion to runes replaces each byte that is not UTF-8.
		if body != nil && text != string([]rune(content.Of(string(exact), properties).Text())) {
			return nil, errors.New(`"body" and "bodyBase64" differ: remove the one that you do not mean`)
		}
		return &azservicebus.Message{Body: exact}, nil
	case isText:
		if contentType, _ := properties[trigger.ContentType].(string); content.LeftItsCharset(text, properties) {
			properties[trigger.ContentType] = content.InUTF8(contentType)
		}
		return &azservicebus.Message{Body: []byte(text)}, nil
	case body != nil:
		return &azservicebus.Message{Body: body, ContentType: new(message.JSON)}, nil
	default:
		return nil, notInForm(`it has no "body"`)
	}
}

func parseProperties(object json.RawMessage) (map[string]any, error) {
	properties := make(map[string]any)
	if object == nil || string(object) == "null" {
		return properties, nil
	}
	err := jx.DecodeBytes(object).Obj(func(d *jx.Decoder, name string) (err error) {
		properties[name], err = jsonvalue.Read(d)
		return err
	})
	return properties, err
}
