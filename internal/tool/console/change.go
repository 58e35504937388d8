package console

import (
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// A change is a difference as a confirmation shows it: what goes and what comes, between a little of what stays.
type change struct{ Name, Lead, Before, After, Trail string }

func changeOf(d messages.Difference) change {
	const around, longest = 80, 64 << 10
	if d.Name != "body" {
		return change{Name: d.Name, Before: shorten(d.Before, longest), After: shorten(d.After, longest)}
	}
	lead := head(d.Before, sharedStart(d.Before, d.After))
	before, after := d.Before[len(lead):], d.After[len(lead):]
	trail := tail(before, sharedEnd(before, after))
	c := change{
		Name: "Body", Lead: strings.Clone(tail(lead, around)), Trail: strings.Clone(head(trail, around)),
		Before: shorten(strings.TrimSuffix(before, trail), longest), After: shorten(strings.TrimSuffix(after, trail), longest),
	}
	if c.Lead != lead {
		c.Lead = blank + c.Lead
	}
	if c.Trail != trail {
		c.Trail += blank
	}
	return c
}

func sharedStart(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func sharedEnd(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
