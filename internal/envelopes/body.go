package envelopes

import (
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

func contentOf(m *message.Message) content.Content {
	return content.Of(m.Body, map[string]any{trigger.ContentType: m.ContentType, content.DecodedKey: m.Decoded})
}

// wholeBody returns the payload of a format that keeps all else in properties, without
// the byte order mark that .NET writes and encoding/json refuses.
func wholeBody(m *Incoming) string {
	if content.NeedsDecoding(m.ContentType) { // the mark is then all that tells the true charset
		return m.Body
	}
	return strings.TrimPrefix(m.Body, "\ufeff")
}

// mediaType returns a content type in lower case, without its parameters.
func mediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(contentType string) bool {
	name := mediaType(contentType)
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")
}
