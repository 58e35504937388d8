package customhandler

import "github.com/sbfunc/sbfunc/internal/settings"

// Start-up judges the sizes of batches by the same limits.
const maxPayload, maxBatch = settings.MaxPayload, settings.MaxHostedBatch
