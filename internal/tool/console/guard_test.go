package console_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/console"
	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
)

var (
	pages = []string{
		"/", "/frame", "/jobs", "/find?id=order-1", ordersPage + "/dead", ordersPage + "/waiting", ordersPage + "/retrying",
		ordersPage + "/dead/1",
	}
	files   = []string{ordersPage + "/dead/1/body?id=order-1", ordersPage + "/download?all=1"}
	changes = []string{
		ordersPage + "/delete", ordersPage + "/resubmit", ordersPage + "/skip", ordersPage + "/send", ordersPage + "/dead/1/edit", "/jobs/x/confirm", "/jobs/x/cancel",
	}
)

// open asks for a page or a file.
func (v *visitor) open(path string) answer {
	v.t.Helper()
	if slices.Contains(files, path) {
		return v.post(path)
	}
	return v.get(path)
}

func TestListensOnLoopbackOnly(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "example.invalid:0", "5380"} {
		c, err := console.Start(console.Options{Address: address})
		if err == nil {
			c.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "127.0.0.1:") {
			t.Errorf("%q gave %v, want a refusal with the fix", address, err)
		}
	}
}

func TestNothingIsShownWithoutTheToken(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	another := consoletest.Start(t, false)
	v.do(http.DefaultClient, v.request("/?token="+v.Token, nil)).assert(http.StatusOK, "Orders") // and leaves no cookie
	for _, path := range slices.Concat(pages, files, []string{"/functions/Unknown/dead", "/?token=", "/?token=" + another.Token}) {
		wrong := v.request(path, nil)
		wrong.Header.Set("Authorization", "Bearer "+another.Token)
		requests := []*http.Request{v.request(path, nil), wrong}
		if slices.Contains(files, path) {
			requests = append(requests, v.request(path, url.Values{}))
		}
		for _, r := range requests {
			v.do(http.DefaultClient, r).assert(http.StatusUnauthorized, "needs its token").assertLacks("Orders", "Broken")
		}
	}
	for _, path := range slices.Concat(pages, files) {
		header := v.open(path).assert(http.StatusOK).header
		policy := header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") ||
			header.Get("X-Content-Type-Options") != "nosniff" || header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s has the headers %v", path, header)
		}
	}
}

func TestAChangeNeedsAPostWithTheToken(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	job := v.await(v.post(ordersPage+"/delete", "all", "1").path, "Delete 1 dead letter?")

	for _, path := range append(changes, job.path+"/confirm") {
		for _, token := range []string{"", "wrong"} {
			v.signed(v.request(path, url.Values{"token": {token}, "all": {"1"}, "body": {"x"}})).assert(http.StatusUnauthorized)
		}
		v.get(path + "?all=1&body=x&token=" + v.Token)
	}
	v.get(job.path).assert(http.StatusOK, "Delete 1 dead letter?", "Activity 1 open")
	v.assertHolds(deadOrders, "order-1")
	v.assertHolds("orders")
}

func TestAnotherHostOrOriginIsRefusedEvenWithTheToken(t *testing.T) {
	v := visit(t, false)
	port := v.Origin[strings.LastIndex(v.Origin, ":"):]
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"127.0.0.1" + port, v.Origin, http.StatusOK},
		{"LocalHost" + port, "http://localhost" + port, http.StatusOK},
		{"shop.invalid" + port, "http://shop.invalid" + port, http.StatusForbidden},
		{"localhost.shop.invalid" + port, "", http.StatusForbidden},
		{"127.0.0.1:1", "", http.StatusForbidden},
		{"127.0.0.1" + port, "http://127.0.0.1:1", http.StatusForbidden},
		{"127.0.0.1" + port, "https://shop.invalid", http.StatusForbidden},
		{"127.0.0.1" + port, "null", http.StatusForbidden},
	} {
		stay := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		get, post := v.request("/?token="+v.Token, nil), v.request("/listings/0/stop", url.Values{"token": {v.Token}})
		for _, r := range []*http.Request{get, post} {
			r.Host = c.host // only the header: the request still goes to the console
			r.Header.Set("Origin", c.origin)
			if got := v.do(stay, r).status; got != c.want && (got != http.StatusSeeOther || c.want != http.StatusOK) {
				t.Errorf("%s with Host %q and Origin %q got %d, want %d", r.Method, c.host, c.origin, got, c.want)
			}
		}
	}
}

func TestReadOnlyShowsAllAndChangesNothing(t *testing.T) {
	v := visit(t, true)
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	v.await(ordersPage+"/dead", "order-1", "Read-only")
	for _, path := range slices.Concat(pages, files) {
		if text := v.open(path).assert(http.StatusOK).text(); strings.Contains(text, "Resubmit…") || strings.Contains(text, "Delete…") || strings.Contains(text, "Send") {
			t.Errorf("%s offers a change: %s", path, text)
		}
	}
	for _, path := range changes {
		v.post(path, "all", "1", "body", "x").assert(http.StatusForbidden, "read-only")
	}
	v.assertHolds(deadOrders, "order-1")
	v.assertHolds("orders")
}

func TestBadRequestsAreExplained(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	v.get("/nowhere").assert(http.StatusNotFound, "no page")
	v.get("/functions/Gone/dead").assert(http.StatusNotFound, `no function "Gone"`)
	v.get(ordersPage+"/dead/x").assert(http.StatusNotFound, "no page")
	v.await(ordersPage+"/dead/99", "The message was not found").assert(http.StatusNotFound)
	v.post(ordersPage+"/download?ref=99:order-1").assert(http.StatusNotFound, "The message was not found")
	v.get("/jobs/x").assert(http.StatusNotFound, "does not know that action")
	v.await(ordersPage+"/dead?page=9999999999999999999999", "order-1")
	v.await(ordersPage+"/dead?page=-1&error=zz", "This group is empty")
	v.post(ordersPage+"/delete").assert(http.StatusBadRequest, "No dead letter is selected")
	v.post(ordersPage+"/delete", "ref", "1").assert(http.StatusBadRequest, "not a sequence number and an id")
	v.await(v.post(ordersPage+"/delete", "ref", "1:order-1", "ref", "99:order-1").path, "at 99, so nothing was deleted")
	v.post(ordersPage+"/send", "body", strings.Repeat("x", 4<<20)).assert(http.StatusRequestEntityTooLarge, "too large")

	job := v.await(v.post(ordersPage+"/delete", "ref", "1:order-1").path, "Delete 1 dead letter?")
	for _, rate := range []string{"0", "-1", "NaN", "fast"} {
		v.post(job.path+"/confirm", "rate", rate).assert(http.StatusBadRequest, "not a positive number")
	}
	v.assertHolds(deadOrders, "order-1")
}

func TestAMessagesTextIsNeverMarkup(t *testing.T) {
	const markup = `"'></textarea></pre><marquee x="`
	v := visit(t, false)
	v.Bury("orders", consoletest.Letter{
		ID: "id" + markup, Body: "body" + markup + "\u202e", Reason: "reason" + markup, Description: "error" + markup,
		ContentType: "text/html", Label: "type" + markup, Properties: map[string]any{"name" + markup: "value" + markup},
	})
	query := url.QueryEscape(markup)
	list := v.await(ordersPage+"/dead?q="+query, "id"+markup, "reason"+markup, "error"+markup)
	saved := v.post(ordersPage+"/dead/1/body", "id", "id"+markup)
	for _, a := range []answer{
		list,
		v.await(list.link("reason"), "1 dead letter in this group"),
		v.await(ordersPage+"/dead/1", "body"+markup+`\u202e`, "name"+markup, "value"+markup, "reason"+markup),
		v.get(ordersPage+"/dead/1/edit").assert(http.StatusOK, "body"+markup),
		v.await("/find?id=id"+query, "error"+markup),
		v.await(v.post(ordersPage+"/delete", "all", "1").path, "id"+markup),
		v.await(v.post(ordersPage+"/send", "BrokerProperties.MessageId", markup).path, markup),
		v.confirm(v.post(ordersPage+"/dead/1/edit", "id", "id"+markup, "body", markup, "properties", "{}"), "with your changes", "Resubmitted 1 of 1"),
		v.await("/jobs", markup),
		v.do(http.DefaultClient, v.request("/?"+query+"="+query, nil)),
	} {
		if strings.Contains(a.body, "<marquee") {
			t.Errorf("%s has a message's markup", a.path)
		}
	}
	if saved.header.Get("Content-Type") != "application/octet-stream" || !strings.HasPrefix(saved.header.Get("Content-Disposition"), "attachment") {
		t.Errorf("a body that calls itself text/html is served with %v", saved.header)
	}
}
