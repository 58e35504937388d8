// Package jsonc reads JSON files as editors save them and as the Functions host
// accepts them: with a byte order mark, comments and trailing commas.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/scanner"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxSize = 512 << 10
	// maxDepth is ours to check: the parser recurses until the stack overflows.
	maxDepth = 1000
)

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
	standard, err := standardize(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return standard, nil
}

// standardize returns a copy of text without comments and trailing commas.
func standardize(text []byte) ([]byte, error) {
	if err := survey(text); err != nil {
		return nil, err
	}
	// The added line break ends a comment on the last line.
	standard, err := hujson.Standardize(append(bytes.Clone(text), '\n'))
	if err != nil {
		// The parser quotes the text at fault after its position, and that text may be a secret.
		position, fault, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
		return nil, fmt.Errorf("not valid JSON at %s: %s", position, hint(text, fault))
	}
	return standard, nil
}

func hint(text []byte, fault string) string {
	switch {
	case bytes.Contains(text, []byte{0}) || strings.Contains(fault, "invalid UTF-8"):
		return "the text is in another encoding, so save it as UTF-8"
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		return "the text is in a Markdown fence, so delete the lines of backticks"
	case strings.Contains(fault, `invalid literal: "`) && strings.Contains(fault, `\`):
		return `write each backslash twice, as in "C:\\tools", or write a path with slashes`
	default:
		return "look for a missing comma, bracket or straight double quote"
	}
}

// survey finds the faults that the parser would not survive, or would not name. It looks
// outside strings and comments, which end where Go's do.
func survey(text []byte) error {
	var s scanner.Scanner
	s.Init(bytes.NewReader(text))
	s.Mode = scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	s.Error = func(*scanner.Scanner, string) {} // the parser says what is wrong
	token := s.Scan()
	if token == scanner.EOF {
		return errors.New("the file is empty, or has only comments: write a JSON object in it")
	}
	for depth := 0; token != scanner.EOF; token = s.Scan() {
		switch token {
		case '[', '{':
			if depth++; depth > maxDepth {
				return fmt.Errorf("values are nested more than %d deep", maxDepth)
			}
		case ']', '}':
			depth--
		}
		if name, invisible := invisibles[token]; invisible {
			return fmt.Errorf("not valid JSON at line %d, column %d: there is %s (%U), as copying from a web page can leave: delete it, and any others", s.Line, s.Column, name, token)
		}
	}
	return nil
}

// invisibles look like nothing, or like a space, in an editor.
var invisibles = map[rune]string{
	'\u00a0': "a no-break space", '\u202f': "a no-break space", '\u3000': "a wide space", '\u200b': "a space with no width", '\ufeff': "a byte order mark",
}
