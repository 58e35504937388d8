package stack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
)

// The names that the zero App has.
const (
	DefaultFunction = "process"
	Requests        = "requests"
	Replies         = "replies" // requires sessions
	DefaultReplies  = "replies-default"
	Connection      = "ServiceBusConnection" // the app setting
)

// App describes a function app. The zero App runs the fixture as one function on
// Requests, with no SBFUNC_ setting.
type App struct {
	// Handler is the package of the program that the host starts: Fixture if empty.
	Handler   string
	Functions []Function
	// Entities are added to, or replace, Requests, Replies, DefaultReplies and the functions' own.
	Entities []Entity
	// Host sets values in host.json by path, such as "extensions.serviceBus.prefetchCount".
	Host     map[string]any
	Settings map[string]string
	// Files are written last, by their path in the app.
	Files map[string]string
}

// Function is a function folder with a binary Service Bus trigger.
type Function struct {
	Name     string
	Entity   string // a path: orders, events/Subscriptions/audit, orders/$DeadLetterQueue
	Sessions bool
	// Trigger sets further keys of the binding, such as "dataType".
	Trigger map[string]any
}

// Entity is a queue, or a subscription together with its topic.
type Entity struct {
	Path             string
	LockDuration     time.Duration // a minute if zero
	MaxDeliveryCount int           // 10 if zero
	Sessions         bool
	// Properties sets further ones, by their names in emulator.json.
	Properties map[string]any
	// Rules are a subscription's, in the form of emulator.json.
	Rules []any
}

type object = map[string]any

// Write writes the app to a temporary folder, which it returns.
func (a App) Write(t testing.TB) string {
	t.Helper()
	return a.write(t, Build(t, cmp.Or(a.Handler, Fixture)))
}

func (a App) write(t testing.TB, executable string) string {
	t.Helper()
	if len(a.Functions) == 0 {
		a.Functions = []Function{{Name: DefaultFunction, Entity: Requests}}
	}
	settings := map[string]string{
		Connection: "Endpoint=sb://127.0.0.1:1;SharedAccessKeyName=local;SharedAccessKey=local;UseDevelopmentEmulator=true",
	}
	maps.Copy(settings, a.Settings)
	files := object{
		"host.json":           a.hostJSON(executable),
		"local.settings.json": object{"Values": settings},
		"emulator.json":       a.emulatorJSON(),
	}
	for _, f := range a.Functions {
		files[f.Name+"/function.json"] = object{"bindings": []object{f.binding()}}
	}

	dir := t.TempDir()
	for name, value := range files {
		text, err := json.MarshalIndent(value, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		WriteFile(t, dir, name, string(text))
	}
	for name, text := range a.Files {
		WriteFile(t, dir, name, text)
	}
	return dir
}

// WriteFile writes a file below dir, and the folders that lead to it.
func WriteFile(t testing.TB, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func (a App) hostJSON(executable string) object {
	values := object{
		"version":         "2.0",
		"functionTimeout": "00:10:00",
		"customHandler.description.defaultExecutablePath":  executable,
		"extensionBundle.id":                               "Microsoft.Azure.Functions.ExtensionBundle",
		"extensionBundle.version":                          "[4.*, 5.0.0)",
		"extensions.serviceBus.maxAutoLockRenewalDuration": "-00:00:00.001",
		"extensions.serviceBus.maxConcurrentCalls":         32,
		"extensions.serviceBus.sessionIdleTimeout":         "00:00:01", // so that a test can soon look into the session
	}
	maps.Copy(values, a.Host)
	host := object{}
	for path, value := range values {
		keys, parent := strings.Split(path, "."), host
		for _, key := range keys[:len(keys)-1] {
			if parent[key] == nil {
				parent[key] = object{}
			}
			parent = parent[key].(object)
		}
		parent[keys[len(keys)-1]] = value
	}
	return host
}

func (f Function) binding() object {
	binding := object{
		"type": "serviceBusTrigger", "direction": "in", "name": "message",
		"connection": Connection, "dataType": "binary", "isSessionsEnabled": f.Sessions,
	}
	if topic, subscription, ok := strings.Cut(f.Entity, "/Subscriptions/"); ok {
		binding["topicName"], binding["subscriptionName"] = topic, subscription
	} else {
		binding["queueName"] = f.Entity
	}
	maps.Copy(binding, f.Trigger)
	return binding
}

// entities returns each entity of the app once, by path.
func (a App) entities() map[string]Entity {
	all := map[string]Entity{
		Requests:       {Path: Requests},
		Replies:        {Path: Replies, Sessions: true},
		DefaultReplies: {Path: DefaultReplies},
	}
	for _, f := range a.Functions {
		source := app.ParseEntity(f.Entity)
		source.DeadLetters = false
		path := source.String()
		all[path] = Entity{Path: path, Sessions: f.Sessions || all[path].Sessions}
	}
	for _, e := range a.Entities {
		all[e.Path] = e
	}
	return all
}

func (a App) emulatorJSON() object {
	queues, topics, subscriptions := []object{}, []object{}, map[string][]object{}
	entities := a.entities()
	for _, path := range slices.Sorted(maps.Keys(entities)) {
		e := entities[path]
		properties := object{
			"LockDuration":     fmt.Sprintf("PT%gS", cmp.Or(e.LockDuration, time.Minute).Seconds()),
			"MaxDeliveryCount": cmp.Or(e.MaxDeliveryCount, 10),
			"RequiresSession":  e.Sessions,
		}
		maps.Copy(properties, e.Properties)
		if name := app.ParseEntity(path); name.Subscription == "" {
			queues = append(queues, object{"Name": name.Name, "Properties": properties})
		} else {
			subscriptions[name.Name] = append(subscriptions[name.Name], object{"Name": name.Subscription, "Properties": properties, "Rules": e.Rules})
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(subscriptions)) {
		topics = append(topics, object{"Name": topic, "Subscriptions": subscriptions[topic]})
	}
	return object{"UserConfig": object{"Namespaces": []object{{"Name": "sbemulatorns", "Queues": queues, "Topics": topics}}}}
}
