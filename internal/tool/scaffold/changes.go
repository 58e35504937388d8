package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// Report says what a command did. Paths are relative to the app, with forward slashes.
type Report struct {
	Created []string
	Changed []string
	// Advice is what is left for the user to do or to know, a paragraph each.
	Advice []string
}

// changes collects a command's writes, so that it can make all of them or none.
type changes struct {
	dir    string
	main   layout.Main // "" if the app has no Go source
	files  []change
	advice []string
	// undos reverse what apply has done so far, in the order that it was done.
	undos []func() error
}

type change struct {
	name          string
	before, after []byte // before is nil for a new file
}

func (c *changes) path(name string) string { return filepath.Join(c.dir, filepath.FromSlash(name)) }

// planned returns the change to a file, or nil.
func (c *changes) planned(name string) *change {
	if i := slices.IndexFunc(c.files, func(file change) bool { return file.name == name }); i >= 0 {
		return &c.files[i]
	}
	return nil
}

// exists and content see the files as they will be.
func (c *changes) exists(name string) bool { return c.planned(name) != nil || c.onDisk(name) }

func (c *changes) content(name string) ([]byte, error) {
	if file := c.planned(name); file != nil {
		return file.after, nil
	}
	return os.ReadFile(c.path(name))
}

func (c *changes) onDisk(name string) bool {
	_, err := os.Lstat(c.path(name))
	return err == nil
}

func (c *changes) create(name string, content []byte) {
	c.files = append(c.files, change{name: name, after: content})
}

// update plans to replace a file with its edited text, if that differs.
func (c *changes) update(file *textFile) error {
	after, err := file.encode()
	if err != nil || bytes.Equal(file.raw, after) {
		return err
	}
	if earlier := c.planned(file.name); earlier != nil {
		earlier.after = after
	} else {
		c.files = append(c.files, change{file.name, file.raw, after})
	}
	return nil
}

// rewrite plans a file's new text, given the old. That is "" for a file that does not exist.
func (c *changes) rewrite(name string, edit func(string) string) error {
	if !c.exists(name) {
		c.create(name, []byte(edit("")))
		return nil
	}
	file, err := c.read(name)
	if err != nil {
		return err
	}
	file.text = edit(file.text)
	return c.update(file)
}

func (c *changes) advise(format string, args ...any) {
	c.advice = append(c.advice, fmt.Sprintf(format, args...))
}

// apply writes the files, and then asks accept. If either fails, it puts everything back.
func (c *changes) apply(accept func() error) (Report, error) {
	var report Report
	for _, file := range c.files {
		write, list := c.replace, &report.Changed
		if file.before == nil {
			write, list = c.writeNew, &report.Created
		}
		if err := write(file); err != nil {
			return Report{}, c.undo(err)
		}
		*list = append(*list, file.name)
	}
	if err := accept(); err != nil {
		return Report{}, c.undo(err)
	}
	slices.Sort(report.Created)
	slices.Sort(report.Changed)
	report.Advice = c.advice
	return report, nil
}

func (c *changes) undo(cause error) error {
	var errs []error
	for _, undo := range slices.Backward(c.undos) {
		errs = append(errs, undo())
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w\nSome files could not be put back: %w", cause, err)
	}
	return fmt.Errorf("nothing was changed: %w", cause)
}

func (c *changes) writeNew(file change) error {
	path := c.path(file.name)
	if err := c.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	c.undos = append(c.undos, func() error { return os.Remove(path) })
	_, err = out.Write(file.after)
	return errors.Join(err, out.Close())
}

func (c *changes) makeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return err
	}
	if err := c.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	// The folder is new, so all that is in it is ours.
	c.undos = append(c.undos, func() error { return os.RemoveAll(path) })
	return nil
}

func (c *changes) replace(file change) error {
	path, err := filepath.EvalSymlinks(c.path(file.name))
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	mode := info.Mode().Perm()
	if mode&0o200 == 0 { // a rename would not notice
		return fmt.Errorf("%s is read-only", file.name)
	}
	if err := swap(path, file.after, mode); err != nil {
		return err
	}
	c.undos = append(c.undos, func() error { return swap(path, file.before, mode) })
	return nil
}

// swap replaces a file in one step, so that a full disk cannot leave half of it.
func swap(path string, content []byte, mode fs.FileMode) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), ".sbfunc-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(content)
	if err := errors.Join(err, temporary.Close(), os.Chmod(temporary.Name(), mode)); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
