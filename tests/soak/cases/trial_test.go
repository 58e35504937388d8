package cases

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/scaffold"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
)

// patience is for a whole trial. The longest takes under half of it on a quiet machine.
const patience = 10 * time.Minute

// A trial is one case in one mode, with a bus of its own.
type trial struct {
	mode
	t     *testing.T
	began time.Time

	dir                               string
	environ                           []string
	config                            localbus.Config
	bus                               *localbus.Bus
	counter                           callCounter
	client                            *stack.Bus
	hostConnection, handlerConnection string
	instances                         []*instance

	// direct is the process. Its context ends with the run. Set it before an instance starts.
	direct func(context.Context, run) order.Order

	mu    sync.Mutex
	lives map[string]*life // by message id
}

func newTrial(t *testing.T, m mode) *trial {
	program := stack.Build(t, "./tests/soak/cases/handler")
	tr := &trial{mode: m, t: t, began: time.Now(), dir: m.writeApp(t), lives: map[string]*life{}}
	director := httptest.NewServer(tr)
	t.Cleanup(director.Close)
	tr.environ = []string{ // and none of the developer's own, which could name a real namespace
		"AzureFunctionsJobHost__customHandler__description__defaultExecutablePath=" + program,
		order.DirectorSetting + "=" + director.URL,
		"GORACE=atexit_sleep_ms=0", "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
	}

	var err error
	tr.config, err = localbus.LoadConfig(filepath.Join(tr.dir, "emulator.json"))
	must(t, err)
	tr.config.Queues = append(tr.config.Queues, localbus.Queue{Name: order.Events})
	tr.bus, err = localbus.Start(tr.config, localbus.Options{Observer: tr.observe, Listen: tr.counter.listen})
	must(t, err)
	t.Cleanup(func() { _ = tr.bus.Close() })
	tr.hostConnection, tr.handlerConnection = tr.bus.ConnectionString(), tr.bus.ConnectionString()
	tr.client = stack.Connect(t, tr.bus.ConnectionString())
	t.Cleanup(tr.end)
	return tr
}

// end leaves each instance's log where go test -artifacts keeps it.
func (tr *trial) end() {
	for i, in := range tr.instances {
		in.stop()
		stack.WriteFile(tr.t, tr.t.ArtifactDir(), fmt.Sprint("instance-", i, ".log"), string(in.log.bytes()))
	}
}

// set gives the function a setting, such as RETRY_DELAY, over what sbfunc add wrote.
func (tr *trial) set(name, value string) {
	tr.environ = append(tr.environ, scaffold.Function{Name: tr.function()}.Setting(name)+"="+value)
}

func (tr *trial) policy() settings.Policy {
	a, _ := tr.load(tr.handlerConnection)
	functions := settings.Load(a, func(string) bool { return true }).Functions
	return functions[slices.IndexFunc(functions, func(f settings.Function) bool { return f.Name == tr.function() })].Policy
}

// ServeHTTP records a run, and answers with its order.
func (tr *trial) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body) // only then does the context tell of a hang-up
	r := run{began: time.Now()}
	if err != nil || json.Unmarshal(body, &r.Run) != nil {
		return // its program has crashed
	}
	tr.change(r.ID, func(l *life) {
		r.number, r.failures = len(l.runs)+1, l.count(order.Fail)
		l.runs = append(l.runs, r)
	})
	given := tr.direct(request.Context(), r)
	if request.Context().Err() == nil {
		tr.change(r.ID, func(l *life) { l.runs[r.number-1].order, l.runs[r.number-1].ended = given, time.Now() })
		_, _ = io.WriteString(w, string(given))
	}
}

// series returns n ids, such as healthy-0.
func series(kind string, n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint(kind, "-", i))
	}
	return ids
}

// spread returns ids with the others evenly among them.
func spread(ids, others []string) []string {
	all := slices.Clone(ids)
	for i, id := range others {
		all = slices.Insert(all, i*len(ids)/len(others)+i, id)
	}
	return all
}

// message has its id as its label too, by which its copies are known. It has a session to itself.
func (tr *trial) message(id string) *azservicebus.Message {
	m := &azservicebus.Message{MessageID: &id, Subject: &id, Body: []byte(id)}
	if tr.sessions {
		m.SessionID = &id
	}
	return m
}

func (tr *trial) send(ids ...string) { tr.sendTo(tr.function(), ids...) }

func (tr *trial) sendTo(queue string, ids ...string) {
	sender, err := tr.client.Client.NewSender(queue, nil)
	must(tr.t, err)
	defer sender.Close(tr.t.Context())
	batch, err := sender.NewMessageBatch(tr.t.Context(), nil)
	must(tr.t, err)
	for _, id := range ids {
		must(tr.t, batch.AddMessage(tr.message(id), nil))
	}
	must(tr.t, sender.SendMessageBatch(tr.t.Context(), batch, nil))
}

func (tr *trial) await(what string, condition func() bool) {
	tr.t.Helper()
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Since(tr.began) > patience || tr.t.Failed() {
			tr.t.Fatalf("gave up waiting for %s; the bus holds %+v", what, tr.bus.Census())
		}
		time.Sleep(pause)
	}
}

// drain waits until no function has a message or a copy left.
func (tr *trial) drain() {
	tr.t.Helper()
	tr.await("every message to end", func() bool {
		for _, c := range tr.bus.Census() {
			if name := strings.TrimSuffix(c.Path, "-retry"); name == tr.function() || name == order.Bystander {
				return false
			}
		}
		return true
	})
}

// pause ends early if the run does.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
