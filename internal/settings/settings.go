// Package settings reads the SBFUNC_ app settings, and judges them together with
// the app's files.
package settings

import (
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
)

// What a host tells the handler that it starts.
const (
	// PortSetting is where to listen.
	PortSetting = "FUNCTIONS_CUSTOMHANDLER_PORT"
	// WorkerIDSetting shows that there is a host, since a test that plays one sets only the port.
	WorkerIDSetting = "FUNCTIONS_CUSTOMHANDLER_WORKER_ID"
	// CoreToolsSetting is set under func start, where the host frames its calls otherwise.
	CoreToolsSetting = "FUNCTIONS_CORETOOLS_ENVIRONMENT"
)

// The defaults that do not come from the host or the broker.
const (
	DefaultMaxAttempts  = 5
	DefaultLockDuration = time.Minute
	DefaultDrain        = 15 * time.Second
)

// LogFormat is how the handler writes a log line.
type LogFormat string

// The values of SBFUNC_LOG_FORMAT. Text is the default.
const (
	LogText LogFormat = "text"
	LogJSON LogFormat = "json"
)

// MaxLockDuration is the longest lock that Service Bus gives.
const MaxLockDuration = 5 * time.Minute

// Function is all that the adapter knows about one function before its first message.
type Function struct {
	app.Function
	Policy
	// Timer marks a function with no message, no entity and no connection of its own.
	Timer bool

	FunctionTimeout    time.Duration
	MaxAutoLockRenewal time.Duration

	// RetryQueue is where retries wait, if they are not held.
	RetryQueue string
	// RetryFunction listens on RetryQueue, and runs this function's process.
	RetryFunction app.Function
	ThrottleAfter int // 0: never

	// HostSlots is how many messages the host hands over at once, the held ones included.
	HostSlots          int
	MaxConcurrent      int
	ConsumeImmediately bool
	LockDuration       time.Duration // 0: ask the broker
	Timeout            time.Duration // 0: the whole budget
	LogLevel           slog.Level

	// Isolate lets a message that is suspected of crashing the handler run in a child.
	Isolate bool
	// IdentifyBy is the key of the property that the idempotency key is made from, if any.
	IdentifyBy string

	Reply       bool
	ReplyErrors bool
	ReplyRules  ReplyRules

	// SendConnection is where Send sends. Its Setting is empty if there is none.
	SendConnection app.Connection

	// At most one of Command and URL is set. Treat all three as secret.
	Command    []string
	URL        *url.URL
	URLHeaders http.Header
}

// Replies reports whether the function ever sends a reply.
func (f Function) Replies() bool { return f.Reply || f.ReplyErrors }

// Triggers returns the enabled functions whose messages run f's process: f itself, and its retry function.
func (f Function) Triggers() []app.Function {
	return slices.DeleteFunc([]app.Function{f.Function, f.RetryFunction}, func(t app.Function) bool { return t.Name == "" || t.Disabled })
}

// Setting returns the name of f's own setting, such as SBFUNC_ORDERS_RETRY_QUEUE.
func (f Function) Setting(name string) string { return functionPrefix(f.Name) + "_" + name }

// Result is the judgement on an app. Each error and warning is one line that names
// the settings or files at fault, and the fix. With any error, the app must not start.
type Result struct {
	// Functions are those with an enabled trigger. A retry function is only in its
	// owner's RetryFunction. A bad value is replaced by its default.
	Functions []Function
	// Disabled are the others, for the tools. Their faults are not reported.
	Disabled []Function
	// Timers are the enabled timer functions that have a process.
	Timers []Function
	// Standalone means that the program receives for itself, with no host.
	Standalone bool
	// Drain is how long a standalone program's stop lets running processes finish. It may be 0.
	Drain time.Duration
	// HealthAddress is where a standalone program serves its probes, if anywhere.
	HealthAddress string
	// SendConnection is that of the HTTP functions.
	SendConnection app.Connection

	LogLevel  slog.Level
	LogFormat LogFormat
	Errors    []error
	Warnings  []string
}

// Load reads the app's SBFUNC_ settings and judges them. hasProcess reports
// whether the program has a Go process for a function.
func Load(a *app.App, hasProcess func(function string) bool) Result {
	values, err := loadValues(a)
	if err != nil {
		return Result{Errors: []error{err}}
	}
	return Judge(a, values, hasProcess)
}
