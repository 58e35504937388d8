package handlertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sbfunc/sbfunc/trigger"
)

// Load reads the messages in a file written by "sbfunc dlq list --json" or
// "sbfunc peek --json". A dead letter loses its reason and description, so that
// the process sees it as it first arrived. A file with no message is an error,
// since a test that loops over it would prove nothing.
func Load(path string) ([]*trigger.Data, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	var messages []*trigger.Data
	decoder := json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	for {
		var data trigger.Data
		switch err := decoder.Decode(&data); {
		case errors.Is(err, io.EOF) && len(messages) == 0:
			return nil, fmt.Errorf("%s holds no message", path)
		case errors.Is(err, io.EOF):
			return messages, nil
		case err != nil:
			return nil, fmt.Errorf(`%s: message %d is not of the form {"body": "…", "properties": {…}}: %w`, path, len(messages)+1, err)
		}
		delete(data.Properties, "DeadLetterReason")
		delete(data.Properties, "DeadLetterErrorDescription")
		messages = append(messages, &data)
	}
}
