// Package apptest runs a whole function app inside a test, from the app's own files. Its
// messages pass through the local bus, the SDK, the local host and the real handler, all in
// memory. Each app has a bus of its own, so tests may run in parallel.
//
//	app := apptest.Start(t, "../..", functions)
//	app.Send("orders", handler.Message{Body: order})
//	app.Advance(3 * time.Hour) // through every retry
//	if dead := app.DeadLetters("orders"); len(dead) != 1 {
//		t.Errorf("got %d dead letters, want 1", len(dead))
//	}
//
// The app's clock stands still until [App.Advance] or [App.Call] moves it. A process's
// own time.Now and its deadline stay real, and a schedule made from time.Now counts as that delay.
package apptest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localhost"
)

// App is a running function app. Call its methods from the test's own goroutine, since a
// failure ends the test. A wait that takes a minute of real time is a failure.
type App struct {
	t        testing.TB
	files    *app.App
	entities localbus.Config
	patience time.Duration

	network inprocess.Network
	bus     *localbus.Bus
	client  *azservicebus.Client
	sender  *servicebus.SidePath
	url     func() string

	clock   clock
	repeats repeats
	call    call
	log     tail
}

// Start runs the app whose host.json is in dir until the test ends. Give it what main gives
// [handler.Start]. It fails the test if the handler would not start.
//
// The queues and topics are those of emulator.json. The settings are those of
// local.settings.json, or else its sample, and any SBFUNC_ variable of the environment. Every
// Service Bus connection leads to the test's bus, whichever namespace it names. The app always has a host.
//
// If the test fails, its output ends with where the messages are, and the log's last lines.
func Start(t testing.TB, dir string, functions handler.Functions, options ...handler.Option) *App {
	t.Helper()
	a := &App{t: t, patience: time.Minute}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = a.start(dir, a.configure(functions, options))
	}
	if err != nil {
		t.Fatalf("apptest: the app cannot start: %v", err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Helper()
			t.Log(a.report())
		}
	})
	return a
}

// URL returns the base of the app's HTTP functions, such as http://127.0.0.1:50123. Add the
// route's prefix and path to it. It is the only port that the app opens.
func (a *App) URL() string { return a.url() }

func (a *App) configure(functions handler.Functions, options []handler.Option) program.Config {
	c := program.Config{Functions: program.Functions{}, Clock: &a.clock}
	for name, process := range functions {
		c.Functions[name] = process
	}
	c.Middleware = append(c.Middleware, a.repeats.watch)
	for _, option := range options {
		option(&c.Options)
	}
	return c
}

func (a *App) start(dir string, c program.Config) error {
	environ, err := a.load(dir)
	if err != nil {
		return err
	}
	if err := errors.Join(a.startBus(), a.connect()); err != nil {
		return err
	}
	inner := a.network.Handler(dir, c)
	inner.Busy = a.clock.busy
	log := inprocess.HostLogger(&a.log, slog.LevelWarn)
	host, err := localhost.InProcess{Handler: inner, Clock: &a.clock}.Start(context.Background(), impatient(a.files), environ, log)
	if err != nil {
		return err
	}
	a.t.Cleanup(host.Stop)
	a.url = sync.OnceValue(func() string {
		server := httptest.NewServer(localhost.Functions(func() *localhost.Host { return host }))
		a.t.Cleanup(server.Close)
		return server.URL
	})
	return nil
}

// load reads the app's files, and returns its settings.
func (a *App) load(dir string) (environ []string, err error) {
	if environ, err = localSettings(dir); err != nil {
		return nil, err
	}
	if a.files, err = app.Load(dir, app.NewEnv(environ)); err != nil {
		return nil, err
	}
	if a.entities, err = localbus.LoadConfig(filepath.Join(dir, "emulator.json")); err != nil {
		return nil, fmt.Errorf("read its queues and topics: %w", err)
	}
	for _, f := range a.files.Enabled() {
		if _, found := a.entities.Find(source(f.Entity).String()); !found {
			err = errors.Join(err, fmt.Errorf("%s listens on %s: add it to emulator.json", f.File(), source(f.Entity)))
		}
	}
	return environ, err
}

func (a *App) startBus() (err error) {
	a.bus, err = localbus.Start(a.entities, localbus.Options{AMQPAddr: busAddress, Listen: a.network.Listen, Observer: a.observe})
	if err != nil {
		return err
	}
	a.t.Cleanup(func() { _ = a.bus.Close() })
	a.bus.Direct(broker.Director{Arriving: a.arriving, LosesCompletion: a.repeats.due})
	a.clock.bus = a.bus
	return nil
}

// connect makes the test's own clients, which dial on first use.
func (a *App) connect() error {
	c, err := app.ParseConnection("apptest", busConnection)
	if err != nil {
		return err
	}
	c.Dial = a.network.Dial
	if a.sender, err = servicebus.NewSidePath(c, app.Entity{}, pipeline.Logger); err != nil {
		return err
	}
	a.t.Cleanup(a.sender.Close)
	if a.client, err = servicebus.NewClient(c, &azservicebus.ClientOptions{NewWebSocketConn: legible.Dial(c)}); err != nil {
		return err
	}
	a.t.Cleanup(func() { a.release(a.client) })
	return nil
}

func (a *App) observe(e broker.Event) {
	a.call.observe(e)
	a.clock.notify()
}

// arriving moves a schedule from the real clock, which the sender read, to the app's. The
// handler schedules its copies by the app's clock already.
func (a *App) arriving(m broker.Message, now time.Time) broker.Message {
	if m.Properties[message.RetryProperty] != nil {
		return m
	}
	if !m.ScheduledEnqueueTime.IsZero() {
		m.ScheduledEnqueueTime = now.Add(time.Until(m.ScheduledEnqueueTime))
	}
	a.call.arriving(m)
	a.clock.notify()
	return m
}
