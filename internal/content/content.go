// Package content turns a Go value into the body of a message.
package content

import "encoding/json"

// The content types that Encode gives.
const (
	Text   = "text/plain; charset=utf-8"
	Binary = "application/octet-stream"
	JSON   = "application/json"
)

// Encode returns a string as text, a []byte as it is, nil as an empty body with
// no content type, and anything else as JSON.
func Encode(value any) (body []byte, contentType string, err error) {
	switch v := value.(type) {
	case nil:
		return []byte{}, "", nil
	case string:
		return []byte(v), Text, nil
	case []byte:
		return v, Binary, nil
	default:
		body, err = json.Marshal(v)
		return body, JSON, err
	}
}
