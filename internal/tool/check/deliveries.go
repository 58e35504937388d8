package check

import "github.com/sbfunc/sbfunc/internal/settings"

const (
	// emulatorDeliveries is the highest MaxDeliveryCount that Microsoft's emulator allows.
	emulatorDeliveries = 10
	// restarts is the fewest that a message should outlive. Each spends a delivery, but no attempt.
	restarts = 6
	// idleDeliveries is the most that a failed message should keep its session waiting for.
	idleDeliveries = 25
)

// holds reports whether f's retries wait in the handler, where each one spends a delivery.
func holds(f settings.Function) bool { return f.RetryOnError && (f.RetryQueue == "" || f.Sessions) }

// checkDeliveryCounts judges the broker's last resort on each of f's entities that a file describes.
func (r *Report) checkDeliveryCounts(f settings.Function, entities namespace, standalone bool) {
	attempts := 1
	if holds(f) {
		attempts = f.MaxAttempts
	}
	for _, trigger := range f.Triggers() {
		e, described := entities[key(trigger.Entity.String())]
		if !described || e.foreign || e.kind == topic || trigger.Entity.DeadLetters {
			continue
		}
		if trigger.Name != f.Name {
			attempts = 1 // each retry there is a new message
		}
		switch count := e.MaxDeliveryCount; {
		case count < attempts:
			r.warn("%s: %s of %q is %d, below SBFUNC_MAX_ATTEMPTS (%d), so the broker dead-letters first, with no reason and no error reply: raise it to %d or more",
				e.file, deliveryCount.of(e), e.Name, count, attempts, attempts+restarts)
		case count < attempts+restarts && (e.file != emulatorFile || count < emulatorDeliveries):
			r.warn("%s: %s of %q is %d, and each restart of the app can spend a delivery, so the broker may dead-letter a healthy message: raise it to %d or more",
				e.file, deliveryCount.of(e), e.Name, count, attempts+restarts)
		case count > attempts+idleDeliveries && f.Sessions && f.RetryQueue == "" && !standalone:
			r.warn("%s: %s of %q is %d, and a message that has failed for good holds up its session for that many deliveries: lower it to %d, or give %s a retry queue",
				e.file, deliveryCount.of(e), e.Name, count, attempts+idleDeliveries, f.Name)
		}
	}
}
