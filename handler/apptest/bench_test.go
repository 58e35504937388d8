package apptest

import (
	"slices"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/handler"
)

// BenchmarkStart times an app of eight functions from its files to its first completed message.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		life := &victim{TB: b}
		s := startShop(life, failIfBad)
		s.Send("orders", handler.Message{Body: "tea"})
		s.Settle()
		b.StopTimer()
		equal(b, "the runs", s.ran(), []string{"orders tea"})
		for _, f := range slices.Backward(life.cleanups) {
			f()
		}
		b.StartTimer()
	}
}

// BenchmarkRetryLadder times five attempts, with over four hours in the retry queue between them.
func BenchmarkRetryLadder(b *testing.B) {
	s := startShop(b, failIfBad)
	for b.Loop() {
		s.Send("orders", handler.Message{Body: "bad"})
		s.Advance(5 * time.Hour)
	}
	equal(b, "dead letters", len(s.DeadLetters("orders")), b.N)
}
