package external

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

// exitRejected is EX_DATAERR of sysexits.h: the input is at fault, so no retry can help.
const exitRejected = 65

// Command returns a process that runs argv, which must not be empty, once for each
// message. dir is the working directory, and the base of a relative program path.
// Errors name the program but not its arguments, which may be secret. secrets are
// hidden in its stderr, but not in its stdout, which is the result.
func Command(argv []string, dir string, secrets *redact.Redactor) func(context.Context, *trigger.Data) (any, error) {
	var warnOnce sync.Once
	return func(ctx context.Context, data *trigger.Data) (any, error) {
		form, err := content.NewJSON(data.Body, data.Properties)
		if err != nil {
			return nil, fmt.Errorf("write the trigger data as JSON: %w", err)
		}
		sends, err := newSendFile()
		defer sends.remove()
		if err != nil { // as on a read-only disk, where a program that sends nothing must still run
			warnOnce.Do(func() {
				pipeline.Logger(ctx).Warn("the program has no "+sendFileVariable+", so it cannot send: set TMPDIR to a folder that can be written", "error", err)
			})
		}
		// With Dir set, a relative path starts there, and a bare name is looked up in PATH.
		cmd := exec.Command(filepath.FromSlash(argv[0]), argv[1:]...)
		cmd.Dir = dir
		cmd.Env = withMessage(ctx, cmd.Environ(), sends)

		var stdout bytes.Buffer
		stderr := stderrLog{logger: pipeline.Logger(ctx), secrets: secrets}
		err = run(ctx, cmd, func(stdin io.Writer) {
			if form.Write(stdin) == nil { // a program need not read its input
				_, _ = io.WriteString(stdin, "\n")
			}
		}, &stdout, &stderr)
		if !errors.Is(err, errFlood) { // the limit may have cut a secret in two
			stderr.endLine()
		}
		if err == nil {
			if err := sends.send(ctx); err != nil {
				return nil, fmt.Errorf("program %s: its %s: %w", argv[0], sendFileVariable, err)
			}
			return reply.Message{Body: stdout.Bytes(), ContentType: contentType(stdout.Bytes())}, nil
		}
		if cmd.Process == nil {
			return nil, fmt.Errorf("program %s cannot be started: %w%s", argv[0], err, startHint(err))
		}
		err = withQuote(fmt.Errorf("program %s: %w", argv[0], err), stderr.quote())
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitRejected {
			return nil, pipeline.DeadLetter(reply.ReasonRejected, err)
		}
		return nil, err
	}
}

// withMessage puts the message's trace, idempotency key and send file in env, in place of any
// that the handler inherited.
func withMessage(ctx context.Context, env []string, sends sendFile) []string {
	env = slices.DeleteFunc(env, func(entry string) bool {
		return strings.HasPrefix(entry, "TRACEPARENT=") || strings.HasPrefix(entry, "TRACESTATE=") || strings.HasPrefix(entry, sendFileVariable+"=")
	})
	if sends != "" {
		env = append(env, sendFileVariable+"="+string(sends))
	}
	for name, value := range traceFields(ctx) {
		env = append(env, strings.ToUpper(name)+"="+value)
	}
	return append(env, "IDEMPOTENCY_KEY="+pipeline.Key(ctx)) // the last of a name wins
}

func startHint(err error) string {
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, exec.ErrDot):
		return ": install it, or give its path from the app's folder, like ./bin/program"
	case errors.Is(err, fs.ErrNotExist):
		return ": check its path from the app's folder; a script needs a #! line that names an installed interpreter and ends in LF"
	case errors.Is(err, fs.ErrPermission):
		return ": make it executable (chmod +x), or name its interpreter first"
	case errors.Is(err, syscall.ENOEXEC):
		return ": build it for this system, or name its interpreter first"
	}
	return ""
}

func contentType(stdout []byte) string {
	start := bytes.TrimLeft(stdout, " \t\r\n")
	switch {
	case !utf8.Valid(stdout):
		return message.Binary
	case len(start) > 0 && (start[0] == '{' || start[0] == '[') && json.Valid(start):
		return message.JSON
	}
	return message.Text
}
