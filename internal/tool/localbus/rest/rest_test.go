package rest_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/rest"
)

const batchType = "Content-Type: application/vnd.microsoft.servicebus.json"

type server struct {
	t      *testing.T
	url    string
	broker *broker.Broker
	stop   func()
}

func start(t *testing.T) *server {
	t.Helper()
	t.Parallel()
	b, err := broker.New(broker.Config{
		Queues: []broker.Queue{{Name: "q", MaxDeliveryCount: 2}, {Name: "sales/messages"}, {Name: "sessions", RequiresSession: true}},
		Topics: []broker.Topic{{Name: "events", Subscriptions: []broker.Subscription{{Name: "audit"}}}},
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stop := rest.Serve(b, listener)
	t.Cleanup(stop)
	return &server{t: t, url: "http://" + listener.Addr().String(), broker: b, stop: stop}
}

// call makes a request with headers written "name: value", and checks its status.
func call(t *testing.T, status int, method, url, body string, headers ...string) (http.Header, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header[name] = append(request.Header[name], value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		t.Fatalf("%s %s = %d %s (%v), want %d", method, url, response.StatusCode, text, err, status)
	}
	return response.Header, string(text)
}

func brokerProperties(t *testing.T, header http.Header) (properties map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(header.Get("BrokerProperties")), &properties); err != nil {
		t.Fatal(err)
	}
	return properties
}

func (s *server) queued() []broker.Message {
	entity, err := s.broker.Entity("q")
	if err != nil {
		s.t.Fatal(err)
	}
	messages, err := entity.Peek(0, 100)
	if err != nil {
		s.t.Fatal(err)
	}
	return messages
}

func (s *server) dial() net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

func TestLockRenewUnlockComplete(t *testing.T) {
	s := start(t)
	call(t, 201, "POST", s.url+"/Q/messages?api-version=2015-01", "<html>", `BrokerProperties: {"MessageId":"a/b","DeliveryCount":9}`)

	header, body := call(t, 201, "POST", s.url+"/q/messages/head", "")
	first := brokerProperties(t, header)
	if body != "<html>" || header["Content-Type"] != nil || first["DeliveryCount"] != 1.0 ||
		first["LockedUntilUtc"] == nil || first["EnqueuedTimeUtc"] != header.Get("Date") {
		t.Errorf("got %q with %v", body, header)
	}
	call(t, 204, "POST", s.url+"/q/messages/head?timeout=0", "")
	call(t, 200, "POST", header.Get("Location"), "")
	call(t, 200, "PUT", header.Get("Location"), "")
	for _, method := range []string{"POST", "PUT", "DELETE"} {
		call(t, 404, method, header.Get("Location"), "")
	}

	header, _ = call(t, 201, "POST", s.url+"/q/messages/head", "")
	second := brokerProperties(t, header)
	if second["DeliveryCount"] != 2.0 {
		t.Errorf("second delivery: %v", second)
	}
	call(t, 200, "DELETE", fmt.Sprint(s.url, "/q/messages/a%2Fb/", second["LockToken"]), "")
	if left := s.queued(); len(left) != 0 {
		t.Errorf("left %v", left)
	}
}

func TestEveryKindOfEntity(t *testing.T) {
	s := start(t)
	for to, from := range map[string]string{"sales/messages": "sales/messages", "events": "events/subscriptions/audit"} {
		call(t, 201, "POST", s.url+"/"+to+"/messages", to)
		header, body := call(t, 200, "DELETE", s.url+"/"+from+"/messages/head", "")
		if body != to || header.Get("Location") != "" || brokerProperties(t, header)["LockToken"] != nil {
			t.Errorf("%s gave %q with %v", from, body, header)
		}
	}

	call(t, 201, "POST", s.url+"/q/messages", "poison")
	for range 2 {
		header, _ := call(t, 201, "POST", s.url+"/q/messages/head", "")
		call(t, 200, "PUT", header.Get("Location"), "")
	}
	header, _ := call(t, 201, "POST", s.url+"/q/%24DeadLetterQueue/messages/head", "")
	if reason := header.Get("DeadLetterReason"); reason != `"MaxDeliveryCountExceeded"` {
		t.Errorf("reason %s", reason)
	}
	call(t, 200, "DELETE", header.Get("Location"), "")
	call(t, 204, "DELETE", s.url+"/q/$DeadLetterQueue/messages/head?timeout=1", "")
}

func TestRefusalsSayWhyAndEnqueueNothing(t *testing.T) {
	s := start(t)
	for _, tc := range []struct {
		status                           int
		method, path, body, header, want string
	}{
		{400, "POST", "/q/messages", "", "city: Oslo", `header city: the value is not true, false or a number: put text and dates in double quotes, like "Oslo"`},
		{400, "POST", "/q/messages", "", "BrokerProperties: {“Label”:“a”}", "typographic"},
		{400, "POST", "/q/messages", `[{"Body":"a"},{"Body":1}]`, batchType, "message 2"},
		{400, "POST", "/q/messages", `[{"Body":"a"},{"BrokerProperties":{"MessageId":"` + strings.Repeat("x", 129) + `"}}]`, batchType, "MessageId"},
		{403, "POST", "/q/messages", strings.Repeat("x", broker.MaxMessageSize+1), "", "too large"},
		{403, "POST", "/q/messages", strings.Repeat("x", 8*broker.MaxMessageSize), "Expect: 100-continue", "too large"},
		{403, "POST", "/q/messages", "", "Origin: https://elsewhere.test", "cross-origin"},
		{410, "POST", "/missing/messages", "", "", "missing"},
		{400, "POST", "/sessions/messages", "", "", "ession"},
		{400, "POST", "/sessions/messages/head", "", "", "requires sessions"},
		{400, "POST", "/events/messages/head", "", "", "subscriptions"},
		{400, "POST", "/q/$DeadLetterQueue/messages", "", "", "not allowed"},
		{400, "POST", "/q/messages/head?timeout=5s", "", "", "?timeout=5"},
		{400, "DELETE", "/q/messages/1/token", "", "", "Location"},
		{405, "GET", "/q/messages", "", "", "use POST"},
		{405, "GET", "/q/messages/head", "", "", "DELETE"},
		{404, "POST", "/q", "", "", "/{entity}/messages"},
	} {
		headers := strings.FieldsFunc(tc.header, func(r rune) bool { return r == '\n' })
		if _, text := call(t, tc.status, tc.method, s.url+tc.path, tc.body, headers...); !strings.Contains(text, tc.want) {
			t.Errorf("%s %s: %q lacks %q", tc.method, tc.path, text, tc.want)
		}
	}
	s.broker.Throttle(true)
	call(t, 503, "POST", s.url+"/q/messages", "")
	if got := s.queued(); len(got) != 0 {
		t.Errorf("enqueued %d messages", len(got))
	}
}

func TestBatch(t *testing.T) {
	s := start(t)
	call(t, 201, "POST", s.url+"/q/messages", `[{"Body":"one"},{"Body":"two","UserProperties":{"n":2}}]`, batchType)
	got := s.queued()
	if len(got) != 2 || string(got[0].Body) != "one" || got[1].Properties["n"] != int64(2) {
		t.Errorf("got %+v", got)
	}
}

func TestNamesKeepTheirCaseOnOneConnection(t *testing.T) {
	s := start(t)
	const post = "POST /q/messages HTTP/1.1\r\nHost: bus\r\n"
	const decoy = post + "ORDER-TIME: 0\r\n\r\n"
	conn := s.dial()
	fmt.Fprint(conn,
		// What curl -d sends.
		post, "User-Agent: curl/8.5.0\r\nAccept: */*\r\nContent-Type: application/x-www-form-urlencoded\r\n",
		"order-time: 1\r\nContent-Length: ", len(decoy), "\r\n\r\n", decoy, "\r\n",
		"OPTIONS * HTTP/1.1\r\nHost: bus\r\n\r\n",
		post, "Order-time: 2\r\nTransfer-Encoding: chunked\r\n\r\n", fmt.Sprintf("%x\r\n", len(decoy)), decoy, "\r\n0\r\nOrder-TIME: 0\r\n\r\n",
		post, "order-Time: 3\r\nORDER-TIME: 4\r\n\r\n",
		"DELETE /q/messages/head HTTP/1.1\r\nHost: bus\r\nConnection: close\r\n\r\n")
	answers, err := io.ReadAll(conn)
	if err != nil || !strings.Contains(string(answers), "\r\norder-time: 1\r\n") || !strings.HasSuffix(string(answers), decoy) {
		t.Fatalf("%v: %s", err, answers)
	}
	var got []map[string]any
	for _, m := range s.queued() {
		got = append(got, m.Properties)
	}
	want := []map[string]any{{"Order-time": int64(2)}, {"order-Time": int64(3), "ORDER-TIME": int64(4)}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReceiveWaitsForAMessageOrTheEnd(t *testing.T) {
	s := start(t)
	conn := s.dial()
	fmt.Fprint(conn, strings.Repeat("DELETE /q/messages/head?timeout=600 HTTP/1.1\r\nHost: bus\r\n\r\n", 2))
	call(t, 201, "POST", s.url+"/q/messages", "")
	answers := bufio.NewReader(conn)
	if line, err := answers.ReadString('\n'); !strings.Contains(line, "200") {
		t.Fatal(line, err)
	}
	s.stop()
	if _, err := io.ReadAll(answers); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the second receive outlived the server")
	}
}
