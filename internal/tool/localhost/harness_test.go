package localhost_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localhost"
)

const patience = time.Minute

// TestMain turns the test binary into the handler when a host starts it.
func TestMain(m *testing.M) {
	if target := os.Getenv("FAKE_TARGET"); target != "" {
		fakeHandler(target)
	}
	inprocess.UseOneCore()
	os.Exit(m.Run())
}

// fakeHandler passes each invocation to the test, which answers it. Headers of
// the answer make this process print, close its port or exit.
func fakeHandler(target string) {
	if text := os.Getenv("FAKE_REFUSE"); text != "" {
		fmt.Fprintln(os.Stderr, text)
		os.Exit(1)
	}
	server := &http.Server{Addr: "127.0.0.1:" + os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT")}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(target)))
	proxy.ModifyResponse = func(r *http.Response) error {
		fmt.Println(strings.Join(r.Header.Values("Stdout"), "\n"))
		fmt.Fprintln(os.Stderr, strings.Join(r.Header.Values("Stderr"), "\n"))
		if code, err := strconv.Atoi(r.Header.Get("Exit")); err == nil {
			os.Exit(code)
		}
		if r.Header.Get("Close-Port") != "" {
			return server.Close()
		}
		return nil
	}
	mux := http.NewServeMux() // answers the readiness probe with 405
	mux.Handle("POST /", proxy)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Echo") != "" {
			echo(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		panic(err)
	}
	time.Sleep(time.Hour) // until the host kills it
}

// call is an invocation that waits for the test's answer.
type call struct {
	*http.Request
	Data, Metadata map[string]any
	answers        chan func(http.ResponseWriter)
}

func (c call) text(key string) string { return strings.Trim(fmt.Sprint(c.Metadata[key]), `"`) }

// String names the delivery, as in "m1#2".
func (c call) String() string { return c.text("MessageId") + "#" + c.text("DeliveryCount") }

// answer takes headers as name and value in turn.
func (c call) answer(status int, body string, headers ...string) {
	c.answers <- func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (c call) succeed() { c.answer(http.StatusOK, "{}") }
func (c call) fail()    { c.answer(http.StatusInternalServerError, "") }

// rig is a bus, an app and the test's end of the fake handler.
type rig struct {
	*testing.T
	network *inprocess.Network // nil unless it is simulated
	bus     *localbus.Bus
	client  *azservicebus.Client
	dir     string
	environ []string
	calls   chan call

	mu  sync.Mutex
	log strings.Builder // the host's lines and the broker's events
}

func newRig(t *testing.T, config broker.Config) *rig {
	t.Parallel()
	r := newRigOn(t, nil, config)
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.environ = append(r.environ, "FAKE_TARGET="+server.URL, "GORACE=atexit_sleep_ms=0")
	return r
}

func newRigOn(t *testing.T, network *inprocess.Network, config broker.Config) *rig {
	r := &rig{T: t, network: network, dir: t.TempDir(), calls: make(chan call, 100)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.logged())
		}
	})
	r.startBus(config, "127.0.0.1:0")
	r.environ = []string{"AzureWebJobsServiceBus=" + r.bus.ConnectionString()}
	r.write("host.json", fmt.Sprintf(`{"customHandler": {"description": {"defaultExecutablePath": %q}}}`, must(os.Executable())))
	return r
}

// ServeHTTP hands an invocation to the test.
func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	c := call{Request: request, answers: make(chan func(http.ResponseWriter), 1)}
	body, _ := io.ReadAll(request.Body)
	if err := json.Unmarshal(body, &struct{ Data, Metadata *map[string]any }{&c.Data, &c.Metadata}); err != nil {
		return // the handler was killed half-way
	}
	r.calls <- c
	select {
	case answer := <-c.answers:
		answer(w)
	case <-request.Context().Done():
	}
}

// queueRig has one function, f, on the queue q.
func queueRig(t *testing.T, q broker.Queue) *rig {
	q.Name = "q"
	r := newRig(t, broker.Config{Queues: []broker.Queue{q}})
	r.listenOn(q)
	return r
}

func (r *rig) listenOn(q broker.Queue) {
	r.function("f", fmt.Sprintf(`"queueName": "q", "isSessionsEnabled": %t`, q.RequiresSession))
}

func (r *rig) startBus(config broker.Config, addr string) {
	options, clientOptions := localbus.Options{AMQPAddr: addr}, new(azservicebus.ClientOptions)
	options.Observer = func(e broker.Event) { fmt.Fprintf(r, "broker: %s %s %s\n", e.Entity, e.Kind, e.Message.MessageID) }
	if r.network != nil {
		options.Listen, clientOptions.NewWebSocketConn = r.network.Listen, r.dialBus
	}
	bus := must(localbus.Start(config, options))
	client := must(azservicebus.NewClientFromConnectionString(bus.ConnectionString(), clientOptions))
	r.Cleanup(func() {
		_ = client.Close(r.Context())
		bus.Close()
	})
	r.bus, r.client = bus, client
}

func (r *rig) function(name, trigger string) {
	r.write(name+"/function.json", `{"bindings": [{"type": "serviceBusTrigger", "name": "message", "dataType": "binary", `+trigger+`}]}`)
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	r.check(os.MkdirAll(filepath.Dir(path), 0o755))
	r.check(os.WriteFile(path, []byte(text), 0o644))
}

// The prefixes of the settings that override host.json.
const (
	hostJSON   = "AzureFunctionsJobHost__"
	serviceBus = hostJSON + "extensions__serviceBus__"
)

func (r *rig) tryStart(settings ...string) (*localhost.Host, error) {
	environ := slices.Concat(r.environ, settings)
	start := localhost.Start
	if r.network != nil {
		start = localhost.InProcess{Handler: r.inProcess()}.Start
	}
	return start(r.Context(), must(app.Load(r.dir, app.NewEnv(environ))), environ, slog.New(slog.NewTextHandler(r, nil)))
}

func (r *rig) start(settings ...string) *localhost.Host {
	r.Helper()
	host, err := r.tryStart(settings...)
	r.check(err)
	r.Cleanup(host.Stop)
	return host
}

// send sends a message for each id. An id such as "a/1" is in the session a.
func (r *rig) send(entity string, ids ...string) {
	r.Helper()
	sender := must(r.client.NewSender(entity, nil))
	for _, id := range ids {
		m := &azservicebus.Message{MessageID: &id, Body: []byte(id)}
		if session, _, ok := strings.Cut(id, "/"); ok {
			m.SessionID = &session
		}
		r.check(sender.SendMessage(r.Context(), m, nil))
	}
}

func (r *rig) next() call {
	r.Helper()
	select {
	case c := <-r.calls:
		return c
	case <-time.After(patience):
		r.Fatal("no invocation came")
		return call{}
	}
}

// expect returns the next invocation, which must be this delivery.
func (r *rig) expect(delivery string) call {
	r.Helper()
	c := r.next()
	if c.String() != delivery {
		r.Fatalf("got the delivery %s, want %s", c, delivery)
	}
	return c
}

func (r *rig) Write(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(b)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) await(text string) {
	r.Helper()
	r.awaitCount(text, 1)
}

func (r *rig) awaitCount(text string, n int) {
	r.Helper()
	for deadline := time.Now().Add(patience); strings.Count(r.logged(), text) < n; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("the log did not say %q %d times", text, n)
		}
	}
}

func (r *rig) count(text string, want int) {
	r.Helper()
	if got := strings.Count(r.logged(), text); got != want {
		r.Errorf("the log has %q %d times, want %d", text, got, want)
	}
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) wantError(err error, text string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		r.Errorf("got the error %v, want one with %q", err, text)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
