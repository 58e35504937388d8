// Package bench measures the built handler beside plainer ones. Run make bench.
// It reads /proc, so it needs Linux.
package bench
