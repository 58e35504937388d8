package inprocess_test

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
)

func TestAConnectionBehavesAsASocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := func(err, target error) {
			t.Helper()
			if !errors.Is(err, target) {
				t.Fatalf("got the error %v, want %v", err, target)
			}
		}
		var n inprocess.Network
		l, err := n.Listen("tcp", "127.0.0.1:5672")
		want(err, nil)
		client, err := n.Dial(t.Context(), "tcp", "any.invalid:5672")
		want(err, nil)
		server, err := l.Accept()
		want(err, nil)

		began := time.Now()
		want(server.SetReadDeadline(began.Add(time.Hour)), nil)
		_, err = server.Read(make([]byte, 1))
		want(err, os.ErrDeadlineExceeded)
		if waited := time.Since(began); waited != time.Hour {
			t.Errorf("the read waited %v", waited)
		}

		want(server.SetDeadline(time.Time{}), nil)
		_, err = io.WriteString(client, "written with no reader")
		want(err, nil)
		want(client.Close(), nil)
		if text, err := io.ReadAll(server); string(text) != "written with no reader" || err != nil {
			t.Errorf("read %q, %v", text, err)
		}

		want(l.Close(), nil)
		_, err = l.Accept()
		want(err, net.ErrClosed)
		if _, err := n.Dial(t.Context(), "tcp", l.Addr().String()); err == nil {
			t.Error("a closed port took a connection")
		}
	})
}
