package handler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/trigger"
)

// Routes are processes by the type of message that each takes, in its exact case. The
// route "*" takes every other message, even one that has no type.
type Routes map[string]Process

const anyType = "*"

// Route returns a process that hands each message to the route for its type. The first of
// formats that recognises the message gives its types, and the first type with a route wins.
// With no format, the type is the label.
//
// The routed process gets the payload as its body, and [envelope.Type] and the keys beside it
// among its properties. Retries and dead letters keep the message as it arrived. One with no
// route is dead-lettered as UnknownType, and one whose envelope is malformed as InvalidBody.
//
// Route panics if there is no route, or if one has a blank name or a nil process.
func Route(routes Routes, formats ...envelope.Format) Process {
	r, err := newRouter(routes, formats)
	if err != nil {
		panic("handler.Route: " + err.Error())
	}
	return pipeline.SharedLedger(maps.Values(routes)).Label(r.process)
}

type router struct {
	routes  Routes
	names   []string // sorted
	formats []envelopes.Format
}

func newRouter(routes Routes, formats []envelope.Format) (*router, error) {
	r := &router{routes: maps.Clone(routes), names: slices.Sorted(maps.Keys(routes))}
	if len(routes) == 0 {
		return nil, errors.New("there is no route")
	}
	for _, name := range r.names {
		if strings.TrimSpace(name) == "" {
			return nil, fmt.Errorf("a route's name is blank: name the one for any other type %q", anyType)
		}
		if routes[name] == nil {
			return nil, fmt.Errorf("the process of the route %q is nil", name)
		}
	}
	if len(formats) == 0 {
		formats = []envelope.Format{envelope.Label}
	}
	for _, format := range formats {
		r.formats = append(r.formats, envelopes.Format(format))
	}
	if slices.ContainsFunc(r.formats, envelopes.Format.IsZero) {
		return nil, errors.New("a format is the zero envelope.Format")
	}
	return r, nil
}

func (r *router) process(ctx context.Context, data *trigger.Data) (any, error) {
	m := envelopes.ReadData(data, pipeline.Incoming(ctx))
	e, err := m.Open(r.formats...)
	switch {
	case err != nil:
		return nil, DeadLetter(message.InvalidBody, err)
	case e == nil && r.routes[anyType] == nil:
		return nil, DeadLetter(message.UnknownType, m.Unrecognised(r.formats, r.names))
	case e == nil:
		e = &envelopes.Envelope{Types: []string{""}, Payload: data.Body}
	}
	name, messageType := r.choose(e.Types)
	if r.routes[name] == nil {
		return nil, DeadLetter(message.UnknownType, envelopes.Unrouted(e.Types, r.names))
	}
	pipeline.SetRoute(ctx, pipeline.Route{Name: name, Type: messageType})
	routed := unwrap(data, e, messageType)
	return r.routes[name](trigger.NewContext(ctx, routed), routed)
}

// choose returns the name as the app spells it, which metrics may keep without keeping the body.
func (r *router) choose(types []string) (name, messageType string) {
	for _, t := range types {
		if i, ok := slices.BinarySearch(r.names, t); ok && t != anyType {
			return r.names[i], r.names[i]
		}
	}
	return anyType, strings.Clone(types[0])
}

// unwrap leaves data as it is, for middleware that calls the process again.
func unwrap(data *trigger.Data, e *envelopes.Envelope, messageType string) *trigger.Data {
	facts := [...]struct{ key, value string }{
		{envelope.Type, messageType}, {envelope.ID, cmp.Or(e.ID, data.MessageID())}, {envelope.Source, e.Source}, {envelope.Subject, e.Subject},
	}
	p := make(map[string]any, len(data.Properties)+len(facts))
	maps.Copy(p, data.Properties)
	for _, fact := range facts {
		if posing, ok := p[fact.key]; ok {
			p["UserProperties."+fact.key] = posing
			delete(p, fact.key)
		}
		if fact.value != "" {
			p[fact.key] = fact.value
		}
	}
	if e.Unwrapped {
		delete(p, content.DecodedKey)
		if p[trigger.ContentType] = e.ContentType; e.ContentType == "" {
			delete(p, trigger.ContentType)
		}
	}
	return &trigger.Data{Body: e.Payload, Properties: p}
}
