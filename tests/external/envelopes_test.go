package external_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestAnEndpointSendsAndAnswersMassTransit(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("nobody")) {
			http.Error(w, "unknown customer", http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/vnd.sbfunc.effects+json")
		_, _ = io.WriteString(w, `{"reply": {"body": "{\"total\": 12}"}, "send": [{"entity": "`+stack.DefaultReplies+`", "body": "priced"}]}`)
	}))
	t.Cleanup(server.Close)
	s := start(t, map[string]string{"SBFUNC_URL": server.URL, "SBFUNC_REPLY_ERRORS": "true"})

	written, err := handlertest.Load(filepath.Join(stack.Root(t), "internal", "envelopes", "testdata", "masstransit-request.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	request := strings.ReplaceAll(written[0].Body, "shop.example/web01_Storefront_bus_4oooyyyyyfxbysj3bdxsmeamg5", "localhost/"+stack.DefaultReplies)
	ask := func(body string, wants ...string) {
		t.Helper()
		s.Send(stack.Requests, &azservicebus.Message{Body: []byte(body), ContentType: new(written[0].ContentType())})
		for _, want := range wants {
			if got := s.Receive(stack.DefaultReplies); !bytes.Contains(got.Body, []byte(want)) {
				t.Errorf("%s lacks %s", got.Body, want)
			}
		}
	}
	ask(request, "priced", `"messageType":["urn:message:Shop.Contracts:OrderPriced"],"message":{"total":12}`)
	ask(strings.Replace(request, "Søren", "nobody", 1), `"exceptionType":"Rejected"`)
}
