package broker

import "time"

// StandardCredits is how many messages the Standard tier lets a namespace send, receive and peek in a second.
const StandardCredits = 1000

// Usage is what a broker's clients have cost since it started.
type Usage struct {
	Credits   int // one for each message sent, received or peeked
	Throttled int // sends and peeks that were refused, and receives that had to wait, for lack of credits
}

// A meter counts credits in periods of a second. The broker's lock guards it.
type meter struct {
	Usage
	clock    *clock
	limit    int    // 0 for none
	spent    int    // in this period
	period   *alarm // ends this period; nil until a credit is spent
	refilled signal
}

// LimitCredits allows so many credits a second, or any number if it is 0. Once they are spent, sends and
// peeks fail with ErrBusy and receivers wait. The call that reaches the limit is still served in full.
func (b *Broker) LimitCredits(perSecond int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.meter.limit = perSecond
	b.meter.refill()
}

// Usage counts with or without a limit.
func (b *Broker) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.meter.Usage
}

// admit returns ErrBusy if this period's credits are spent.
func (m *meter) admit() error {
	if m.limit > 0 && m.spent >= m.limit {
		m.Throttled++
		return ErrBusy
	}
	return nil
}

func (m *meter) spend(credits int) {
	m.Credits += credits
	m.spent += credits
	if m.limit > 0 && m.period == nil {
		m.period = m.clock.at(m.clock.now().Add(time.Second), m.refill)
	}
}

func (m *meter) refill() {
	m.period.cancel()
	m.spent, m.period = 0, nil
	m.refilled.notify()
}
