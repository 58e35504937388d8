package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A summary adds up the figures of one rig or many, for docs/figures.md.
type summary struct {
	mu   sync.Mutex
	rows map[string]map[string]int // by the row's name, then by the way
}

func (s *summary) add(r *rig, all report) *summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows == nil {
		s.rows = map[string]map[string]int{}
	}
	count := func(row string, n int) {
		if s.rows[row] == nil {
			s.rows[row] = map[string]int{}
		}
		s.rows[row][r.way()] += n
	}
	count("all messages", len(r.requests))
	for _, request := range r.requests {
		count("lane: "+request.lane.about, 1)
	}
	for _, strike := range r.strikes {
		count("fault: "+strike.name+", times", 1)
		count("fault: "+strike.name+", "+strike.hits+" hit", strike.hit)
	}
	count(string(lost), 0) // these two are worth a row even when they are none
	count(string(healthyWornOut), 0)
	for f, requests := range all {
		count(string(f), len(requests))
	}
	return s
}

func (s *summary) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d\n%8s %10s %8s", *seed, "host", "standalone", "in all")
	for _, row := range slices.Sorted(maps.Keys(s.rows)) {
		host, alone := s.rows[row]["host"], s.rows[row]["standalone"]
		fmt.Fprintf(&text, "\n%8d %10d %8d  %s", host, alone, host+alone, row)
	}
	return text.String()
}
