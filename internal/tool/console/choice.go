package console

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// A choice is some of a function's dead letters, as a link or a form names them:
// by q (a search), reason, error (the key of similar errors) and ref (positions with ids).
// It carries the order of their list along.
type choice url.Values

func choiceOf(form url.Values) choice {
	c := choice{}
	if search := strings.TrimSpace(form.Get("q")); search != "" {
		c["q"] = []string{search}
	}
	for _, name := range []string{"reason", "error"} {
		if form.Has(name) { // a dead letter may have an empty reason
			c[name] = form[name][:1]
		}
	}
	if form.Get("order") == newest {
		c["order"] = []string{newest}
	}
	if form.Has("ref") {
		c["ref"] = form["ref"]
	}
	return c
}

func (c choice) Search() string { return url.Values(c).Get("q") }

const newest = "newest"

func (c choice) NewestFirst() bool { return c["order"] != nil }

func (c choice) Query() string { return url.Values(c).Encode() }

// HasGroup reports whether the choice is narrower than its search.
func (c choice) HasGroup() bool { return c["reason"] != nil || c["error"] != nil }

func (c choice) with(name, value string) choice {
	c = maps.Clone(c)
	c[name] = []string{value}
	return c
}

func (c choice) without(names ...string) choice {
	c = maps.Clone(c)
	maps.DeleteFunc(c, func(name string, _ []string) bool { return slices.Contains(names, name) })
	return c
}

// Unsearched returns the fields that a search keeps.
func (c choice) Unsearched() choice { return c.without("q") }

// Ungrouped returns the same search in all the groups.
func (c choice) Ungrouped() choice { return c.without("reason", "error") }

// Reordered returns the same dead letters in the other order.
func (c choice) Reordered() choice {
	if c.NewestFirst() {
		return c.without("order")
	}
	return c.with("order", newest)
}

// In returns the path of the choice's list.
func (c choice) In(f *function) string {
	return strings.TrimSuffix(f.Path+"/dead?"+c.Query(), "?")
}

// groupOf returns the rows of a search that are in the choice's group.
func (c choice) groupOf(rows []*row) []*row {
	if !c.HasGroup() {
		return rows
	}
	var group []*row
	has := c.group()
	for _, r := range rows {
		if has(r.reasonKey, r.errorKey) {
			group = append(group, r)
		}
	}
	return group
}

// group returns the test that both a list and an action use, so that they cannot disagree.
func (c choice) group() func(reason, similar key) bool {
	wantedReason, wantedError := reasonKey(url.Values(c).Get("reason")), parseKey(url.Values(c).Get("error"))
	return func(reason, similar key) bool {
		return (c["reason"] == nil || reason == wantedReason) && (c["error"] == nil || similar == wantedError)
	}
}

// filter chooses from the queue itself, so an action reaches what no page has listed.
func (c choice) filter() (messages.Filter, error) {
	f := messages.Filter{Match: c.Search()}
	for _, text := range c["ref"] {
		ref, err := messages.ParseRef(text)
		if err != nil {
			return f, refuse(http.StatusBadRequest, "%v", err)
		}
		f.Refs = append(f.Refs, ref)
	}
	// Naming a reason is the consent to repeat finished work. A long one may have been shortened, and would match nothing.
	if len(url.Values(c).Get("reason")) < longestText/2 {
		f.Reasons = c["reason"]
	}
	has := c.group()
	f.Test = func(m *messages.Message) bool { return has(reasonKey(shownReason(m)), keyOf(similarity(m))) }
	return f, nil
}

// chosen returns what an action is for. It takes every match only when told to, so
// that a form with nothing ticked does not mean everything.
func chosen(r request) (choice, messages.Filter, error) {
	c := choiceOf(r.Form)
	if r.Form.Has("all") {
		c = c.without("ref")
	} else if c["ref"] == nil {
		return nil, messages.Filter{}, refuse(http.StatusBadRequest, "No dead letter is selected. Go back, and tick at least one.")
	}
	filter, err := c.filter()
	return c, filter, err
}
