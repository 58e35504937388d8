package settings

import (
	"maps"
	"slices"

	"github.com/sbfunc/sbfunc/internal/app"
)

// The most that the handler takes from the host in one call.
const (
	// MaxPayload has room for Service Bus's largest message, 100 MB, in base64.
	MaxPayload = 160 << 20
	// MaxHostedBatch bounds the messages of one payload, each of which costs far more than its few bytes.
	MaxHostedBatch = 10_000
)

// checkHostedBatches finds the sizes that the host refuses, and each that works until
// a backlog fills one payload, which the handler then refuses whole.
func (s scope) checkHostedBatches() {
	if host := s.app.Host; host.MinBatchSize > host.MaxBatchSize {
		s.fail("host.json: the host does not start with minMessageBatchSize over maxMessageBatchSize, which is %d: lower it", host.MaxBatchSize)
	}
	const metadata, standardTierBody = 1 << 10, 256 << 10
	sizes := batchSizes(s.app)
	for _, file := range slices.Sorted(maps.Keys(sizes)) {
		switch size, meanBody := sizes[file], (MaxPayload/sizes[file]-metadata)*3/4; {
		case size > MaxHostedBatch:
			s.fail("%s: maxMessageBatchSize is %d, but the handler refuses a batch of more than %d messages: lower it", file, size, MaxHostedBatch)
		case meanBody < standardTierBody:
			s.warn("%s: maxMessageBatchSize is %d, so a full batch is refused if its bodies are over %d KB on average: lower it if they can be", file, size, meanBody>>10)
		}
	}
}

// batchSizes returns the sizes that are in use, by the file that sets each.
func batchSizes(a *app.App) map[string]int {
	sizes := map[string]int{}
	for _, f := range a.Enabled() {
		switch {
		case f.MaxBatchSize > 0:
			sizes[f.File()] = f.MaxBatchSize
		case f.Batch && a.Host.MaxBatchSize > 0: // 0 if host.json could not be read
			sizes["host.json"] = a.Host.MaxBatchSize
		}
	}
	return sizes
}
