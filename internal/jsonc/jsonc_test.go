package jsonc_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/jsonc"
)

func read(t *testing.T, content string) ([]byte, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "host.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return jsonc.ReadFile(path)
}

func TestReadFileAcceptsWhatEditorsSave(t *testing.T) {
	for name, content := range map[string]string{
		"byte order mark": "\ufeff{\"a\":1}",
		"UTF-16":          "\xff\xfe{\x00\"\x00a\x00\"\x00:\x001\x00}\x00",
		"comments":        "/* top */ {\r\n\"a\": 1 // one\r\n} // end",
		"trailing comma":  `{"a": 1,}`,
	} {
		standard, err := read(t, content)
		var got struct{ A int }
		if err != nil || json.Unmarshal(standard, &got) != nil || got.A != 1 {
			t.Errorf("%s: got %q, %v", name, standard, err)
		}
	}
}

func TestSyntaxErrorGivesThePlaceAndNotTheText(t *testing.T) {
	_, err := read(t, "{\n\"key\": hunter2}")
	if err == nil || !strings.Contains(err.Error(), "host.json: not valid JSON at line 2, column 8") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestEndlessNestingIsAnError(t *testing.T) {
	for size, want := range map[int]string{512 << 10: "not valid JSON", 8 << 20: "larger than 512 KiB"} {
		if _, err := read(t, strings.Repeat("[", size)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%d brackets: got %v, want %q", size, err, want)
		}
	}
}

func TestEachLineAcceptsWhatPeopleType(t *testing.T) {
	const file = "\ufeff// orders\r\n{\"a\": \"x//y\",}, \r\n\r\n\ufeff{\"a\": \"z\"} // last\nnonsense"
	var got []string
	err := jsonc.EachLine(strings.NewReader(file), 1<<20, func(number int, text []byte) error {
		var line struct{ A string }
		err := json.Unmarshal(text, &line)
		got = append(got, fmt.Sprint(number, line.A))
		return err
	})
	if !slices.Equal(got, []string{"2x//y", "4z", "5"}) || err == nil || !strings.HasPrefix(err.Error(), "line 5: ") {
		t.Errorf("got %q, %v", got, err)
	}
}
