package console

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// These bound the console's memory. A row takes 200 to 500 bytes, and a reading holds one page of bodies.
const (
	maxRows     = 100_000 // in one listing, and in all that are kept
	maxListings = 32
	maxReadings = 2
	// A listing of up to fewRows is read again by itself. A longer one would cost the broker too much.
	fewRows = 2000
	// A listing is forgotten when no page has asked for it for this long, and sooner
	// if it is still being read. A hidden tab asks once a minute.
	keptFor, readFor = 10 * time.Minute, 90 * time.Second
)

// listings keeps the latest listings, so that turning a page or choosing a group reads nothing.
type listings struct {
	work  *background
	turns chan struct{} // one for each reading under way

	mu   sync.Mutex
	kept map[key]*kept
}

type kept struct {
	function *function
	shown    *listing
	next     *listing // takes the place of shown once it has ended, so that the page does not flicker
	seen     time.Time
	abandon  *time.Timer
}

func newListings(work *background) *listings {
	return &listings{work: work, turns: make(chan struct{}, maxReadings), kept: map[key]*kept{}}
}

// view returns what has been read of a source, and starts a reading if one is due.
func (ls *listings) view(from source, isPoll bool) snapshot {
	id := keyOf(fmt.Sprintf("%p %s", from.function, from.name))
	k, started := ls.keep(id, from, isPoll)
	if started != nil {
		await(started.task)
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if k.next != nil {
		if next := k.next.now(); !next.Reading() || k.shown.now().Err != nil && len(next.Rows) > 0 {
			k.shown, k.next = k.next, nil
		}
	}
	s := k.shown.now()
	if s.Key = id; !s.Reading() {
		s.Age = ls.work.now().Sub(s.ended)
	}
	return s
}

func (ls *listings) keep(id key, from source, isPoll bool) (k *kept, started *listing) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	now := ls.work.now()
	if k = ls.kept[id]; k != nil && !isPoll && k.shown.now().isSpent(from) {
		ls.drop(id)
	}
	if k = ls.kept[id]; k == nil {
		started = ls.start(from, timing{began: now}, nil)
		k = &kept{function: from.function, shown: started}
		k.abandon = time.AfterFunc(readFor, func() { ls.forget(func(other *kept) bool { return other == k }) })
		ls.kept[id] = k
	} else if last := k.shown.now(); k.next == nil && last.isStale(from, isPoll, now) {
		started = ls.start(from, last.next(now), last.Rows)
		k.next = started
	}
	k.seen = time.Now()
	if k.next != nil || k.shown.now().Reading() {
		k.abandon.Reset(readFor)
	} else {
		k.abandon.Reset(keptFor)
	}
	ls.trim()
	return k, started
}

// isSpent reports whether a person who asks again must not get this answer again.
// One who has just been told that there is nothing is waiting for something to come.
func (s snapshot) isSpent(from source) bool {
	return !s.Reading() && !s.Stopped && (from.afresh || s.Err == nil && len(s.Rows) == 0)
}

func (s snapshot) isStale(from source, isPoll bool, now time.Time) bool {
	switch {
	case s.Reading() || s.Stopped:
		return false
	case s.Err != nil: // a search of the whole app goes on after an error, so it may have cost much
		return s.isDue(now, len(s.Rows) == 0 && from.function != nil)
	default:
		return (from.live && !s.Partial || !isPoll) && len(s.Rows) <= fewRows && s.isDue(now, false)
	}
}

func (ls *listings) start(from source, t timing, before []*row) *listing {
	l, turns := &listing{snapshot: snapshot{timing: t}}, ls.turns
	if from.urgent {
		turns = make(chan struct{}, 1)
	}
	l.task = ls.work.start(func(ctx context.Context) {
		select {
		case turns <- struct{}{}:
			l.update(func(s *snapshot) { s.began = ls.work.now() })
			l.read(ctx, from, before)
			<-turns
		case <-ctx.Done():
		}
		l.update(func(s *snapshot) { s.ended, s.Stopped = ls.work.now(), ctx.Err() != nil })
	})
	return l
}

// trim forgets the listings that were seen longest ago, until the rest are within the bounds.
// It spares the latest two, or two tabs with long lists would restart each other's for ever.
func (ls *listings) trim() {
	latestFirst := slices.SortedFunc(maps.Keys(ls.kept), func(a, b key) int { return ls.kept[b].seen.Compare(ls.kept[a].seen) })
	rows := 0
	for i, id := range latestFirst {
		if rows += len(ls.kept[id].shown.now().Rows); rows > maxRows && i >= 2 || i >= maxListings {
			ls.drop(id)
		}
	}
}

func (ls *listings) drop(id key) {
	k := ls.kept[id]
	k.abandon.Stop()
	k.shown.cancel()
	if k.next != nil {
		k.next.cancel()
	}
	delete(ls.kept, id)
}

func (ls *listings) forget(chosen func(*kept) bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for id, k := range ls.kept {
		if chosen(k) {
			ls.drop(id)
		}
	}
}

// named returns nil if the listing has been forgotten.
func (ls *listings) named(name string) (*kept, *listing) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for id, k := range ls.kept {
		if id.String() == name {
			return k, k.shown
		}
	}
	return nil, nil
}

// changed has the next page read a function's messages afresh.
func (c *Console) changed(f *function) {
	f.status.outdate()
	f.reasons.outdate()
	c.listings.forget(func(k *kept) bool { return k.function == f || k.function == nil })
}

func (c *Console) stopListing(r request) (*page, error) {
	if _, l := c.listings.named(r.PathValue("key")); l != nil {
		l.cancel()
		await(l.task)
	}
	return r.redirect(r.cameFrom())
}

func (c *Console) forgetListing(r request) (*page, error) {
	named, _ := c.listings.named(r.PathValue("key"))
	c.listings.forget(func(k *kept) bool { return k == named })
	return r.redirect(r.cameFrom())
}

// cameFrom returns the page that a form was on, as a path of this console.
func (r request) cameFrom() string {
	from, err := url.Parse(r.Referer())
	if err != nil || from.Host != r.Host || strings.HasPrefix(from.Path, "//") {
		return "/"
	}
	return from.RequestURI()
}
