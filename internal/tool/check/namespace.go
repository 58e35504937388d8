package check

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

const emulatorFile = "emulator.json"

type kind string

const (
	queue        kind = "queue"
	topic        kind = "topic"
	subscription kind = "subscription"
)

// entity is a queue, a topic or a subscription as one file describes it, with the defaults filled in.
type entity struct {
	localbus.Queue // Name is the entity's path
	file           string
	kind           kind
	rules          []localbus.Rule
	// foreign means that the template only uses the entity, so its properties are not known.
	foreign bool
	// wantsDuplicates means that its entry turns duplicate detection off in so many words.
	wantsDuplicates bool
}

// namespace holds entities by key.
type namespace map[string]entity

// key is the same for all spellings of a path, and for an entity and its dead-letter queue.
func key(path string) string {
	e := app.ParseEntity(path)
	e.DeadLetters = false
	return strings.ToLower(e.String())
}

func (n namespace) sorted() []entity {
	return slices.SortedFunc(maps.Values(n), func(a, b entity) int { return strings.Compare(a.Name, b.Name) })
}

// readEmulator returns what emulator.json lists. An app need not have the file.
func (r *Report) readEmulator(dir string) namespace {
	file := filepath.Join(dir, emulatorFile)
	config, err := localbus.LoadConfig(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		for _, line := range lines(err) {
			r.fail("%s: %s", emulatorFile, strings.TrimPrefix(line, file+": "))
		}
	}
	for _, warning := range config.Warnings {
		r.warn("%s: %s", emulatorFile, strings.TrimPrefix(warning, file+": "))
	}

	entities := namespace{}
	add := func(k kind, path string) {
		properties, _ := config.Find(path)
		entities[key(path)] = entity{Queue: properties, file: emulatorFile, kind: k, rules: config.Rules(path)}
	}
	for _, q := range config.Queues {
		add(queue, q.Name)
	}
	for _, t := range config.Topics {
		add(topic, t.Name)
		for _, s := range t.Subscriptions {
			add(subscription, app.Entity{Name: t.Name, Subscription: s.Name}.String())
		}
	}
	return entities
}

// described returns all that can be known of the entities without dialling: the
// emulator's, and for the others the template's.
func described(local, azure namespace) namespace {
	all := namespace{}
	maps.Copy(all, azure)
	maps.DeleteFunc(all, func(_ string, e entity) bool { return e.foreign })
	maps.Copy(all, local)
	delete(all, "") // an entry with no name is not the entity of a function that has none
	return all
}
