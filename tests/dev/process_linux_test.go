package dev_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestHandlerNeverOutlivesDev(t *testing.T) {
	t.Parallel()
	for signal, wantCode := range map[syscall.Signal]int{syscall.SIGINT: 0, syscall.SIGTERM: 0, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := stack.Start(t, stack.App{})
			s.Send(stack.Requests, script.Script{Gate: "never", IgnoreContext: true}.Message("m"))
			handler := s.AwaitRuns("m", 1)[0].PID
			if handler != s.HandlerPID() || !isRunning(handler) {
				t.Fatalf("the process %d is not the running handler", handler)
			}
			if err := syscall.Kill(s.PID(), signal); err != nil {
				t.Fatal(err)
			}
			if code := s.Wait(); code != wantCode {
				t.Errorf("exit code %d, want %d", code, wantCode)
			}
			stack.Await(t, "the handler to end", func() bool { return !isRunning(handler) })
		})
	}
}

// isRunning is false for a zombie too, which a container may never reap.
func isRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
