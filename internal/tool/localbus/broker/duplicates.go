package broker

import "time"

// history is the message ids that an entity has seen within its duplicate detection window.
type history struct {
	ids   map[string]struct{}
	order []sighting // oldest first
	alarm *alarm     // forgets the oldest
}

type sighting struct {
	id   string
	when time.Time
}

// isDuplicate also remembers the id, for the length of the window.
func (e *Entity) isDuplicate(m *Message) bool {
	if !e.settings.RequiresDuplicateDetection {
		return false
	}
	h := &e.history
	if _, seen := h.ids[m.MessageID]; seen {
		return true
	}
	h.ids[m.MessageID] = struct{}{}
	h.order = append(h.order, sighting{m.MessageID, m.EnqueuedTime})
	if len(h.order) == 1 {
		e.forgetOldIDs()
	}
	return false
}

func (e *Entity) forgetOldIDs() {
	h, clock := &e.history, e.broker.clock
	h.alarm.cancel()
	for now := clock.now(); len(h.order) > 0; h.order = h.order[1:] {
		if end := h.order[0].when.Add(e.settings.DuplicateDetectionHistoryTimeWindow); end.After(now) {
			h.alarm = clock.at(end, e.forgetOldIDs)
			return
		}
		delete(h.ids, h.order[0].id)
	}
	h.order = nil
}
