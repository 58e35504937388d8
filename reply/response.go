package reply

import (
	"encoding/json"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

// Response is a reply that carries a result.
type Response struct {
	Body        []byte
	ContentType string
	Label       string

	// Properties are the custom properties, [StatusProperty] among them.
	Properties map[string]any
}

func newResponse(m *azservicebus.ReceivedMessage) (*Response, error) {
	if status, _ := m.ApplicationProperties[StatusProperty].(string); status == StatusError {
		failure := new(Error)
		if json.Unmarshal(m.Body, failure) != nil || failure.Reason == "" {
			return nil, fmt.Errorf("the reply is an error, but not in the form of one: %.200q", m.Body)
		}
		return nil, failure
	}
	r := &Response{Body: m.Body, Properties: m.ApplicationProperties}
	if m.ContentType != nil {
		r.ContentType = *m.ContentType
	}
	if m.Subject != nil {
		r.Label = *m.Subject
	}
	return r, nil
}
