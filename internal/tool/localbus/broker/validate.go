package broker

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

// Validate reports every setting that cannot work, by entity and key.
func (c Config) Validate() error {
	var problems []error
	kinds := map[string]Kind{}
	for k, q := range c.all() {
		if _, taken := kinds[key(q.Name)]; taken {
			problems = append(problems, fmt.Errorf("%s %q: Name is used twice (names ignore case)", k, q.Name))
		}
		kinds[key(q.Name)] = k
	}
	for k, q := range c.all() {
		for _, problem := range append(q.withDefaults().problems(), c.forwardingProblems(q, kinds)...) {
			problems = append(problems, fmt.Errorf("%s %q: %s", k, q.Name, problem))
		}
	}
	for _, t := range c.Topics {
		for _, s := range t.Subscriptions {
			_, faults := compileRules(s.Rules)
			for _, err := range faults {
				problems = append(problems, fmt.Errorf("topic %q: subscription %q: %w", t.Name, s.Name, err))
			}
		}
	}
	return errors.Join(problems...)
}

func (c Config) forwardingProblems(q Queue, kinds map[string]Kind) []string {
	var problems []string
	for _, f := range []struct{ key, to string }{
		{"ForwardTo", q.ForwardTo},
		{"ForwardDeadLetteredMessagesTo", q.ForwardDeadLetteredMessagesTo},
	} {
		switch kind := kinds[key(f.to)]; {
		case f.to == "":
		case kind != KindQueue && kind != KindTopic:
			problems = append(problems, fmt.Sprintf("%s is %q, which is not a queue or topic here", f.key, f.to))
		case key(f.to) == key(q.Name) || !c.endsWithin(maxForwards-1, f.to):
			problems = append(problems, fmt.Sprintf("%s leads in a circle, or through more than %d forwards", f.key, maxForwards))
		}
	}
	return problems
}

const maxForwards = 4

// endsWithin reports whether a message sent to path comes to rest within so many forwards.
func (c Config) endsWithin(forwards int, path string) bool {
	ends := func(next string) bool {
		return next == "" || forwards > 0 && c.endsWithin(forwards-1, next)
	}
	for _, t := range c.Topics {
		for _, s := range t.Subscriptions {
			if key(t.Name) == key(path) && !ends(s.ForwardTo) {
				return false
			}
		}
	}
	q, _ := c.Find(path)
	return ends(q.ForwardTo)
}

// validName allows an ending such as that of Changed--Order--, which is MassTransit's name for a generic type.
var validName = regexp.MustCompile(`^[A-Za-z0-9]([\w./~-]*[\w-])?$`)

func (q Queue) problems() []string {
	var problems []string
	if !validName.MatchString(q.Name) {
		problems = append(problems, "Name must start with a letter or digit, have only those and . - _ ~ /, and not end with . ~ or /")
	}
	// Azure's shortest lock is 5 s. A shorter one keeps tests and demos quick.
	if q.LockDuration < time.Second || q.LockDuration > 5*time.Minute {
		problems = append(problems, fmt.Sprintf("LockDuration is %s, and must be from 1s to 5m", q.LockDuration))
	}
	if q.MaxDeliveryCount < 1 {
		problems = append(problems, "MaxDeliveryCount must be at least 1")
	}
	if q.MaxSizeInMegabytes < 0 {
		problems = append(problems, "MaxSizeInMegabytes must be positive")
	}
	if q.DefaultMessageTimeToLive < 0 {
		problems = append(problems, "DefaultMessageTimeToLive must be positive")
	}
	if q.DuplicateDetectionHistoryTimeWindow < 0 {
		problems = append(problems, "DuplicateDetectionHistoryTimeWindow must be positive")
	}
	if q.RequiresSession && q.ForwardTo != "" {
		problems = append(problems, "RequiresSession and ForwardTo cannot be combined: remove one")
	}
	return problems
}
