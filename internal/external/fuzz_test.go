package external

import (
	"encoding/json"
	"testing"
)

// FuzzLine checks that a line which is taken survives the encoding in which effects are stored.
func FuzzLine(f *testing.F) {
	f.Add([]byte(`{"entity":"e","body":"{}","properties":{"BrokerProperties.Label":"a","BrokerProperties.TimeToLive":1.5,"n":1e400}}`))
	f.Add([]byte(`{"bodyBase64":"/w==","properties":{"at":"2026-03-14T09:30:00Z"},"types":{"at":"timestamp"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		line, err := parseLine(text)
		if err != nil {
			return
		}
		stored, err := json.Marshal(line)
		if err != nil {
			t.Fatal(err)
		}
		again, err := parseLine(stored)
		if err != nil || again.Entity != line.Entity || again.Message.Body != line.Message.Body {
			t.Fatalf("%s is stored as %s, which reads as %+v, %v", text, stored, again.Message, err)
		}
	})
}
