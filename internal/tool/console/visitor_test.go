package console_test

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/net/html"

	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
)

const (
	ordersPage = "/functions/Orders"
	deadOrders = "orders/$DeadLetterQueue"
)

// A visitor uses the console as its script does, once it has the token.
type visitor struct {
	*consoletest.Rig
	t *testing.T
}

func visit(t *testing.T, readOnly bool) *visitor {
	t.Helper()
	return &visitor{consoletest.Start(t, readOnly), t}
}

// simulate is visit for a test that waits for the broker or for the pace.
func simulate(t *testing.T, test func(*testing.T, *visitor)) {
	consoletest.Simulate(t, func(t *testing.T, rig *consoletest.Rig) { test(t, &visitor{rig, t}) })
}

type answer struct {
	t          *testing.T
	status     int
	header     http.Header
	path, body string
}

// request has no token. It is a GET if there is no form.
func (v *visitor) request(path string, form url.Values) *http.Request {
	v.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	r, err := http.NewRequestWithContext(v.t.Context(), method, v.Origin+path, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

// do fails the test if an answer has a secret or a cookie.
func (v *visitor) do(client *http.Client, r *http.Request) answer {
	v.t.Helper()
	response, err := client.Do(r)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	for _, secret := range []string{"SharedAccessKey", "SAS_KEY_VALUE", v.Token} {
		if strings.Contains(string(body), secret) {
			v.t.Errorf("the answer to %s has %s", r.URL.Path, secret)
		}
	}
	if cookies := response.Cookies(); len(cookies) > 0 {
		v.t.Errorf("the answer to %s sets %v, which a browser would send to every port", r.URL.Path, cookies)
	}
	return answer{v.t, response.StatusCode, response.Header, response.Request.URL.RequestURI(), string(body)}
}

func (v *visitor) get(path string) answer {
	v.t.Helper()
	return v.signed(v.request(path, nil))
}

// poll asks for a page that is already open.
func (v *visitor) poll(path string) answer {
	v.t.Helper()
	r := v.request(path, nil)
	r.Header.Set("Sbfunc-Poll", "1")
	return v.signed(r)
}

func (v *visitor) signed(r *http.Request) answer {
	v.t.Helper()
	r.Header.Set("Authorization", "Bearer "+v.Token)
	return v.do(v.HTTP, r)
}

// post sends names and values in turn, and the token.
func (v *visitor) post(path string, fields ...string) answer {
	v.t.Helper()
	form := url.Values{"token": {v.Token}}
	for pair := range slices.Chunk(fields, 2) {
		form.Add(pair[0], pair[1])
	}
	return v.signed(v.request(path, form))
}

// await opens a page, and keeps it open until it says all the texts.
func (v *visitor) await(path string, texts ...string) answer {
	v.t.Helper()
	if a := v.get(path); len(a.lacks(texts)) == 0 {
		return a
	}
	return v.watch(path, texts...)
}

// watch polls a page until it says all the texts. The pauses pass on the console's clock alone.
func (v *visitor) watch(path string, texts ...string) answer {
	v.t.Helper()
	return v.watchUntil(path, strings.Join(texts, " and "), func(a answer) bool { return len(a.lacks(texts)) == 0 })
}

func (v *visitor) watchUntil(path, what string, condition func(answer) bool) (a answer) {
	v.t.Helper()
	found := false
	defer func() {
		if !found {
			v.t.Logf("%s says: %s", path, a.text())
		}
	}()
	consoletest.Await(v.t, what, func() bool {
		v.Advance(2 * time.Second)
		a = v.poll(path)
		return condition(a)
	})
	found = true
	return a
}

// behindProxy has the console reach the bus through a proxy.
func (v *visitor) behindProxy() *faultproxy.Proxy {
	v.t.Helper()
	proxy := faultproxy.Start(v.t, v.Where.Connection)
	v.Where.Connection = proxy.ConnectionString
	if err := v.Load(v.Where); err != nil {
		v.t.Fatal(err)
	}
	return proxy
}

// confirm answers a job's question, and returns its page once that says the result.
func (v *visitor) confirm(job answer, question, result string) answer {
	v.t.Helper()
	v.await(job.path, question)
	return v.await(v.post(job.path+"/confirm").path, result)
}

// assertHolds compares the ids in a queue, in any order.
func (v *visitor) assertHolds(path string, want ...string) []*azservicebus.ReceivedMessage {
	v.t.Helper()
	held := v.Peek(path)
	var ids []string
	for _, m := range held {
		ids = append(ids, m.MessageID)
	}
	if slices.Sort(ids); !slices.Equal(ids, slices.Sorted(slices.Values(want))) {
		v.t.Fatalf("%s holds %q, want %q", path, ids, want)
	}
	return held
}

func (a answer) nodes() []*html.Node {
	document, _ := html.Parse(strings.NewReader(a.body)) // any text parses
	return slices.Collect(document.Descendants())
}

func textOf(nodes []*html.Node) string {
	var text strings.Builder
	for _, n := range nodes {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}

func (a answer) text() string { return strings.Join(strings.Fields(textOf(a.nodes())), " ") }

func (a answer) lacks(texts []string) []string {
	all := a.text()
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.Contains(all, text) })
}

func (a answer) assert(status int, texts ...string) answer {
	a.t.Helper()
	if missing := a.lacks(texts); a.status != status || len(missing) > 0 {
		a.t.Errorf("%s answered %d, want %d, and lacks %q in: %.2000s", a.path, a.status, status, missing, a.text())
	}
	return a
}

func (a answer) assertLacks(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.text(), text) {
			a.t.Errorf("%s says %q in: %.2000s", a.path, text, a.text())
		}
	}
	return a
}

func attribute(n *html.Node, name string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

// link returns the address of the first link whose text starts so.
func (a answer) link(text string) string {
	a.t.Helper()
	for _, n := range a.nodes() {
		if n.Data == "a" && strings.HasPrefix(textOf(slices.Collect(n.Descendants())), text) {
			return attribute(n, "href")
		}
	}
	a.t.Fatalf("%s has no link %q: %s", a.path, text, a.text())
	return ""
}

// fields returns the hidden fields of the form with an id, as post takes them.
func (a answer) fields(id string) (fields []string) {
	for _, n := range a.nodes() {
		if n.Data == "input" && attribute(n.Parent, "id") == id && attribute(n, "type") == "hidden" {
			fields = append(fields, attribute(n, "name"), attribute(n, "value"))
		}
	}
	return fields
}

func (a answer) textarea(name string) string {
	a.t.Helper()
	for _, n := range a.nodes() {
		if n.Data == "textarea" && attribute(n, "name") == name {
			return strings.ReplaceAll(textOf(slices.Collect(n.Descendants())), "\n", "\r\n") // as a browser sends it
		}
	}
	a.t.Fatalf("%s has no field %q: %s", a.path, name, a.text())
	return ""
}
