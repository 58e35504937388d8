package customhandler

import (
	"encoding/json"
	"io"

	"github.com/go-faster/jx"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

// readTimer returns a timer's invocation as a message that no broker holds.
func readTimer(r io.Reader, binding Binding) (*message.Message, error) {
	payload, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	var state struct {
		IsPastDue      bool
		ScheduleStatus struct{ Last, Next string }
	}
	err = readEnvelope(payload, binding.Name, func(d *jx.Decoder) error {
		raw, err := d.Raw()
		if err == nil {
			err = json.Unmarshal(raw, &state)
		}
		return blame("Data."+binding.Name, "a timer's state", err)
	}, (*jx.Decoder).Skip)
	if err != nil {
		return nil, err
	}

	m := &message.Message{Manual: true, Properties: map[string]any{trigger.TimerIsPastDue: state.IsPastDue}}
	for key, text := range map[string]string{trigger.TimerLast: state.ScheduleStatus.Last, trigger.TimerNext: state.ScheduleStatus.Next} {
		if t, err := parseTime(text); !t.IsZero() {
			m.Properties[key] = t
		} else if err != nil && text != "" {
			m.BadDates = append(m.BadDates, key)
		}
	}
	return m, nil
}
