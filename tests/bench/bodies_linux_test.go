package bench

import (
	"fmt"
	"os"
	"testing"
	"time"
)

// BenchmarkBodies sends large bodies one after another, each size to a new handler.
// The first shows what one body needs, and the rest what the collector leaves lying.
func BenchmarkBodies(b *testing.B) {
	const repeats = 9
	program, dir, small := build(b, "./tests/bench/adapter"), writeApp(b), request(b, usualBody)

	fmt.Printf("\n| Body | Time | Per MB | Peak above idle, one body | Peak above idle, %d in a row |\n| --- | --- | --- | --- | --- |\n", repeats)
	for _, size := range []int{256e3, 1e6, 10e6, 100e6} {
		large := request(b, size)
		r := start(b, program, dir, small)
		c, err := dial(r.address)
		must(b, err)
		must(b, c.invoke(small))
		must(b, os.WriteFile(r.proc("clear_refs"), []byte("5"), 0)) // resets the peak
		idle := r.memory("VmRSS")

		var times, peaks []float64
		for range repeats {
			began := time.Now()
			must(b, c.invoke(large))
			times = append(times, time.Since(began).Seconds()*1e3)
			peaks = append(peaks, (r.memory("VmHWM")-idle)/float64(size))
		}
		must(b, c.Close())
		r.stop()

		megabytes := float64(size) / 1e6
		fmt.Printf("| %g MB | %.1f ms | %.1f ms | %.1f× | %.1f× |\n", megabytes, median(times), median(times)/megabytes, peaks[0], peaks[repeats-1])
	}
}
