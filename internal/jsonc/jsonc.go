// Package jsonc reads JSON files as editors save them and as the Functions host
// accepts them: with a byte order mark, comments and trailing commas.
package jsonc

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize also bounds nesting, for which the parser has no limit but the stack's.
const maxSize = 512 << 10

// ReadFile returns the file as standard JSON, with each value still on its line.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxSize {
		return nil, fmt.Errorf("%s: larger than %d KiB, the limit for a file of settings", path, maxSize>>10)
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
