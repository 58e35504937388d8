package servicebus

import (
	"context"
	"math"

	"golang.org/x/sync/semaphore"
)

// gate is a [sync.RWMutex] for holding across a call to the SDK. Waiting for a
// mutex would stop the clock of a test that runs under testing/synctest.
type gate struct{ weights *semaphore.Weighted }

const everyone = math.MaxInt32

func newGate() gate { return gate{semaphore.NewWeighted(everyone)} }

func (g gate) enter()      { _ = g.weights.Acquire(context.Background(), 1) } // only a context can fail it
func (g gate) leave()      { g.weights.Release(1) }
func (g gate) enterAlone() { _ = g.weights.Acquire(context.Background(), everyone) }
func (g gate) leaveAlone() { g.weights.Release(everyone) }
