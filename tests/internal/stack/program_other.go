//go:build !linux

package stack

import "os/exec"

func dieWithTest(*exec.Cmd) {}
