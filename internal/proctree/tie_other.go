//go:build unix && !linux

package proctree

// tieToHandler does nothing: only Linux can kill a process group when another process dies.
func tieToHandler(int) (release func()) {
	return func() {}
}
