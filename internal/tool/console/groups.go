package console

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

// The largest groups are shown. A search finds the others.
const maxReasons, maxErrors = 20, 8

const noReason = "No reason"

// A group is the dead letters of one reason, or those of its errors that are similar.
type group struct {
	ID, Title, URL string
	Count          int
	Current        bool
	Groups         []*group
	// Rest counts the dead letters in the groups below this one that are not shown.
	Rest int

	first *row
	mixed bool // its descriptions differ
	below map[key]*group
}

// groupRows returns the group of all rows, with those of their reasons and errors below it.
func groupRows(f *function, rows []*row, c choice) *group {
	all := &group{ID: "all", Title: "All", Count: len(rows), URL: c.Ungrouped().In(f), Current: !c.HasGroup()}
	for _, r := range rows {
		all.add(r.reasonKey, r).add(r.errorKey, r)
	}
	for _, reason := range all.keepLargest(maxReasons) {
		ofReason := c.without("error").with("reason", terminal.Line(reason.first.Reason()))
		inReason := c["reason"] != nil && reasonKey(c["reason"][0]) == reason.first.reasonKey
		reason.ID, reason.Title = reason.first.reasonKey.String(), cmp.Or(reason.first.Reason(), noReason)
		reason.URL, reason.Current = ofReason.In(f), inReason && c["error"] == nil

		var texts []string
		for _, similar := range reason.keepLargest(maxErrors) {
			texts = append(texts, similar.commonText())
		}
		for i, similar := range reason.Groups {
			id := similar.first.errorKey.String()
			similar.ID, similar.Title = reason.ID+id, differing(texts[i], texts)
			similar.URL, similar.Current = ofReason.with("error", id).In(f), inReason && slices.Contains(c["error"], id)
		}
	}
	return all
}

// commonText returns what the group's errors have in common, which is the whole of a short one that they all share.
func (g *group) commonText() string {
	common, description := g.first.pattern.Value(), g.first.Description
	if !g.mixed && len(description) <= shortTitle && pattern(description) == common {
		common = description
	}
	return cmp.Or(common, description, "No description")
}

// add counts a row in the group below g that k names, and returns that group.
func (g *group) add(k key, r *row) *group {
	if g.below == nil {
		g.below = map[key]*group{}
	}
	below := g.below[k]
	if below == nil {
		below = &group{first: r}
		g.below[k] = below
	}
	below.Count++
	below.mixed = below.mixed || r.Description != below.first.Description
	return below
}

func (g *group) keepLargest(n int) []*group {
	g.Groups = slices.SortedFunc(maps.Values(g.below), func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), a.first.Position().Compare(b.first.Position()))
	})
	g.Groups, g.Rest = g.Groups[:min(n, len(g.Groups))], g.Count
	for _, shown := range g.Groups {
		g.Rest -= shown.Count
	}
	return g.Groups
}
