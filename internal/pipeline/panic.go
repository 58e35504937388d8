package pipeline

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// panicError keeps the stack apart from the text, which callers may see.
type panicError struct {
	text  string
	stack string
}

func (e *panicError) Error() string { return e.text }

// recovering calls the user's code in f, and turns a panic into an error.
func recovering(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &panicError{fmt.Sprint("panic: ", value), string(debug.Stack())}
		}
	}()
	return f()
}

// unmatched is in no error, so looking for it visits every error inside another.
type unmatched struct{ error }

// callUser is recovering, and returns the user's error in a form whose methods do not panic,
// as those of a nil pointer do, however deeply it is wrapped. It keeps the outcome that it asks for.
func callUser(f func() error) error {
	err := recovering(f)
	if err == nil {
		return nil
	}
	var asked *ending
	broken := recovering(func() error {
		asked, _ = errors.AsType[*ending](err)
		_, _ = errors.AsType[unmatched](err)
		_, _ = errors.Is(err, unmatched{}), err.Error()
		return nil
	})
	if broken == nil {
		return err
	}
	err = fmt.Errorf("%s (this error holds a nil pointer: %w)", fmt.Sprint(err), broken) // fmt survives what Error does
	if asked != nil {
		return &ending{kind: asked.kind, reason: asked.reason, delay: asked.delay, cause: err}
	}
	return err
}
