package check

import (
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/infra"
)

// compareEntities names each difference between emulator.json and the template.
func (r *Report) compareEntities(local namespace, t template) {
	if len(local) == 0 {
		return
	}
	for _, here := range local.sorted() {
		there, listed := t.entities[key(here.Name)]
		switch {
		case !listed && !t.hasPlaceholders:
			r.lacks(t.file, here.Name, "%s has no %s %q, which %s has: add it, or remove it there", t.file, here.kind, here.Name, emulatorFile)
		case !listed:
		case here.kind != there.kind:
			r.warn("%q is a %s in %s, but a %s in %s: make them the same", here.Name, here.kind, emulatorFile, there.kind, t.file)
		case !there.foreign:
			r.compareProperties(here, there)
		}
	}
	for _, there := range t.entities.sorted() {
		if _, listed := local[key(there.Name)]; !listed && !isPlaceholder(there.Name) {
			r.lacks(emulatorFile, there.Name, "%s has no %s %q, which %s has: add it, or remove it there", emulatorFile, there.kind, there.Name, t.file)
		}
	}
}

func (r *Report) compareProperties(local, azure entity) {
	properties := []property{timeToLive, duplicateDetection}
	if local.RequiresDuplicateDetection && azure.RequiresDuplicateDetection {
		properties = append(properties, duplicateWindow)
	}
	if local.kind != topic {
		properties = append(properties, sessions, lockDuration, deliveryCount, deadLetterOnExpiry, forwardTo, forwardDeadLettersTo, rules)
	}
	for _, p := range properties {
		if here, there := p.text(local), p.text(azure); here != there && (p.atLimit == nil || !p.atLimit(local, azure)) {
			r.warn("%q differs on Azure: %s is %.300s in %s, but %s is %.300s in %s: make them equal",
				local.Name, p.inEmulator, here, emulatorFile, p.inTemplate, there, azure.file)
		}
	}
}

// checkListeners matches the functions, as they are on Azure, with the entities that the app may listen on.
func (r *Report) checkListeners(deployed *app.App, t template) {
	for _, f := range deployed.Enabled() {
		path := f.Entity.String()
		switch _, listed := t.entities[key(path)]; {
		case f.Entity.Name == "" || !isTemplates(f.Connection) || t.listens[key(path)]:
		case listed:
			r.warn("%s gives the app no role to receive from %q, which %s listens on: list it in queues or subscriptions, with listen true", t.file, path, f.Name)
		case !t.hasPlaceholders:
			r.lacks(t.file, path, "%s has no %q, which %s listens on: add it to queues or subscriptions, or as the retryQueue of one", t.file, path, f.Name)
		}
	}
	for _, e := range t.entities.sorted() {
		// A function whose entity is not known could be on any.
		listens := func(f app.Function) bool { return f.Entity.Name == "" || key(f.Entity.String()) == key(e.Name) }
		if t.listens[key(e.Name)] && !isPlaceholder(e.Name) && !slices.ContainsFunc(deployed.Functions, listens) {
			r.warn("%s: no function listens on %q: add one, remove the entry, or set its listen to false", t.file, e.Name)
		}
	}
}

// checkDestinations finds where the app sends, on Azure, without the role to do so.
func (r *Report) checkDestinations(functions []settings.Function, sends []send, t template) {
	need := func(name, list, who string) {
		if !t.sends[key(name)] && !t.hasPlaceholders {
			r.lacks(t.file, name, "%s gives the app no role to send to %q, which %s: add it to %s", t.file, name, who, list)
		}
	}
	for _, f := range functions {
		if !f.Replies() || !isTemplates(f.Connection) {
			continue
		}
		for _, name := range append([]string{f.ReplyRules.Default}, f.ReplyRules.Allow...) {
			if name != "" && !strings.ContainsAny(name, "*?") {
				need(name, "replyEntities", f.Name+" replies to")
			}
		}
	}
	for _, s := range sends {
		need(s.entity, "sendsTo", s.where+" sends to")
	}
}

// isTemplates reports whether a connection leads to the namespace that the template describes.
func isTemplates(c app.Connection) bool { return strings.EqualFold(c.Setting, infra.Connection) }
