package app

import (
	"errors"
	"fmt"
	"strings"
)

// Function is a folder whose function.json has a Service Bus trigger. A disabled
// one is read as far as it can be, so its Entity and its Connection may be empty.
type Function struct {
	Name     string
	Disabled bool

	// Binding is the trigger's name: the key of the body in the host's payload.
	Binding    string
	Entity     Entity
	Connection Connection

	Binary       bool // dataType is binary
	Sessions     bool
	Batch        bool // cardinality is many
	AutoComplete bool
	// MaxBatchSize is the trigger's own maxMessageBatchSize, or 0. [Host.For] applies it.
	MaxBatchSize int

	// OtherBindings are the types of the bindings beside the trigger, such as blob.
	OtherBindings []string
}

// File returns the function's function.json, relative to the app.
func (f Function) File() string { return functionFile(f.Name) }

// newFunction returns no fault of a disabled function, since the host does not load one.
func newFunction(folder folder, host Host, env Env) (Function, error) {
	f := Function{Name: folder.name, Disabled: folder.disabled, OtherBindings: folder.otherTypes()}
	f.readTrigger(folder.trigger, host, env)
	if f.Disabled {
		return f, nil
	}
	return f, errors.Join(folder.refusal, errors.Join(folder.trigger.errs...))
}

func (f *Function) readTrigger(s *section, host Host, env Env) {
	f.Binding = s.values.Get("name")
	f.Binary = s.is("dataType", "binary")
	f.Batch = s.is("cardinality", "many")
	f.Sessions = read(s, "isSessionsEnabled", false, ParseBool)
	f.AutoComplete = read(s, "autoCompleteMessages", host.AutoComplete, ParseBool)
	if f.Batch {
		f.MaxBatchSize = read(s, "maxMessageBatchSize", 0, AtLeast(1))
	}

	f.Entity = readEntity(s, env)

	name, err := env.Expand(s.values.Get("connection"))
	if err != nil {
		s.fail("connection", err)
		return
	}
	f.Connection, err = env.Connection(name)
	switch path := f.Connection.EntityPath; {
	case f.Entity == Entity{} && len(s.errs) > 0: // the same missing settings are the likely cause
	case err != nil:
		s.fail("connection", err)
	case path != "" && !strings.EqualFold(path, f.Entity.Name):
		s.fail("connection", fmt.Errorf("%s has the EntityPath %q, but the trigger is on %q: make them equal, or remove the EntityPath",
			f.Connection.Setting, path, f.Entity.Name))
	}
}

// readEntity returns the zero Entity after a fault.
func readEntity(s *section, env Env) Entity {
	before := len(s.errs)
	queue := read(s, "queueName", "", env.Expand)
	topic := read(s, "topicName", "", env.Expand)
	subscription := read(s, "subscriptionName", "", env.Expand)
	switch {
	case len(s.errs) > before:
	case queue != "" && topic == "" && subscription == "":
		return ParseEntity(queue)
	case queue == "" && topic != "" && subscription != "":
		return ParseEntity(topic + subscriptionsSegment + subscription)
	default:
		s.fail("queueName", errors.New("give either queueName, or topicName and subscriptionName"))
	}
	return Entity{}
}
