package servicebus

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

func TestARetiredConnectionKeepsNoSocket(t *testing.T) {
	var brokersEnds []net.Conn
	dial, hangUp := withHangUp(func(context.Context, azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
		near, far := net.Pipe()
		brokersEnds = append(brokersEnds, far)
		return near, nil
	})
	for range 2 { // the second is a call that dials late
		if _, err := dial(t.Context(), azservicebus.NewWebSocketConnArgs{}); err != nil {
			t.Fatal(err)
		}
		hangUp()
	}
	for i, end := range brokersEnds {
		if _, err := end.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("socket %d gave %v, want its end", i+1, err)
		}
	}
}
