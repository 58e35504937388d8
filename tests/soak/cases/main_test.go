// Package cases shows that only failures count: that no healthy message pays for a crash, a
// restart or an outage. Each case runs a built handler on the app that sbfunc init and
// sbfunc add write, and on the real clock. All but one need the build tag soak.
package cases

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	// The cases mostly wait, so far more run at once than there are cores. A -parallel flag still wins.
	if err := flag.Set("test.parallel", "60"); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if testing.Verbose() {
		fmt.Println(&byTrial)
	}
	fmt.Print(&byCase)
}

// counts are a trial's row in the table of docs/figures.md.
type counts struct {
	trials, healthy, deadLettered, bothReplies, runs, repeats, crashes int
	took                                                               time.Duration
}

// table adds up the trials of each name.
type table struct {
	mu   sync.Mutex
	rows map[string]counts
}

var byTrial, byCase = table{rows: map[string]counts{}}, table{rows: map[string]counts{}}

func report(trial string, c counts) {
	byTrial.add(trial, c)
	byCase.add(path.Dir(trial), c)
}

func (t *table) add(name string, c counts) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sum := t.rows[name]
	t.rows[name] = counts{
		sum.trials + c.trials, sum.healthy + c.healthy, sum.deadLettered + c.deadLettered, sum.bothReplies + c.bothReplies,
		sum.runs + c.runs, sum.repeats + c.repeats, max(sum.crashes, c.crashes), max(sum.took, c.took),
	}
}

func (t *table) String() string {
	var text strings.Builder
	text.WriteString("modes  healthy  dead-lettered  both replies  their runs  repeated successes  most crashes  longest\n")
	for _, name := range slices.Sorted(maps.Keys(t.rows)) {
		c := t.rows[name]
		fmt.Fprintf(&text, "%5d  %7d  %13d  %12d  %10d  %18d  %12d  %6.0fs  %s\n",
			c.trials, c.healthy, c.deadLettered, c.bothReplies, c.runs, c.repeats, c.crashes, c.took.Seconds(), name)
	}
	return text.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
