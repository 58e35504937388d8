package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
)

func TestCountsShowTheirAgeAndGoOnSoonAfterAHang(t *testing.T) {
	v := visit(t, false)
	proxy := v.behindProxy()
	isGreen := func(a answer) bool { return strings.Contains(a.body, "dot good") }
	v.watchUntil("/", "the counts", isGreen)

	proxy.Stall()
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	v.Advance(5 * time.Minute)
	hung := v.poll("/").assert(http.StatusOK, "Counted 5 min ago", "No dead letters 5 min ago")
	if isGreen(hung) || strings.Contains(hung.body, "badge good") {
		t.Errorf("old counts are shown in green: %s", hung.body)
	}
	v.Advance(5 * time.Minute)
	v.poll("/").assert(http.StatusOK, "Counting is taking long, so the figures are from 10 min ago")

	proxy.Cut()
	v.watchUntil("/", "the counts again", func(a answer) bool { return isGreen(a) && strings.Contains(a.text(), "Dead 1") })
}

func TestAnOldEmptyListSaysHowOldItIs(t *testing.T) {
	v := visit(t, false)
	proxy := v.behindProxy()
	v.await(ordersPage+"/dead", "No dead letters")
	proxy.Stall()
	v.Advance(5 * time.Minute)
	v.poll(ordersPage+"/dead").assert(http.StatusOK, "No dead letters, as of 5 min ago")
	proxy.Cut()
}

func TestAListAgreesWithItsTab(t *testing.T) {
	v := visit(t, false)
	v.await(ordersPage+"/waiting", "Waiting 0", "Nothing is waiting")
	v.Send("orders", &azservicebus.Message{MessageID: new("now")}, &azservicebus.Message{MessageID: new("later"), ScheduledEnqueueTime: new(time.Now().Add(time.Hour))})
	v.watch(ordersPage+"/waiting", "Waiting 2", "1–2 of 2")
	v.await(ordersPage+"/dead", "Waiting 2")

	// The counts are not due again, but the list is read for the first time.
	v.Bury("emails", consoletest.Letters(2, 1, "email-%d", "Broken", "fault %d")...)
	v.await("/functions/Emails/dead", "All 2 dead letters").assert(http.StatusOK, "Dead letters 2", "Emails 2 dead")
}

func TestAListThatIsNotReadAgainSaysThatItsTabDiffers(t *testing.T) {
	v := visit(t, false)
	v.Bury("emails", consoletest.Letters(2001, 1, "email-%d", "Broken", "fault %d")...)
	v.await("/functions/Emails/dead", "All 2,001 dead letters")
	v.Bury("emails", consoletest.Letters(1, 3000, "email-%d", "Broken", "fault %d")...)
	v.Advance(time.Hour)
	v.watch("/functions/Emails/dead", "Dead letters 2,002", "The latest count is 2,002. This list has the 2,001 that were there 60 min ago")
}

func TestFindAndSearchLookAgainWheneverTheyAreAsked(t *testing.T) {
	v := visit(t, false)
	v.Where.Function = "Emails"
	if err := v.Load(v.Where); err != nil {
		t.Fatal(err)
	}
	const find, search = "/find?id=email-1", "/functions/Emails/dead?q=email-1"
	missing := v.await(find, "No message", "The id must be exact")
	if link := strings.Count(missing.body, `href="`+search+`"`); link != 1 {
		t.Errorf("the page has %d links to a search for a part of the id", link)
	}
	v.await(search, "No dead letter matches")
	v.Bury("emails", consoletest.Letters(1, 1, "email-%d", "Broken", "fault %d")...)
	v.get(find).assertLacks("No message")
	v.get(search).assertLacks("No dead letter matches")
	v.watch(find, "fault 1")
}
