package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/running"
)

// Where is what the user said about which messages to work with.
type Where struct {
	Dir        string
	Function   string
	Connection string // a connection string, a namespace's host name, or a local bus's address
	Entity     string // a path, such as orders or events/Subscriptions/billing
	// MaxOps is how many messages a second may be sent, received or peeked at. The default
	// is [DefaultMaxOps], and no limit on the local bus.
	MaxOps uint16
	// Dial takes the place of the machine's network, for a test that keeps its own time.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Open returns the one function or entity that the user means. It does not connect yet.
func Open(w Where) (*Target, error) {
	r := newResolver(w)
	t, err := r.open(r.choose())
	if err == nil && w.Function == "" && w.Entity == "" {
		for _, f := range r.functions {
			if f.Name != t.function.Name {
				t.passedOver = append(t.passedOver, f.Name)
			}
		}
	}
	return t, err
}

// PassedOver names the functions that [Open] did not choose only because they are disabled.
// An operator who has just disabled one may well mean that one.
func (t *Target) PassedOver() []string { return t.passedOver }

// OpenAll returns each of the app's functions, disabled ones included, unless the user
// named a function or an entity. A retry function is part of its owner. A function that
// leads to no entity does not hide the others: each job on its target fails, and says why.
func OpenAll(w Where) ([]*Target, error) {
	r := newResolver(w)
	if w.Function != "" || w.Entity != "" || len(r.functions) == 0 {
		t, err := r.open(r.choose())
		if err != nil {
			return nil, err
		}
		return []*Target{t}, nil
	}
	var targets []*Target
	var fault error
	for _, f := range r.functions {
		t, err := r.open(f, nil)
		switch {
		case err == nil:
			targets = append(targets, t)
		case !f.Disabled: // a disabled function need not have its settings
			targets = append(targets, &Target{entity: f.Entity, function: f, fault: err})
		}
		fault = cmp.Or(fault, err)
	}
	if !slices.ContainsFunc(targets, func(t *Target) bool { return t.fault == nil }) {
		return nil, fault
	}
	return targets, nil
}

// A resolver fills the gaps of a Where from the app. It lets the app's faults pass unless
// they leave a gap: an operator needs these tools most when something is broken.
type resolver struct {
	Where
	app       *app.App
	loadErr   error
	functions []settings.Function
	paces     map[string]pace // by namespace
}

func newResolver(w Where) resolver {
	r := resolver{Where: w, paces: map[string]pace{}}
	r.app, r.loadErr = app.LoadLocal(w.Dir)
	r.functions = functionsOf(r.app)
	return r
}

// functionsOf has the disabled functions too, since disabling one is the first thing that an operator does.
func functionsOf(a *app.App) []settings.Function {
	judged := settings.Load(a, func(string) bool { return true })
	functions := slices.Concat(judged.Functions, judged.Disabled)
	if len(functions) == 0 { // the settings cannot be read
		for _, f := range a.Functions {
			functions = append(functions, settings.Function{Function: f})
		}
	}
	slices.SortFunc(functions, func(f, g settings.Function) int { return cmp.Compare(f.Name, g.Name) })
	return functions
}

// open returns f's target. chooseErr, the reason why there is no f, matters only if there is a gap.
func (r resolver) open(f settings.Function, chooseErr error) (*Target, error) {
	t := &Target{dir: r.Dir, connection: f.Connection, entity: f.Entity, replyQueue: cmp.Or(r.app.Env.Get("ReplyQueue"), "replies")}
	if r.Entity != "" {
		if t.entity, t.alone = app.ParseEntity(r.Entity), true; t.entity.Name == "" {
			return nil, fmt.Errorf("%q names no entity: give --entity a queue, a topic, or topic/Subscriptions/name", r.Entity)
		}
	}
	if owns(f, t.entity) {
		t.function = f
	}
	if t.connectionNamed = r.Connection != ""; t.connectionNamed {
		var err error
		if t.connection, err = parseConnection(r.Connection); err != nil {
			return nil, err
		}
	} else {
		_, t.connection, _ = running.Find(r.Dir, t.connection)
	}
	if t.entity.Name != "" && t.connection.Namespace != "" {
		if _, shared := r.paces[t.Namespace()]; !shared {
			r.paces[t.Namespace()] = namespacePace(t.connection, r.MaxOps)
		}
		t.pace, t.connection.Dial = r.paces[t.Namespace()], r.Dial
		return t, t.connect()
	}

	if r.loadErr != nil {
		chooseErr = r.faultOf(f)
	} else if chooseErr == nil {
		chooseErr = fmt.Errorf("%s does not lead to an entity and a connection: check the app settings that it names", f.File())
	}
	return nil, fmt.Errorf("%w (or name another app with --dir, or give --connection and --entity)", chooseErr)
}

// parseConnection also takes the bare address of a local bus, which checks no key.
func parseConnection(text string) (app.Connection, error) {
	if address := strings.TrimSpace(text); !strings.Contains(text, "=") && (app.Connection{Namespace: address}).IsLoopback() {
		text = "Endpoint=sb://" + address + ";SharedAccessKeyName=local;SharedAccessKey=local;UseDevelopmentEmulator=true"
	}
	return app.ParseConnection("--connection", text)
}

// faultOf returns the first of the app's faults that is f's, or else the first of all.
func (r resolver) faultOf(f settings.Function) error {
	for line := range strings.Lines(r.loadErr.Error()) {
		if strings.HasPrefix(line, f.File()) {
			return errors.New(strings.TrimSpace(line))
		}
	}
	return firstLine(r.loadErr)
}

// owns reports whether an entity, or the one whose dead letters it holds, is a function's.
func owns(f settings.Function, e app.Entity) bool {
	living := app.Entity{Name: e.Name, Subscription: e.Subscription}
	return same(f.Entity, e) || same(f.Entity, living) || same(app.Entity{Name: f.RetryQueue}, living)
}

func same(a, b app.Entity) bool { return strings.EqualFold(a.String(), b.String()) }

func firstLine(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(line)
}

// choose returns the function that the user means.
func (r resolver) choose() (settings.Function, error) {
	if r.Function != "" {
		return r.named()
	}
	candidates := slices.DeleteFunc(slices.Clone(r.functions), func(f settings.Function) bool { return f.Disabled })
	if len(candidates) == 0 {
		candidates = slices.Clone(r.functions)
	}
	if r.Entity != "" {
		entity := app.ParseEntity(r.Entity)
		for _, fits := range []func(settings.Function) bool{
			func(f settings.Function) bool { return owns(f, entity) && !f.Entity.DeadLetters },
			func(f settings.Function) bool { return strings.EqualFold(f.Entity.Name, entity.Name) },
		} {
			all := slices.Concat(candidates, r.functions) // the enabled ones first
			if i := slices.IndexFunc(all, fits); i >= 0 && all[i].Connection.Namespace+r.Connection != "" {
				return all[i], nil
			}
		}
		// Only the connection is wanted.
		candidates = slices.CompactFunc(candidates, func(f, g settings.Function) bool { return f.Connection.Setting == g.Connection.Setting })
	}
	switch len(candidates) {
	case 0:
		return settings.Function{}, errors.New("the app has no Service Bus function: add one")
	case 1:
		return candidates[0], nil
	default:
		return settings.Function{}, fmt.Errorf("the app has several functions: give --function one of %s", r.names())
	}
}

// named takes a retry function's name for its owner's.
func (r resolver) named() (settings.Function, error) {
	for _, f := range r.functions {
		if strings.EqualFold(f.Name, r.Function) || strings.EqualFold(f.RetryFunction.Name, r.Function) {
			return f, nil
		}
	}
	return settings.Function{}, fmt.Errorf("the app has no function %q: give --function one of %s", r.Function, r.names())
}

func (r resolver) names() string {
	var all []string
	for _, f := range r.functions {
		all = append(all, f.Name)
	}
	return strings.Join(all, ", ")
}
