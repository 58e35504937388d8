package proctree

import "golang.org/x/sys/unix"

// tieToHandler has the kernel kill a process group when the handler dies, which
// the host brings about with no warning. Pdeathsig would miss the grandchildren.
//
// When one end of a pipe closes, the owner of the other end gets a signal if it
// asked for one. Only the handler holds this pipe, the group owns both ends, and
// the signal is SIGKILL. If the kernel refuses, the program runs untied.
func tieToHandler(group int) (release func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {}
	}
	for _, end := range ends {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
	return func() {
		_ = unix.Close(ends[0])
		_ = unix.Close(ends[1])
	}
}
