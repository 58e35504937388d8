// Package content reads the body of trigger data as text, and writes trigger data as JSON.
package content

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/sbfunc/sbfunc/internal/format/datacontract"
)

// The keys of trigger data that this package needs. Package trigger, which imports
// this one, exports the first two.
const (
	contentTypeKey = "BrokerProperties.ContentType"
	timeToLiveKey  = "BrokerProperties.TimeToLive"

	// DecodedKey is true when the body is UTF-8 already, although its content type
	// names another charset. Its prefix keeps a sender from setting it.
	DecodedKey = "BrokerProperties.BodyDecoded"
)

// Content is the bytes of a body's text, and the charset that they are in.
type Content struct {
	bytes   string
	charset charset
	misread bool // the host read it as UTF-8, and it declares another charset
}

// UseBinary is the cure for a body that the host has damaged.
const UseBinary = `set "dataType": "binary" in function.json`

// Of returns what a body holds: without a DataContract wrapper or a byte order mark,
// and in the charset of that mark, else that of the content type, else UTF-8.
func Of(body string, properties map[string]any) Content {
	c := Content{bytes: body}
	contentType, _ := properties[contentTypeKey].(string)
	if text, ok := datacontract.String(body); ok {
		c.bytes = text
	} else if IsDecoded(properties) {
		c.misread = NeedsDecoding(contentType)
	} else {
		c.charset = declared(contentType)
		if inner, ok := datacontract.Bytes(body); ok {
			c.bytes = inner
		}
	}
	for _, m := range byteOrderMarks {
		if rest, ok := strings.CutPrefix(c.bytes, m.mark); ok {
			return Content{bytes: rest, charset: m.charset}
		}
	}
	return c
}

var byteOrderMarks = []struct {
	mark    string
	charset charset
}{
	{"\xef\xbb\xbf", charset{}},
	{"\xff\xfe", charset{"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}},
	{"\xfe\xff", charset{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}},
}

// IsDecoded reports whether trigger data has [DecodedKey].
func IsDecoded(properties map[string]any) bool {
	decoded, _ := properties[DecodedKey].(bool)
	return decoded
}

// IsGzip reports whether body starts as gzip does.
func IsGzip(body string) bool { return strings.HasPrefix(body, "\x1f\x8b\x08") }

// Text returns the content in UTF-8. Bad bytes stay as they are in UTF-8, and become
// U+FFFD in any other charset.
func (c Content) Text() string {
	if c.charset.encoding == nil {
		return c.bytes
	}
	text, _ := c.charset.encoding.NewDecoder().String(c.bytes) // replaces, never fails
	return text
}

// ValidText is Text, or an error if the content is not text in its charset. The error
// quotes nothing of the body.
func (c Content) ValidText() (string, error) {
	if IsGzip(c.bytes) {
		return "", errors.New("the body is compressed with gzip: have the sender write it uncompressed, or decompress Data.Body in a plain Process")
	}
	text := c.Text()
	switch name, encoding := c.charset.name, c.charset.encoding; {
	case encoding != nil:
		// U+FFFD marks bad bytes, unless the sender wrote that very character.
		if strings.Contains(text, "\uFFFD") {
			if again, err := encoding.NewEncoder().String(text); err != nil || again != c.bytes {
				return "", fmt.Errorf("the body has bytes that are not valid in its charset, %s", name)
			}
		}
	case c.misread && strings.Contains(text, "\uFFFD"):
		return "", errors.New("the host read the body as UTF-8, and lost characters of its charset: " + UseBinary)
	case utf8.ValidString(text):
	case name != "":
		return "", fmt.Errorf("the body is not valid UTF-8, and its charset %.40q is not a known one", name)
	default:
		return "", errors.New("the body is not valid UTF-8: have the sender name its charset in the content type, as in application/json; charset=iso-8859-1")
	}
	return text, nil
}
