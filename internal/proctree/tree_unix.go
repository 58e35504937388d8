//go:build unix

package proctree

import (
	"os/exec"
	"syscall"
)

// Start starts cmd in a process group of its own, which its children inherit.
// The caller must call kill once.
func Start(cmd *exec.Cmd) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	group := cmd.Process.Pid
	release := tieToHandler(group)
	return func() {
		_ = syscall.Kill(-group, syscall.SIGKILL) // fails if all are gone
		_ = cmd.Process.Kill()                    // in case it left its group
		release()
	}, nil
}
