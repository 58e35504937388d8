// Package console serves an operator's jobs as a web page: counts, dead letters in groups,
// resubmitting, deleting and sending. Package messages does the work, as it does for the commands.
//
// The server writes every page, and keeps what takes long (counts, listings and jobs) in the
// background. The page's script asks for the same page again, and shows what has changed.
package console

import (
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/loopback"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// Options says where a console listens, and what it allows.
type Options struct {
	Address  string // a loopback address; port 0 picks a free one
	ReadOnly bool
	// Notify hears what each resubmit and delete has done, since the page forgets it with the console.
	Notify messages.Notifier
	// Now is the clock by which figures age and are read again. The default is time.Now.
	Now func() time.Time
	// Listen takes the place of the machine's network, for a console that runs inside a test.
	Listen func(network, address string) (net.Listener, error)
}

func (o Options) listen() (net.Listener, error) {
	if o.Listen != nil {
		return o.Listen("tcp", o.Address)
	}
	return loopback.Listen(o.Address, "the console acts with your credentials")
}

// Console is a running console. It does not connect to a bus until a page needs it.
type Console struct {
	options  Options
	guard    *guard
	server   *http.Server
	work     *background
	listings *listings
	jobs     *jobs

	mu        sync.Mutex
	functions []*function
	opened    []*function // those that the app no longer has too, since a job may be using one
	openErr   error       // why there are no functions
}

// Start serves the console until Close. It shows no function until [Console.Load].
func Start(options Options) (*Console, error) {
	listener, err := options.listen()
	if err != nil {
		return nil, err
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	work := newBackground(options.Now)
	c := &Console{options: options, guard: newGuard(listener.Addr()), work: work, listings: newListings(work), jobs: &jobs{work: work}}
	c.server = &http.Server{Handler: c.handler(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = c.server.Serve(listener) }() // ends with Close
	return c, nil
}

// URL returns the address that lets a browser in. It has the token.
func (c *Console) URL() string { return "http://" + c.guard.hosts[0] + "/?token=" + c.guard.token }

// Load reads the app, and may be called again when the app has changed. After an error
// the console keeps the functions that it has, and with none it shows the error.
func (c *Console) Load(where messages.Where) error {
	targets, err := messages.OpenAll(where)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.openErr = err; err != nil {
		return err
	}
	c.functions = nil
	for _, target := range targets {
		i := slices.IndexFunc(c.opened, func(f *function) bool { return f.is(target) })
		if i >= 0 {
			target.Close()
		} else {
			i, c.opened = len(c.opened), append(c.opened, newFunction(target))
		}
		c.functions = append(c.functions, c.opened[i])
	}
	return nil
}

func (c *Console) app() ([]*function, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.functions, c.openErr
}

// Close stops the jobs as Ctrl-C stops a command: each finishes the message in hand, and unlocks the rest.
func (c *Console) Close() {
	_ = c.server.Close() // its error is only the listener's
	c.work.stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.opened {
		f.Close()
	}
}
