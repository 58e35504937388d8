package main

import (
	"errors"
	"syscall"
)

var hoard [][]byte

// exhaustMemory caps this program alone. It touches none of what it takes, so the machine gives nothing.
func exhaustMemory() error {
	const limit, piece = 1 << 30, 128 << 20
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
		return err
	}
	for range 2 * limit / piece {
		hoard = append(hoard, make([]byte, piece))
	}
	return errors.New("this system does not keep to RLIMIT_AS")
}
