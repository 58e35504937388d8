// Package order is what the cases' handler and their test agree on. The process
// posts a [Run] to the test, and obeys the [Order] that comes back.
package order

// App settings.
const (
	// DirectorSetting is the test's URL.
	DirectorSetting = "CASE_DIRECTOR"
	// AddressSetting has main listen there before it reaches handler.Start.
	AddressSetting = "CASE_ADDRESS"
)

// The app's functions. Each has a queue of its own name.
const (
	Single    = "single"
	Batch     = "batch"
	Bystander = "bystander"
)

// Events is the queue to which the process sends.
const Events = "events"

// Run is one call of the process.
type Run struct {
	ID string
	// PID is the program that the process runs in, and Handler the one that has the message. They differ in a child.
	PID, Handler int
}

// InChild reports whether the run is isolated.
func (r Run) InChild() bool { return r.PID != r.Handler }

// Order is how the process ends.
type Order string

const (
	Succeed Order = "succeed"
	Fail    Order = "fail"
	// Oversend sends a small event and then one that the broker refuses for its size, and succeeds.
	Oversend Order = "oversend"
	// Hang ignores the context.
	Hang Order = "hang"
)

// Orders that end the program.
const (
	Exit     Order = "exit"
	Panic    Order = "panic" // in another goroutine
	Overflow Order = "overflow"
	Exhaust  Order = "exhaust" // its memory, under a cap
)

// Crashes reports whether the order ends the program.
func (o Order) Crashes() bool { return o == Exit || o == Panic || o == Overflow || o == Exhaust }
