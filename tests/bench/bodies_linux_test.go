package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

const bodiesInARow = 9

// BenchmarkBodies sends large bodies one after another, each size to a new handler.
// The first shows what one body needs, and the rest what the collector leaves lying.
func BenchmarkBodies(b *testing.B) {
	program, dir, small := build(b, "./tests/bench/adapter"), writeApp(b), request(b, usualBody)

	fmt.Printf("\n| Body | Time | Per MB | Peak above idle, one body | %d in a row | The same, with GOGC=25 |\n", bodiesInARow)
	fmt.Println(strings.Repeat("| --- ", 6) + "|")
	for _, size := range []int{256e3, 1e6, 10e6, 100e6} {
		milliseconds, peaks := sendBodies(start(b, program, dir, small), size)
		_, eagerPeaks := sendBodies(start(b, program, dir, small, "GOGC=25"), size)

		megabytes, took := float64(size)/1e6, median(milliseconds)
		fmt.Printf("| %g MB | %.1f ms | %.1f ms | %.1f× | %.1f× | %.1f× |\n",
			megabytes, took, took/megabytes, peaks[0], peaks[bodiesInARow-1], eagerPeaks[bodiesInARow-1])
	}
}

// sendBodies returns the time of each body, and the peak memory after it as a multiple of its size.
func sendBodies(r *running, size int) (milliseconds, peaks []float64) {
	defer r.stop()
	c, err := dial(r.address)
	must(r.b, err)
	defer c.Close()
	must(r.b, c.invoke(request(r.b, usualBody)))
	must(r.b, os.WriteFile(r.proc("clear_refs"), []byte("5"), 0)) // resets the peak
	idle, large := r.memory("VmRSS"), request(r.b, size)

	for range bodiesInARow {
		began := time.Now()
		must(r.b, c.invoke(large))
		milliseconds = append(milliseconds, time.Since(began).Seconds()*1e3)
		peaks = append(peaks, (r.memory("VmHWM")-idle)/float64(size))
	}
	return milliseconds, peaks
}
