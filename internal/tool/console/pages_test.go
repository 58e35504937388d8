package console_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/net/html"

	"github.com/sbfunc/sbfunc/internal/tool/compose"
	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
)

func TestWhatIsWhere(t *testing.T) {
	simulate(t, func(_ *testing.T, v *visitor) {
		v.Bury("orders", consoletest.Letters(2, 1, "order-%d", "Broken", "fault %d")...)
		v.Bury("orders-retry", consoletest.Letters(1, 3, "order-%d", "Broken", "fault %d")...)
		v.Retry("order-4", 3, time.Now().Add(50*time.Hour), "the shop is down")
		v.Send("orders", &azservicebus.Message{MessageID: new("order-5"), CorrelationID: new("order-4")})

		v.await("/", "Retrying 1", "Dead 3", "Waiting 1", "no retry queue")
		dead := v.await(ordersPage+"/dead", "All 3 dead letters")
		v.await(dead.link("order-3"), "orders-retry/$DeadLetterQueue", "number r1")
		retrying := v.await(ordersPage+"/retrying", "order-4", "the shop is down", "in 2 days", "1–1 of 1")
		v.await(retrying.link("order-4"), "Attempts3", "Next attemptin 2 days", "the shop is down")
		v.await(ordersPage+"/waiting", "order-5", "1–1 of 1")
		found := v.await("/find?id=order-4", "order-5", "retrying", "1–2 of 2")
		v.await(found.link("order-5"), "CorrelationIdorder-4")
		v.await("/find?id=order-6", "No message has this id")
		v.await("/functions/Emails/dead", "No dead letters")
	})
}

func TestGroupsSearchPagesAndDownload(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", slices.Concat(
		consoletest.Letters(60, 100, "order-%d", "MaxAttemptsExceeded", "charge order %d: status 503"),
		consoletest.Letters(2, 200, "order-%d", "MaxAttemptsExceeded", "charge order %d: status 402"),
		consoletest.Letters(1, 300, "order-%d", "", "order %d"),
	)...)
	all := v.await(ordersPage+"/dead", "All 63 dead letters", "MaxAttemptsExceeded 62", "charge order …: status 503 60", "status 402 2", "No reason 1")
	v.await(all.link("No reason"), "1 dead letter in this group", "order-300")
	group := v.await(all.link("charge order …: status 503"), "All 60 dead letters in this group", "1–50 of 60")
	v.await(ordersPage+"/dead"+group.link("Next"), "51–60 of 60", "order-159")
	v.await(ordersPage+"/dead?q=ORDER+15", "All 10 dead letters with “ORDER 15”", "status 503 10")
	v.await(ordersPage+"/dead?q=gin", "No dead letter matches")

	_, choice, _ := strings.Cut(group.path, "?")
	lines, err := compose.Lines(strings.NewReader(v.post(ordersPage+"/download?all=1&"+choice).body), nil)
	if err != nil || len(lines) != 60 || *lines[59].Message.MessageID != "order-159" {
		t.Errorf("the group's download has %d messages that can be sent (error %v), want 60", len(lines), err)
	}
}

func TestASearchStaysInItsGroupAndFindsTextAsItIsShown(t *testing.T) {
	v := visit(t, false)
	const body = `{"orderId":"1042","name":"M\u00FCller"}`
	v.Bury("orders",
		consoletest.Letter{ID: "declined", Body: body, Reason: "Broken", Description: "status_code=402"},
		consoletest.Letter{ID: "outage", Body: body, Reason: "Broken", Description: "status_code=503"},
		consoletest.Letter{ID: "other", Body: "{}", Reason: "Broken", Description: "status_code=503"},
	)
	all := v.await(ordersPage+"/dead", "All 3")
	group := v.await(all.link("status_code=503"), "All 2 dead letters in this group")
	v.await(all.link("outage"), `"orderId": "1042"`, `"name": "Müller"`)
	search := func(text string) string {
		query := url.Values{"q": {text}}
		for field := range slices.Chunk(group.fields("search-form"), 2) {
			query.Set(field[0], field[1])
		}
		return ordersPage + "/dead?" + query.Encode()
	}
	v.await(search("Müller"), "1 dead letter in this group with “Müller”", "outage").assertLacks("declined")
	found := v.await(search(`"orderId": "1042"`), "1 dead letter in this group", "outage")
	v.await(v.await(search("declined"), "None in this group matches").link("Search all groups"), "1 dead letter with “declined”")

	v.confirm(v.post(ordersPage+"/delete", found.fields("whole")...), "Delete 1 dead letter?", "Deleted 1 of 1")
	v.assertHolds(deadOrders, "declined", "other")
}

func TestGroupsOfLongErrorsShowWhereTheyDiffer(t *testing.T) {
	v := visit(t, false)
	wrapped := strings.Repeat("call the next layer: ", 20)
	v.Bury("orders", slices.Concat(
		consoletest.Letters(2, 1, "order-%d", "Broken", "order %d: "+wrapped+"the card was declined: "+wrapped),
		consoletest.Letters(1, 3, "order-%d", "Broken", "order %d: "+wrapped+"the bank is away: "+wrapped),
	)...)
	v.await(ordersPage+"/dead", "All 3", "card was declined", "bank is away")
}

func TestTheNewestDeadLettersAreOneClickAway(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(60, 1, "order-%d", "Broken", "fault %d")...)
	fromList := v.await(ordersPage+"/dead", "All 60").assertLacks("order-60").link("Show the newest")
	for _, link := range []string{fromList, v.await("/", "Show the newest").link("Show the newest")} {
		newest := v.await(link, "All 60", "order-60")
		if first := newest.link("order-"); first != newest.link("order-60") {
			t.Errorf("%s starts with %s", link, first)
		}
		v.await(newest.link("Broken"), "in this group", "order-60")
		v.await(ordersPage+"/dead"+newest.link("Next"), "51–60", "order-1 ")
	}
}

func TestTheOverviewShowsTheLargestReasons(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", slices.Concat(
		consoletest.Letters(1, 10, "order-%d", "Rare", "fault %d"),
		consoletest.Letters(3, 20, "order-%d", "Timeout", "fault %d"),
		consoletest.Letters(2, 30, "order-%d", "TIMEOUT", "fault %d"),
		consoletest.Letters(4, 40, "order-%d", "Declined", "fault %d"),
		consoletest.Letters(2, 50, "order-%d", "InvalidBody", "fault %d"),
	)...)
	overview := v.await("/", "Timeout 5 Declined 4 InvalidBody 2 And 1 with other reasons")
	v.await(overview.link("Timeout"), "All 5 dead letters in this group")
	v.Bury("orders", consoletest.Letters(5, 60, "order-%d", "Rare", "fault %d")...)
	v.watch("/", "Rare 6 Timeout 5 Declined 4")
}

func TestOneMessage(t *testing.T) {
	v := visit(t, false)
	large := strings.Repeat("\xff", 40<<10)
	v.Bury("orders",
		consoletest.Letter{ID: "json", Body: `{"n":12345678901234567890.10}`, Reason: "Broken", Properties: map[string]any{"size": int32(7), "gift": true}},
		consoletest.Letter{ID: "binary", Body: large, Reason: "Broken"},
	)
	v.await(ordersPage+"/dead/1", `{ "n": 12345678901234567890.10 }`, "size int327", "gift booltrue")
	v.await(ordersPage+"/dead/1?view=text", `{"n":12345678901234567890.10}`)
	v.await(ordersPage+"/dead/1?view=hex", "7b 22 6e 22")
	v.await(ordersPage+"/dead/2", "ff ff ff", "the first 32 KB of 40 KB")
	if v.post(ordersPage+"/dead/2/body?id=binary").body != large {
		t.Error("the saved body is not the exact bytes")
	}
}

func TestSaysWhenTheBusIsAwayAndRecovers(t *testing.T) {
	simulate(t, func(_ *testing.T, v *visitor) {
		v.Bury("orders", consoletest.Letters(1, 1, "before-%d", "Broken", "fault %d")...)
		v.await(ordersPage+"/dead", "before-1")
		_ = v.Bus.Close()
		v.await(ordersPage+"/dead", "Cannot read from the bus", "The messages cannot be read")
		v.await(ordersPage+"/dead/1", "Dead letters of Orders").assert(http.StatusBadGateway)

		v.StartBusAgain()
		v.Bury("orders", consoletest.Letters(2, 1, "after-%d", "Broken", "fault %d")...)
		v.await(ordersPage+"/dead", "after-2")
		v.watchUntil("/", "the warning to go", func(a answer) bool { return !strings.Contains(a.text(), "Cannot read") })
		v.confirm(v.post(ordersPage+"/delete", "ref", "1:after-1"), "Delete 1 dead letter?", "Deleted 1 of 1")
		v.assertHolds(deadOrders, "after-2")
	})
}

func TestAReadingCanBeStoppedAndStartedAgain(t *testing.T) {
	v := visit(t, true)
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	proxy := v.behindProxy()
	const search = ordersPage + "/dead?q=fault"
	press := func(a answer, form string) answer {
		i := slices.IndexFunc(a.nodes(), func(n *html.Node) bool { return attribute(n, "id") == form })
		r := v.request(attribute(a.nodes()[i], "action"), url.Values{"token": {v.Token}})
		r.Header.Set("Referer", v.Origin+search)
		return v.signed(r)
	}
	read := v.await(search, "order-1", "Read again")
	proxy.Stall()
	press(press(read, "again").assert(http.StatusOK, "Reading messages", "0 so far"), "stop")
	proxy.Cut()
	press(v.await(search, "Stopped", "did not reach the end"), "again")
	v.await(search, "order-1")
}

func TestLoadFollowsTheApp(t *testing.T) {
	v := visit(t, false)
	if err := os.Rename(filepath.Join(v.Where.Dir, "Emails"), filepath.Join(v.Where.Dir, "Letters")); err != nil {
		t.Fatal(err)
	}
	if err := v.Load(v.Where); err != nil {
		t.Fatal(err)
	}
	v.await("/functions/Letters/dead", "No dead letters")
	v.get("/functions/Emails/dead").assert(http.StatusNotFound)

	v.Where.Entity = "replies/$DeadLetterQueue" // which belongs to no function
	if err := v.Load(v.Where); err != nil {
		t.Fatal(err)
	}
	v.await(v.get("/").link("replies/$DeadLetterQueue"), "No dead letters")
}
