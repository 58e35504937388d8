package check

import (
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// sendConnections returns each connection that a call of handler.Send may use.
func sendConnections(judged settings.Result) []app.Connection {
	connections := []app.Connection{judged.SendConnection}
	for _, f := range slices.Concat(judged.Functions, judged.Timers) {
		connections = append(connections, f.SendConnection)
	}
	return slices.DeleteFunc(connections, func(c app.Connection) bool { return c.Setting == "" })
}

// sendsOver returns the program's sends if each connection that they may use is of the
// kind asked for. The source does not show which function makes which call.
func (p program) sendsOver(judged settings.Result, is func(app.Connection) bool) []send {
	connections := sendConnections(judged)
	if len(connections) == 0 || slices.ContainsFunc(connections, func(c app.Connection) bool { return !is(c) }) {
		return nil
	}
	return p.sends
}

// checkDuplicateDetection warns of each destination that would take a repeated send for a new message.
// The template's description wins, since an entity on Azure cannot be changed once it is made.
func (r *Report) checkDuplicateDetection(sends []send, local namespace, azure template) {
	names := slices.Clone(azure.sendsTo)
	for _, s := range sends {
		names = append(names, s.entity)
	}
	for _, name := range names {
		e, described := azure.entities[key(name)]
		fix := "set duplicateDetection to true before the first deployment, since it cannot be turned on later, or to false if repeats do no harm"
		if !described {
			e, described = local[key(name)]
			fix = "set RequiresDuplicateDetection to true, and create it so on Azure, where it cannot be turned on later"
		}
		if described && !e.foreign && !e.RequiresDuplicateDetection && !e.wantsDuplicates && !r.recognisesRepeatsOn(name) {
			r.warn("%s: the app sends to %q, which keeps duplicates, so a message that runs twice sends twice: %s", e.file, e.Name, fix)
		}
	}
}

// recognisesRepeatsOn reports whether the app itself receives from a queue, and gives a repeat there the first one's key.
func (r *Report) recognisesRepeatsOn(queue string) bool {
	return slices.ContainsFunc(r.Functions, func(f settings.Function) bool {
		return f.IdentifyBy != "" && strings.EqualFold(f.Entity.String(), queue)
	})
}

// checkSends finds the calls of handler.Send that no connection of the app could carry.
func (r *Report) checkSends(judged settings.Result, p program) {
	connections := sendConnections(judged)
	for _, s := range p.sends {
		opens := func(c app.Connection) bool { return c.EntityPath == "" || strings.EqualFold(c.EntityPath, s.entity) }
		switch {
		case len(connections) == 0 && len(r.Errors) == 0:
			r.warn("%s sends to %q, but the app has no connection: set SBFUNC_SEND_CONNECTION to the name of one", s.where, s.entity)
		case len(connections) > 0 && !slices.ContainsFunc(connections, opens):
			r.warn("%s has the EntityPath %q, so %s cannot send to %q: use a connection string of the namespace",
				connections[0].Setting, connections[0].EntityPath, s.where, s.entity)
		}
	}
}
