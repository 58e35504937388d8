// Package jsonc reads JSON files as editors save them and as the Functions host
// accepts them: with a byte order mark, comments and trailing commas.
package jsonc

import (
	"fmt"
	"os"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile returns the file as standard JSON, with each value still on its line.
func ReadFile(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// The added line break ends a comment on the last line.
	standard, err := hujson.Standardize(append(text, '\n'))
	if err != nil {
		// The parser quotes the text at fault after its position, and that text may be a secret.
		position, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return nil, fmt.Errorf("%s: not valid JSON at %s: look for a missing comma, bracket or straight double quote", path, position)
	}
	return standard, nil
}
