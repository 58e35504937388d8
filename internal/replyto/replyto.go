// Package replyto decides where a reply may go. The sender of a request chooses
// its ReplyTo, and the reply is sent with the app's own rights, so it is checked.
package replyto

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Rules are one function's rules for reply addresses. Names ignore case.
type Rules struct {
	// Namespace is the only host that a ReplyTo may name.
	Namespace string
	// Default is the entity for a request without a ReplyTo, if there is one.
	Default string
	// Allow are the patterns that a ReplyTo must match, if there are any.
	Allow []string
	// Triggers are the queues and topics that the app listens on. A reply to one
	// could run for ever, so only its exact name in Allow permits it.
	Triggers []string
}

// Resolve returns the queue or topic for a request's ReplyTo, or "" if the
// request has none and there is no default.
func (r Rules) Resolve(replyTo string) (string, error) {
	if replyTo == "" {
		return r.Default, nil
	}
	entity, err := Entity(r.Namespace, replyTo)
	if err != nil {
		return "", fmt.Errorf("ReplyTo %w", err)
	}
	same := func(name string) bool { return strings.EqualFold(name, entity) }
	switch {
	case slices.ContainsFunc(r.Allow, same):
	case len(r.Allow) > 0 && !slices.ContainsFunc(r.Allow, func(pattern string) bool { return matches(pattern, entity) }):
		return "", fmt.Errorf("ReplyTo %q matches no pattern in SBFUNC_REPLY_ALLOW", entity)
	case slices.ContainsFunc(r.Triggers, same):
		return "", fmt.Errorf("ReplyTo %q triggers this app, so the reply could loop: name it in SBFUNC_REPLY_ALLOW to permit it", entity)
	}
	return entity, nil
}

const maxNameLength = 260

var (
	// No segment is empty or starts with a dot, so a name has only one spelling.
	entityName       = regexp.MustCompile(`^[\w-][\w.-]*(/[\w-][\w.-]*)*$`)
	subscriptionPath = regexp.MustCompile(`(?i)/subscriptions/`)
)

// Entity returns the queue or topic that address names: by name, or by a URL in
// namespace. An error quotes no part of a URL that could hold a key.
func Entity(namespace, address string) (string, error) {
	name := strings.TrimSpace(address)
	if strings.Contains(name, "://") {
		u, err := url.Parse(name)
		if err != nil || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
			return "", errors.New("is not the plain URL of a queue or topic")
		}
		if home := (&url.URL{Host: namespace}).Hostname(); !strings.EqualFold(u.Hostname(), home) {
			return "", fmt.Errorf("names the host %.260q, and replies stay in %s", u.Hostname(), home)
		}
		name = u.Path
	}
	name = strings.Trim(name, "/")
	if strings.Contains(name, "=") {
		return "", errors.New("looks like a connection string: give the name of a queue or topic")
	}
	if len(name) > maxNameLength || !entityName.MatchString(name) || subscriptionPath.MatchString(name) {
		return "", fmt.Errorf("%.260q is not the name of a queue or topic", name)
	}
	return name, nil
}

// ParsePatterns reads a comma-separated list of names, in which * stands for any
// characters and ? for one.
func ParsePatterns(list string) ([]string, error) {
	var patterns []string
	for pattern := range strings.SplitSeq(list, ",") {
		if pattern = strings.TrimSpace(pattern); pattern == "" {
			continue
		}
		if !entityName.MatchString(strings.NewReplacer("*", "x", "?", "x").Replace(pattern)) {
			return nil, fmt.Errorf("%q is not a name or a pattern such as replies-*: separate them with commas", pattern)
		}
		patterns = append(patterns, pattern)
	}
	if len(patterns) == 0 {
		return nil, errors.New("holds no pattern: add one such as replies-*, or remove the setting")
	}
	return patterns, nil
}

func matches(pattern, name string) bool {
	// To path.Match a slash stops a *. In an entity's name it is one more character.
	flat := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "/", "|") }
	ok, err := path.Match(flat(pattern), flat(name))
	return ok && err == nil
}
