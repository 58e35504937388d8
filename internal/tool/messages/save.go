package messages

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/jsonc"
)

const privateFile, privateFolder = 0o600, 0o700

// An archive is the file that dead letters are written to before they are removed.
// It is made when the first one comes, so a run that removes none leaves no file.
type archive struct {
	path   string // at first, "" for a new file in the user's cache folder
	target *Target
	run    string // marks this run's lines, since a file that the user names may have others
	named  bool
	file   *os.File
}

func newArchive(t *Target, path string) *archive {
	const length = 8
	return &archive{path: path, named: path != "", target: t, run: uuid.NewString()[:length]}
}

// undo returns the command that restores what this run has saved.
func (a *archive) undo() string {
	command := a.target.RestoreCommand(absolute(a.path))
	if a.named {
		command += " --run " + a.run
	}
	return command
}

// add returns once the messages are on the disk.
func (a *archive) add(group []*removal) error {
	if err := a.write(group); err != nil {
		return fmt.Errorf("cannot save the dead letters (%w): name another file with --save, or do without with --no-save", err)
	}
	return nil
}

func (a *archive) write(group []*removal) (err error) {
	switch {
	case a.file != nil:
	case a.path == "":
		err = a.createInCache()
	default:
		err = a.openToAppend()
	}
	if err != nil {
		return err
	}
	var lines []byte
	for _, each := range group {
		line, err := each.letter.savedBy(a.run)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	before, err := a.file.Stat()
	if err != nil {
		return err
	}
	// In one write, so that two runs with the same file do not mix their lines.
	if written, err := a.file.Write(lines); err != nil {
		// Half a line is of no use, but another run's lines must stay.
		if now, _ := a.file.Stat(); now != nil && now.Size() == before.Size()+int64(written) {
			_ = os.Truncate(a.path, before.Size())
		}
		return err
	}
	return a.file.Sync()
}

var notInFileName = regexp.MustCompile(`[^\w.-]+`)

// SaveFolder returns where a run saves dead letters when it is given no file.
func SaveFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "sbfunc", "dead-letters"), err
}

func (a *archive) createInCache() error {
	folder, err := SaveFolder()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, privateFolder); err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%.60s-*.jsonl", time.Now().UTC().Format("20060102T150405Z"), notInFileName.ReplaceAllString(a.target.entity.String(), "-"))
	if a.file, err = os.CreateTemp(folder, name); err != nil {
		return err
	}
	a.path = a.file.Name()
	return nil
}

// openToAppend keeps what the file has, which may be the only copy of earlier dead letters. It
// refuses a file that holds anything else, since a restore would too.
func (a *archive) openToAppend() (err error) {
	if info, err := os.Stat(a.path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", a.path)
	}
	if a.file, err = os.OpenFile(a.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, privateFile); err != nil {
		return err
	}
	info, err := a.file.Stat()
	if err != nil {
		return err
	}
	first, last := [2]byte{}, [1]byte{'\n'}
	if info.Size() > 0 {
		_, _ = a.file.ReadAt(first[:], 0) // a file of one byte has no mark
		if _, err := a.file.ReadAt(last[:], info.Size()-1); err != nil {
			return err
		}
	}
	if mark := string(first[:]); mark == "\xff\xfe" || mark == "\xfe\xff" {
		return errors.New(a.path + " is UTF-16, and the new lines would be UTF-8")
	}
	if err := a.checkLines(info.Size()); err != nil {
		return fmt.Errorf("%s holds something other than messages, and could not be restored: %w", a.path, err)
	}
	if last[0] != '\n' {
		if _, err := a.file.WriteString("\n"); err != nil {
			return err
		}
	}
	return os.Chmod(a.path, privateFile)
}

func (a *archive) checkLines(size int64) error {
	return jsonc.EachLine(io.NewSectionReader(a.file, 0, size), maxSavedLine, func(_ int, text []byte) error {
		if _, err := parseSavedLine(text); !errors.Is(err, errCutShort) { // as after a kill, or in the middle of another run's write
			return err
		}
		return nil
	})
}

func (a *archive) close() error {
	if a == nil || a.file == nil {
		return nil
	}
	return a.file.Close()
}
