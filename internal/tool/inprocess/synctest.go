package inprocess

import "runtime"

// UseOneCore is for the TestMain of a package whose simulations have many goroutines. In Go 1.26, the
// race detector crashes if two threads fire timers of one synctest bubble at once (go.dev/issue/78156).
func UseOneCore() { runtime.GOMAXPROCS(1) }
