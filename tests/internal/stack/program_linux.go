package stack

import (
	"os/exec"
	"syscall"
)

// dieWithTest covers a test binary that times out or is killed, and runs no cleanup.
func dieWithTest(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
