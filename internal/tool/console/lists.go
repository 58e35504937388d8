package console

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

const (
	pageSize = 50
	// maxLiving is how many waiting, retrying or found messages are listed. They change too fast to read more.
	maxLiving = 1000
)

// A list is one page of a listing.
type list struct {
	snapshot
	Choice         choice
	Shown          []*row
	First, Last    int // counted from 1
	Total          int
	Previous, Next string

	// Counted is the tab's count, if the list does not have as many.
	Counted *messages.Count
	All     *group // of dead letters
}

// CanSkip reports whether any of the rows on this page can be skipped.
func (l *list) CanSkip() bool {
	return slices.ContainsFunc(l.Shown, func(r *row) bool { return r.CanSkip })
}

func newList(r request, s snapshot, rows []*row) *list {
	number, _ := strconv.Atoi(r.Form.Get("page"))
	pages := (len(rows) + pageSize - 1) / pageSize
	number = max(1, min(number, pages))
	l := &list{snapshot: s, Choice: choiceOf(r.Form).without("ref"), Total: len(rows)}
	l.First, l.Last = (number-1)*pageSize+1, min(number*pageSize, len(rows))
	l.Shown = rows[l.First-1 : l.Last]

	link := func(number int) string {
		query := r.URL.Query()
		query.Del("token")
		query.Set("page", strconv.Itoa(number))
		return "?" + query.Encode()
	}
	if number > 1 {
		l.Previous = link(number - 1)
	}
	if number < pages {
		l.Next = link(number + 1)
	}
	return l
}

// listPage has a list and its tab agree. A list that has just been read whole gives the tab
// its count. Any other says that it differs.
func (c *Console) listPage(r request, template, tab, title string, l *list) *page {
	p := &page{template: template, Title: title + " of " + r.function.Name, Tab: tab, Live: true, Busy: l.Reading(), Data: l, counted: c.count()}
	i := slices.IndexFunc(p.counted, func(c counts) bool { return c.Function == r.function })
	if i < 0 || l.Choice.Search() != "" || l.Reading() || l.Err != nil || l.Stopped || l.Full {
		return p
	}
	counted, listed := &p.counted[i], int64(len(l.Rows))
	switch count := counted.Of(tab); {
	case l.Whole() && (!l.Old() || l.Age < counted.Age):
		counted.set(tab, len(l.Rows))
	case counted.Known && (count.N > listed || count.N < listed && !count.AtLeast):
		l.Counted = &count
	}
	return p
}

// scan reads the rows of a query, up to a message of which past, if given, is true.
func scan(f *function, query messages.Query, past func(*messages.Message) bool) reader {
	return func(ctx context.Context, this reading) iter.Seq2[*row, error] {
		query := query
		query.Notify, query.Partial = this.notify, this.partial
		return func(yield func(*row, error) bool) {
			for m, err := range f.Scan(ctx, query) {
				if err != nil {
					yield(nil, err)
				} else if past != nil && past(m) || !yield(newRow(f, m), nil) {
					return
				}
			}
		}
	}
}

func (c *Console) deadLetters(r request) (*page, error) {
	f, chosen := r.function, choiceOf(r.Form).without("ref")
	query := messages.Query{DeadLetters: true, Filter: messages.Filter{Match: chosen.Search()}}
	s := c.listings.view(source{function: f, name: "dead " + chosen.Search(), limit: maxRows, live: query.Match == "", rows: scan(f, query, nil)}, r.isPoll())
	rows := chosen.groupOf(s.Rows)
	if chosen.NewestFirst() {
		rows = slices.SortedFunc(slices.Values(rows), func(a, b *row) int { return cmp.Or(b.Sent.Compare(a.Sent), b.Position().Compare(a.Position())) })
	}
	l := newList(r, s, rows)
	l.All = groupRows(f, s.Rows, chosen)
	return c.listPage(r, "dead", "dead", "Dead letters", l), nil
}

func (c *Console) waiting(r request) (*page, error) {
	inRetryQueue := func(m *messages.Message) bool { return m.Position.Retry }
	query := messages.Query{Filter: messages.Filter{Match: choiceOf(r.Form).Search()}}
	return c.living(r, "waiting", source{live: query.Match == "", rows: scan(r.function, query, inRetryQueue)})
}

func (c *Console) retrying(r request) (*page, error) {
	query := messages.Query{Filter: messages.Filter{Match: choiceOf(r.Form).Search()}, From: messages.Position{Retry: true}}
	return c.living(r, "retrying", source{live: query.Match == "", rows: scan(r.function, query, nil)})
}

func (c *Console) living(r request, tab string, from source) (*page, error) {
	from.function, from.name, from.limit = r.function, tab+" "+choiceOf(r.Form).Search(), maxLiving
	s := c.listings.view(from, r.isPoll())
	return c.listPage(r, "living", tab, strings.ToUpper(tab[:1])+tab[1:]+" messages", newList(r, s, s.Rows)), nil
}

func (c *Console) find(r request) (*page, error) {
	id := strings.TrimSpace(r.Form.Get("id"))
	if id == "" {
		return r.redirect("/")
	}
	functions, _ := c.app()
	s := c.listings.view(source{name: "find " + id, limit: maxLiving, afresh: !r.Form.Has("page"), rows: search(functions, id)}, r.isPoll())
	l := newList(r, s, s.Rows)
	l.Choice = choice(url.Values{"q": {id}})
	return &page{template: "find", Title: "Find a message", Live: true, Busy: s.Reading(), Data: l}, nil
}

func search(functions []*function, id string) reader {
	var targets []*messages.Target
	for _, f := range functions {
		targets = append(targets, f.Target)
	}
	return func(ctx context.Context, this reading) iter.Seq2[*row, error] {
		notify := func(note string) { // which is how Find says that it left something out
			this.notify(note)
			this.partial()
		}
		return func(yield func(*row, error) bool) {
			for found, err := range messages.Find(ctx, targets, id, notify) {
				var r *row
				if err == nil {
					r = newRow(nil, found.Message)
					if i := slices.Index(targets, found.Target); i >= 0 {
						r.function = functions[i]
					}
				}
				if !yield(r, err) {
					return
				}
			}
		}
	}
}
