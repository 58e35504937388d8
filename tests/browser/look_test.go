//go:build browser

package browser

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/chromedp/chromedp"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

var screenshots = flag.String("screenshots", "", "write a picture of each page to this `folder`")

// badNight fills the bus as an outage would.
func badNight(t *testing.T) *consoletest.Rig {
	rig := consoletest.Start(t, false)
	unknown := consoletest.Letters(9, 2210, "order-%d", "InvalidOrder", `order %d: unknown sku "gin"`)
	unknown[0].Body = `{"orderId":"2210","customer":{"id":88123,"name":"Ada Lindqvist","vip":true},"lines":[{"sku":"gin","quantity":2,"price":31.50}],"coupon":null}`
	unknown[0].Properties = map[string]any{"region": "eu-north", "priority": int32(2), "gift": true, "placed": time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}
	groups := [][]consoletest.Letter{
		unknown,
		consoletest.Letters(212, 1040, "order-%d", "MaxAttemptsExceeded", "charge order %d: the payment service answered 503 Service Unavailable"),
		consoletest.Letters(64, 1530, "order-%d", "MaxAttemptsExceeded", "reserve stock for order %d: dial tcp 10.0.4.17:5432: i/o timeout"),
		consoletest.Letters(3, 2400, "order-%d", "InvalidOrder", "order %d has no delivery address"),
		consoletest.Letters(5, 3110, "order-%d", "InvalidBody", "unexpected end of JSON input at byte %d"),
	}
	var letters []consoletest.Letter
	for i := range len(groups[1]) {
		for _, group := range groups {
			letters = append(letters, group[min(i, len(group)):min(i+1, len(group))]...)
		}
	}
	for i, l := range letters { // each has been through the retry queue
		original := &message.Message{MessageID: l.ID, SequenceNumber: int64(i + 1), EnqueuedTime: time.Now().Add(time.Duration(i-350) * 17 * time.Second)}
		before := map[string]int64{"MaxAttemptsExceeded": 4}[l.Reason]
		letters[i].Properties = map[string]any{message.RetryProperty: message.NewRetry(original, l.ID).Next(before, time.Now(), "").Property()}
		maps.Copy(letters[i].Properties, l.Properties)
	}
	rig.Bury("orders-retry", letters...)
	rig.Bury("events/Subscriptions/billing", consoletest.Letters(2, 77, "invoice-%d", "Rejected", "invoice %d has no VAT number")...)
	for i, kind := range []string{"com.shop.refunded", "com.shop.refunded", "com.shop.paid.v2"} {
		rig.Bury("events/Subscriptions/billing", consoletest.Letter{
			ID: fmt.Sprint("event-", i+1), Reason: message.UnknownType, Description: envelopes.Unrouted([]string{kind}, []string{"com.shop.paid"}).Error(),
		})
	}
	rig.AddFunction("Steps", localbus.Queue{Name: "steps", RequiresSession: true})
	rig.BuryInSession("steps",
		consoletest.Letter{ID: "pay-1041", Label: "Pay", Session: "order-1041", Body: "{}", Reason: message.SendFailed, Description: `send to "receipts": there is no such queue`},
		consoletest.Letter{ID: "ship-1041", Label: "Ship", Session: "order-1041", Body: "{}", Reason: "SessionHalted", Description: "the session waits for pay-1041"},
	)
	for i := range 7 {
		rig.Retry(fmt.Sprint("order-", 4100+i), int64(2+i%3), time.Now().Add(time.Duration(10+7*i)*time.Minute), "the payment service answered 503 Service Unavailable")
	}
	rig.Send("orders", slices.Repeat([]*azservicebus.Message{{MessageID: new("order-5001"), Body: []byte("{}")}}, 18)...)
	return rig
}

func TestEveryPageFitsAndIsLabelled(t *testing.T) {
	b := signIn(t, badNight(t), "/")
	visit := func(name string, texts ...string) {
		t.Helper()
		b.see(texts...)
		b.assertFitsAndIsLabelled(name)
	}
	visit("overview", "Dead 293", "Retrying 7")
	b.open("/functions/Orders/dead")
	visit("dead", "All 293 dead letters")
	b.follow("charge order …")
	visit("group", "All 212 dead letters in this group")
	b.shortcuts("jxjx")
	visit("selection", "2 selected")
	b.follow("Delete…")
	visit("confirm", "Delete 2 dead letters?")
	b.fill("rate", "0.001")
	b.follow("Delete 2")
	visit("progress", "1 of 2")
	b.follow("Cancel")
	visit("cancelled", "Deleted 1 of 2")
	b.open("/functions/Orders/dead/r1")
	visit("message", "Ada Lindqvist")
	b.follow("Hex")
	visit("hex", "7b 22 6f")
	b.follow("Edit and resubmit")
	visit("edit", "Properties, as JSON")
	b.fill("body", strings.ReplaceAll(value[string](b, `document.querySelector("[name=body]").value`), "gin", "tea"))
	b.until(`((field) => (field.value = field.value.replace("eu-north", "eu-west").replace("true", '"yes"')))(document.querySelector("[name=properties]"))`)
	b.follow("Resubmit…")
	visit("change", "with your changes?")
	b.open("/functions/Steps/dead")
	visit("session", "All 2 dead letters")
	b.follow("pay-1041")
	visit("finished", "The process succeeded")
	b.follow("Skip…")
	visit("skip", "Skip 1 dead letter?")
	b.open("/functions/Billing/dead")
	visit("types", "com.shop.refunded")
	b.follow("Orders")
	b.follow("Retrying")
	visit("retrying", "order-4106")
	b.follow("Send")
	visit("send", "Custom properties")
	b.open("/functions/Emails/dead")
	visit("empty", "No dead letters")
	b.open("/find?id=order-4100")
	visit("find", "orders-retry")
	b.follow("Activity")
	visit("activity", "Delete 2 dead letters")
	_ = b.rig.Bus.Close()
	b.open("/")
	visit("away", "Cannot read from the bus")

	b = newTab(t, b.rig)
	b.open("/")
	visit("locked", "needs its token")
}

// unlabelled lists the controls for which a screen reader would have no name.
const unlabelled = `[...document.querySelectorAll("a, button, progress, textarea, input:not([type=hidden])")]
	.filter((e) => !(e.labels?.length || e.ariaLabel || e.matches("a, button") && e.textContent.trim())).map((e) => e.outerHTML)`

// assertFitsAndIsLabelled looks at the page in a wide window, light and dark, and in a narrow one.
func (b *tab) assertFitsAndIsLabelled(name string) {
	b.t.Helper()
	if controls := value[[]string](b, unlabelled); len(controls) > 0 {
		b.t.Errorf("%s has controls with no label: %q", name, controls)
	}
	for _, look := range []struct {
		name, theme string
		width       int64
	}{{"narrow", "light", 375}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		b.do(chromedp.EmulateViewport(look.width, 800))
		b.until(fmt.Sprintf(`document.documentElement.dataset.theme = %q`, look.theme))
		if width := value[int64](b, "document.documentElement.scrollWidth"); width > look.width {
			b.t.Errorf("%s is %d pixels wide in a window of %d", name, width, look.width)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			if err == nil {
				err = os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), picture, 0o644)
			}
			if err != nil {
				b.t.Fatal(err)
			}
		}
	}
}
