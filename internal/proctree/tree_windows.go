package proctree

import (
	"fmt"
	"os/exec"

	"golang.org/x/sys/windows"
)

// Start starts cmd and puts it in a job, which its children join from then on.
// The caller must call kill once.
func Start(cmd *exec.Cmd) (kill func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	_ = cmd.Process.WithHandle(func(process uintptr) {
		_ = windows.AssignProcessToJobObject(job, windows.Handle(process)) // fails if it has exited
	})
	return func() {
		_ = windows.TerminateJobObject(job, 1)
		_ = cmd.Process.Kill() // in case it could not join
		_ = windows.CloseHandle(job)
	}, nil
}
