package console

import (
	"bufio"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// fileName is one that a browser saves unchanged, though f may be named for an entity's path.
func (f *function) fileName(suffix string) string {
	return strings.ReplaceAll(f.Name, "/", "-") + "-" + suffix
}

const downloadSuffix = "dead-letters.jsonl"

// RestoreDownload returns the command that sends a download's dead letters again.
func (f *function) RestoreDownload() string { return f.RestoreCommand(f.fileName(downloadSuffix)) }

// attach makes the answer a file that no browser will show or run, whatever the sender called it.
func attach(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (c *Console) downloadBody(r request) (*page, error) {
	m, err := r.message(r.PathValue("list"))
	if err != nil {
		return nil, err
	}
	attach(r.w, r.function.fileName(m.Position.String()+".bin"))
	_, _ = io.WriteString(r.w, m.Body) // the browser may have cancelled
	return nil, nil
}

// download writes dead letters in the form that dlq restore reads, one at a time.
func (c *Console) download(r request) (*page, error) {
	_, filter, err := chosen(r)
	if err != nil {
		return nil, err
	}
	out, written := bufio.NewWriter(r.w), 0
	for m, err := range r.function.Scan(r.Context(), messages.Query{Filter: filter, DeadLetters: true}) {
		var line []byte
		if err == nil {
			line, err = m.Saved()
		}
		switch {
		case err != nil && written == 0:
			return nil, err
		case err != nil:
			panic(http.ErrAbortHandler) // so that the browser does not take half a file for the whole
		case written == 0:
			attach(r.w, r.function.fileName(downloadSuffix))
		}
		written++
		_, _ = out.Write(append(line, '\n')) // if the browser has gone, the context ends the scan
	}
	if written == 0 {
		return nil, fmt.Errorf("%w to download: none of those that you chose is among the dead letters now", messages.ErrNoMessage)
	}
	_ = out.Flush()
	return nil, nil
}
