package external

import (
	"context"
	"errors"
	"os"

	"github.com/sbfunc/sbfunc/internal/format/jsonc"
)

const sendFileVariable = "SEND_FILE"

// sendFile is the path of an empty, private file, to which one run of a program writes
// the messages to send. It is "" where no file can be made, and the program runs without.
type sendFile string

func newSendFile() (sendFile, error) {
	file, err := os.CreateTemp("", "sbfunc-send-*.jsonl")
	if err != nil {
		return "", err
	}
	return sendFile(file.Name()), file.Close() // on Windows, an open file would lock the program out
}

// send opens the file anew, since the program may have put another in its place.
func (f sendFile) send(ctx context.Context) error {
	if f == "" {
		return nil
	}
	switch info, err := os.Stat(string(f)); {
	case err != nil:
		return err
	case !info.Mode().IsRegular(): // opening a pipe could wait for ever
		return errors.New("it is no longer a plain file")
	case info.Size() == 0:
		return nil
	}
	file, err := os.Open(string(f))
	if err != nil {
		return err
	}
	defer file.Close()
	return jsonc.EachLine(file, maxOutput, func(_ int, line []byte) error { return sendLine(ctx, line) })
}

func (f sendFile) remove() {
	if f != "" {
		_ = os.Remove(string(f))
	}
}
