package standalone

import (
	"slices"
	"testing"
)

func TestWhoLosesASeat(t *testing.T) {
	s, full := newSeats(2), make(chan struct{})
	close(full) // so that reserve does not wait
	var evicted []string
	accept := func(name string) *seat {
		t.Helper()
		if !s.reserve(t.Context(), full) {
			t.Fatal("there is no room for " + name)
		}
		return s.take(func() { evicted = append(evicted, name) })
	}
	runDry := func(seat *seat) {
		seat.move(asking)
		seat.move(empty)
	}

	a, b := accept("a"), accept("b")
	a.move(empty) // a timer that fired as its message came
	if s.reserve(t.Context(), full) {
		t.Fatal("a session is accepted though two are busy")
	}

	runDry(b)
	runDry(a)
	c := accept("c")
	if !slices.Equal(evicted, []string{"b"}) || b.move(working) {
		t.Errorf("%q were evicted, want the one that was empty longest, and for good", evicted)
	}

	if !s.reserve(t.Context(), full) || !a.move(working) || s.take(nil) != nil {
		t.Error("a session whose message came just in time did not keep its seat")
	}
	c.move(gone)
	if accept("d"); len(evicted) != 1 {
		t.Errorf("%q were evicted, though a seat was free", evicted)
	}
}
