package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/jsonc"
)

// maxSavedLine holds the largest message that any tier takes, with each byte escaped.
const maxSavedLine = 1 << 30

// A Backup is the dead letters in a file that came from one function or entity.
type Backup struct {
	origin   origin // zero for version 1, which does not say
	letters  []*Message
	version1 []*azservicebus.ReceivedMessage
}

// ReadSaved reads a whole file of saved dead letters, up to the first bad line. If run is
// not empty, it takes only what that run added.
func ReadSaved(r io.Reader, run string, notify Notifier) ([]*Backup, error) {
	var backups []*Backup
	of := func(o origin) *Backup {
		i := slices.IndexFunc(backups, func(b *Backup) bool { return b.origin == o })
		if i < 0 {
			i, backups = len(backups), append(backups, &Backup{origin: o})
		}
		return backups[i]
	}
	err := jsonc.EachLine(r, maxSavedLine, func(number int, text []byte) error {
		switch line, err := parseSavedLine(text); {
		case errors.Is(err, errCutShort):
			notify.notef("Line %d is cut short, and is left out. If sbfunc was killed while it wrote that line, the dead letter is still in its queue.", number)
		case err != nil:
			return err
		case run != "" && value(line.Saved).Run != run:
		case line.Saved == nil:
			stored, err := readVersion1(text)
			b := of(origin{})
			b.version1 = append(b.version1, stored)
			return err
		default:
			m, err := line.letter()
			b := of(line.Saved.origin)
			b.letters = append(b.letters, m)
			return err
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case backups == nil && run != "":
		return nil, fmt.Errorf("it holds no dead letter of the run %q", run)
	case backups == nil:
		return nil, errors.New("it holds no dead letter")
	}
	return backups, nil
}

func (b *Backup) String() string {
	return fmt.Sprintf("%s on %s", cmp.Or(b.origin.Function, b.origin.Entity), b.origin.Namespace)
}

// IsIn reports whether the backup is of the function and the entity that the user named, if any.
func (b *Backup) IsIn(w Where) bool {
	agrees := func(named, saved string) bool { return named == "" || saved == "" || strings.EqualFold(named, saved) }
	return agrees(w.Function, b.origin.Function) && agrees(living(w.Entity), living(b.origin.Entity))
}

// living returns a path without its dead-letter queue.
func living(path string) string {
	e := app.ParseEntity(path)
	e.DeadLetters = false
	return e.String()
}

// Open returns the target that the dead letters came from. That must be in their own
// namespace, unless the user has named another.
func (b *Backup) Open(w Where) (*Target, error) {
	if b.origin == (origin{}) {
		t, err := Open(w)
		if err == nil && len(t.passedOver) > 0 {
			t.Close()
			return nil, errors.New("the file does not say whose its dead letters are, and you may mean a disabled function: name one with --function")
		}
		return t, err
	}
	w.Function, w.Entity = cmp.Or(b.origin.Function, w.Function), b.origin.Entity
	t, err := Open(w)
	if err == nil && !t.connectionNamed && !strings.EqualFold(t.Namespace(), b.origin.Namespace) {
		t.Close()
		return nil, fmt.Errorf("the dead letters are from %s, and this app uses %s: name the namespace that you mean with --connection", b.origin.Namespace, t.Namespace())
	}
	return t, err
}

// PlanRestore chooses saved dead letters to send as [Target.PlanResubmit] would have, and calls visit, which may be nil, with each.
func (t *Target) PlanRestore(ctx context.Context, b *Backup, resubmission Resubmission, visit func(*Message) error) (*Plan, error) {
	return t.planCopies(ctx, resubmission, func(p *Plan, accept func(*Message) (bool, error)) error {
		p.restoring = true
		type twin struct {
			Position
			stamp
		}
		seen := map[twin]bool{} // a run after a kill saves some again
		for _, m := range b.lettersOf(t) {
			if seen[twin{m.Position, m.stamp()}] || !resubmission.matches(m) {
				continue
			}
			seen[twin{m.Position, m.stamp()}] = true
			accepted, err := accept(m)
			if accepted && visit != nil {
				err = visit(m)
			}
			if err != nil {
				return err
			}
			if accepted {
				p.saved = append(p.saved, m)
			}
		}
		if p.Count = len(p.saved); p.Count > 0 {
			p.Notes = append(p.Notes, b.notes(ctx, t, p.Destination)...)
		}
		p.resubmit.sortBySession(p.saved)
		return nil
	})
}

// lettersOf takes those of version 1 to be the target's.
func (b *Backup) lettersOf(t *Target) []*Message {
	letters := slices.Clone(b.letters)
	for _, stored := range b.version1 {
		m := newMessage(stored, queue{Entity: t.queues(true)[0].Entity, origin: t.origin()})
		m.restoredFrom = "restore"
		letters = append(letters, m)
	}
	return letters
}

func (b *Backup) notes(ctx context.Context, t *Target, destination string) (notes []string) {
	if len(b.version1) > 0 {
		notes = append(notes, fmt.Sprintf("The file does not say where %s came from, so they are taken to be from %s on %s.",
			Plural(len(b.version1), "dead letter"), t.home(), t.Namespace()))
	}
	if clause := t.dropsDuplicates(ctx, destination); clause != "" {
		notes = append(notes, clause+". The copies have new ids, so only a second restore of the same lines in that time is dropped.")
	}
	return notes
}

func (r *run) restoreAll(ctx context.Context) error {
	for rest := r.saved; len(rest) > 0; {
		var group []*removal
		for ; len(rest) > 0 && len(group) < r.turns.most(); rest = rest[1:] {
			next, err := r.begin(ctx, rest[0])
			if err != nil {
				return err
			}
			group = append(group, next)
		}
		err := r.resubmit.send(ctx, group, r.Notify)
		for _, each := range group {
			r.count(each, each.sent)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RestoreCommand returns the whole command that restores a file of the target's dead letters, from any folder.
func (t *Target) RestoreCommand(path string) string {
	words := []string{"sbfunc", "dlq", "restore", path}
	if t.function.Name != "" || !t.connectionNamed {
		words = append(words, "--dir", absolute(t.dir))
	}
	if t.connectionNamed { // by its name, since a connection string is a secret
		words = append(words, "--connection", t.Namespace())
	}
	for i := range words {
		words[i] = shellWord(words[i])
	}
	return strings.Join(words, " ")
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // with no working folder, it is as good as it was
	return cmp.Or(whole, path)
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case runtime.GOOS == "windows":
		return `"` + word + `"`
	default:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
}
