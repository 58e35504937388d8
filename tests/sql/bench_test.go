//go:build servers && linux

package sql_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// BenchmarkPayment times a handler with no host as it drains a backlog. Each payment inserts a row,
// updates a balance, sends an event and replies. Rounds through once take turns with rounds in a plain
// transaction, so that the machine's mood is the same for both. Run it with -benchtime 1x.
func BenchmarkPayment(b *testing.B) {
	for _, oldRows := range []int{0, 1_000_000} {
		b.Run(fmt.Sprint("rows=", oldRows), func(b *testing.B) {
			d := newDatabase(b, postgres)
			d.migrate()
			// They are spread over the last six days, so none is due to be swept.
			d.exec(`INSERT INTO sbfunc_once SELECT encode(sha256(n::text::bytea), 'hex'), 1, at, at + 7 * 86400, at, '{"reply":{"body":"17986541234567890121234567890"}}', NULL
				FROM generate_series(1, ?::int) n, LATERAL (SELECT ?::bigint + n / 2 AS at) times`, oldRows, time.Now().Add(-6*24*time.Hour).Unix())
			if oldRows > 0 { // a table that is known to be empty is scanned whole, until it is analysed again
				d.exec(`VACUUM ANALYZE sbfunc_once`)
			}
			d.exec(`CHECKPOINT`)
			for _, load := range []struct{ slots, messages int }{{1, 200}, {16, 1500}} {
				b.Run(fmt.Sprint("slots=", load.slots), func(b *testing.B) { compare(b, d, load.slots, load.messages) })
			}
		})
	}
}

func compare(b *testing.B, d *database, slots, messages int) {
	const rounds = 15
	functions := []stack.Function{{Name: "by-hand", Entity: "by-hand"}, {Name: "pay", Entity: payments}}
	r := newRig(b, d, stack.App{Functions: functions})
	r.settings["AzureFunctionsJobHost__extensions__serviceBus__maxConcurrentCalls"] = fmt.Sprint(slots)
	r.settings["SBFUNC_MAX_CONCURRENT"], r.settings[poolSetting], r.settings[quietSetting] = fmt.Sprint(slots), fmt.Sprint(slots), "true"
	r.start(true)

	var took [2][]float64
	for round := range rounds {
		for i, f := range functions {
			began := time.Now()
			r.sendMany(f.Entity, round*messages, messages)
			for r.settled(f.Entity) < (round+1)*messages {
				if time.Sleep(time.Millisecond); time.Since(began) > stack.Patience {
					b.Fatalf("%s has settled %d messages", f.Name, r.settled(f.Entity))
				}
			}
			took[i] = append(took[i], float64(time.Since(began).Microseconds())/float64(messages))
		}
	}
	if got := len(r.got(events)); got != 2*rounds*messages {
		b.Fatalf("%d events went out, want %d", got, 2*rounds*messages)
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[rounds/2] }
	ratios := make([]float64, rounds)
	for i := range ratios {
		ratios[i] = took[1][i] / took[0][i]
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(took[0]), "µs/by-hand")
	b.ReportMetric(median(took[1]), "µs/once")
	b.ReportMetric(median(ratios), "ratio")
}
