package jsonc_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/format/jsonc"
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

func TestSyntaxErrorNamesItsCause(t *testing.T) {
	for content, want := range map[string]string{
		`{"a": "C:\hunter2\handler.exe"}`: "each backslash twice",
		"{\"a\": \"bin\\\",\n\"b\": 1}":   "each backslash twice",
		`{"a": "bin\\handler" "b": 1}`:    "missing comma",
		"{\n\u00a0}":                      "line 2, column 1: there is a no-break space",
		"{\"a\": \"\u00a0\" 1}":           "missing comma",
		"":                                "the file is empty",
		"\ufeff\r\n// none":               "the file is empty",
		"```json\n{}\n```\n":              "Markdown fence",
		"{\x00}\x00":                      "save it as UTF-8",
		"\ufeff{} // Zo\xeb":              "save it as UTF-8",
	} {
		if _, err := read(t, content); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestLimitsOfSizeAndNesting(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	brackets := strings.Repeat("[{", 1000)
	for name, test := range map[string]struct{ content, want string }{
		"at the limit":        {nested(1000), ""},
		"wide":                {"[" + strings.Repeat("{},", 5000) + "]", ""},
		"brackets in text":    {`["\/\"` + brackets + `"] /*` + brackets + `*/ //` + brackets, ""},
		"past the limit":      {nested(1001), "nested more than 1000 deep"},
		"endless":             {strings.Repeat("[", 512<<10), "nested more than 1000 deep"},
		"closed only in text": {strings.Repeat(`{"\/}":/*}*/`, 2000), "nested more than 1000 deep"},
		"too large":           {strings.Repeat("[", 8<<20), "larger than 512 KiB"},
	} {
		_, err := read(t, test.content)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestEachLinePassesOnALineThatIsNestedTooDeeply(t *testing.T) {
	line := strings.Repeat("[", 1001) + "1," + strings.Repeat("]", 1001)
	var got string
	err := jsonc.EachLine(strings.NewReader(line), 1<<20, func(_ int, text []byte) error {
		got = string(text)
		return nil
	})
	if err != nil || got != line {
		t.Errorf("the line was parsed, or failed with %v", err)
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

func TestEachLineHasALimit(t *testing.T) {
	const limit = 1 << 20
	var got []int
	file := strings.Repeat("1", limit/2) + "\n2\n" + strings.Repeat("3", limit+1)
	err := jsonc.EachLine(strings.NewReader(file), limit, func(_ int, text []byte) error {
		got = append(got, len(text))
		return nil
	})
	if !slices.Equal(got, []int{limit / 2, 1}) || fmt.Sprint(err) != "line 3: too long: it is over 1 MB" {
		t.Errorf("got %d, %v", got, err)
	}
}
