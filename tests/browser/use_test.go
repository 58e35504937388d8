//go:build browser

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
)

const (
	deadLetters = "/functions/Orders/dead"
	deadOrders  = "orders/$DeadLetterQueue"
)

func withOrders(t *testing.T, n int) *consoletest.Rig {
	rig := consoletest.Start(t, false)
	rig.Bury("orders", consoletest.Letters(n, 1, "order-%d", "Broken", "order %d timed out")...)
	return rig
}

func assertHolds(t *testing.T, rig *consoletest.Rig, path string, want ...string) {
	t.Helper()
	var ids []string
	for _, m := range rig.Peek(path) {
		ids = append(ids, m.MessageID)
	}
	if !slices.Equal(ids, want) {
		t.Errorf("%s holds %q, want %q", path, ids, want)
	}
}

func TestALinkHasNoTokenAndOpensForWhoeverHasOne(t *testing.T) {
	rig := withOrders(t, 2)
	b := newTab(t, rig)
	b.do(chromedp.Navigate(rig.URL()))
	b.until(`!location.href.includes("token")`)
	b.follow("Orders")
	b.follow("order … timed out")
	link := value[string](b, "location.href")

	colleague := newTab(t, rig)
	colleague.do(chromedp.Navigate(link))
	colleague.fill("token", "a guess"+kb.Enter)
	colleague.see("That token is not this console's")
	colleague.fill("token", rig.Token+kb.Enter)
	colleague.see("All 2 dead letters in this group")
	colleague.follow("Delete…")
	colleague.see("Delete 2 dead letters?")

	kept, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
	if err != nil || len(kept.Cookies) > 0 {
		t.Errorf("the browser has the cookies %v (error %v), which it sends to every port", kept, err)
	}
}

func TestBackReturnsToTheSamePlaceAndTicks(t *testing.T) {
	b := signIn(t, withOrders(t, 40), deadLetters)
	b.see("All 40 dead letters")
	b.shortcuts("jjx")
	b.follow("order-40")
	b.back()
	b.see("1 selected")
	b.until(`scrollY > 1000`)
	b.follow("Overview")
	b.follow("Orders")
	b.see("All 40 dead letters") // which a tick would hide
}

func TestADoubleClickSendsOnce(t *testing.T) {
	rig := consoletest.Start(t, false)
	b := signIn(t, rig, "/functions/Orders/send")
	b.fill("body", "tea")
	// The first half is sent without leaving the page, so that both surely reach the console.
	b.until(`((form) => {
		addEventListener("submit", (event) => {
			event.preventDefault();
			fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form, form.send)), redirect: "manual"});
		}, {once: true});
		return form.send.click() ?? true;
	})(document.querySelector("main form"))`)
	consoletest.Await(t, "the first half", func() bool { return len(rig.Peek("orders")) == 1 })
	b.until(`document.querySelector("main form").send.click() ?? true`)
	b.see("The message was sent")
	if sent := rig.Peek("orders"); len(sent) != 1 {
		t.Errorf("a double click sent %d messages", len(sent))
	}

	b.back()
	b.until(`document.querySelector("[name=body]").value === "tea" && (document.querySelector("main form").send.click() ?? true)`)
	consoletest.Await(t, "a second message, sent on purpose", func() bool { return len(rig.Peek("orders")) == 2 })
}

func TestAWholeGroupIsResubmittedAndSurvivesAReload(t *testing.T) {
	rig := withOrders(t, 60)
	b := signIn(t, rig, deadLetters)
	b.see("All 60 dead letters")
	b.follow("Resubmit…")
	b.fill("rate", "0.001")
	b.follow("Resubmit 60 dead letters")
	b.see("1 of 60")
	b.do(chromedp.Reload())
	b.see("Resubmitting 60 dead letters", "1 of 60")
	b.follow("Cancel")
	b.see("Resubmitted 1 of 60")

	b.follow("Back to the dead letters")
	b.see("All 59 dead letters")
	b.follow("Resubmit…")
	b.follow("Resubmit 59 dead letters")
	b.see("Resubmitted 59 of 59", "Retrying 60", ".jsonl")
	assertHolds(t, rig, deadOrders)
}

func TestTicksAndTypingStayWhileTheListChanges(t *testing.T) {
	rig := withOrders(t, 4)
	b := signIn(t, rig, deadLetters)
	b.see("All 4 dead letters")
	b.shortcuts("jjxjjx/half typed")
	b.see("2 selected")

	other := signIn(t, rig, deadLetters+"/1")
	other.follow("Delete…")
	other.follow("Delete 1 dead letter")
	other.see("Deleted 1 of 1")
	b.until(`!document.getElementById("row-1-order-1") && document.getElementById("row-4-order-4")`)
	b.until(`document.activeElement.value === "half typed"`)

	b.see("2 selected")
	b.follow("Delete…")
	b.follow("Delete 2 dead letters")
	b.see("Deleted 2 of 2")
	assertHolds(t, rig, deadOrders, "order-3")
}

func TestSearchAndEditWithTheKeyboardAlone(t *testing.T) {
	rig := withOrders(t, 3)
	b := signIn(t, rig, deadLetters)
	b.see("All 3 dead letters")
	b.shortcuts("/")
	b.press("order-2" + kb.Enter)
	b.see("1 dead letter with “order-2”")
	b.shortcuts("j")
	b.press(kb.Enter)
	b.until(control("Edit and resubmit") + `?.focus() ?? document.activeElement.pathname?.endsWith("/edit")`)
	b.press(kb.Enter)
	b.fill("body", `{"sku": gin}`+kb.Tab+kb.Tab+kb.Enter)
	b.see("the body is not JSON")
	b.fill("body", `{"sku": "rum"}`+kb.Tab+kb.Tab+kb.Enter)
	b.until(`document.getElementById("confirm")?.focus() ?? document.activeElement.id === "confirm"`)
	b.press(kb.Enter)
	b.see("Resubmitted 1 of 1")
	if copies := rig.Peek("orders-retry"); len(copies) != 1 || string(copies[0].Body) != `{"sku": "rum"}` {
		t.Errorf("the retry queue holds %+v", copies)
	}
}

func TestTheEditorKeepsWhatWasTyped(t *testing.T) {
	const typed = `{"sku": "rum"}`
	rig := withOrders(t, 1)
	b := signIn(t, rig, deadLetters+"/1")
	assertKept := func() {
		t.Helper()
		b.until(fmt.Sprintf(`document.querySelector("[name=body]")?.value === %q`, typed))
	}
	b.follow("Edit and resubmit")
	b.fill("body", `{"sku": rum}`)
	b.follow("Resubmit…")
	b.see("the body is not JSON")
	b.fill("body", typed)
	b.follow("Resubmit…")
	b.see("with your changes?")
	b.back() // to the answer to a form
	assertKept()

	b.follow("Resubmit…")
	b.follow("Back to the editor")
	assertKept()
	b.follow("Cancel")
	b.follow("Edit and resubmit")
	assertKept()

	_ = rig.Bus.Close()
	b.follow("Resubmit…")
	b.see("Nothing was changed")
	assertKept()
	b.do(chromedp.Reload())
	b.see("Dead letters of Orders")
	rig.StartBusAgain()
	rig.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "order %d timed out")...)
	assertKept()

	b.see("This is what you typed earlier")
	b.follow("Start over")
	b.until(`document.querySelector("[name=body]")?.value.includes("tea")`)
}

func TestATickDoesNotPassToAnotherMessageAtItsPosition(t *testing.T) {
	rig := withOrders(t, 1)
	b := signIn(t, rig, deadLetters)
	b.see("order-1")
	b.shortcuts("jx")
	b.see("1 selected")
	// The page must not see the bus away, which would clear its list.
	b.until(`Object.defineProperty(document, "hidden", {value: true, configurable: true}) && !("busy" in document.body.dataset)`)
	_ = rig.Bus.Close()
	rig.StartBusAgain()
	rig.Bury("orders", consoletest.Letters(1, 1, "later-%d", "Broken", "order %d timed out")...)
	b.until(`delete document.hidden`)
	b.see("later-1")
	b.until(`!document.querySelector(":checked")`)
}

func TestAnOpenMessageIsFollowed(t *testing.T) {
	rig := withOrders(t, 1)
	b, other := signIn(t, rig, deadLetters), signIn(t, rig, deadLetters)
	b.follow("order-1")
	b.see("order-1 dead")
	other.follow("Resubmit…")
	other.follow("Resubmit 1 dead letter")
	b.see("order-1 retrying", "The message has moved")
	b.until(`document.querySelector(".tabs [aria-current]").innerText.startsWith("Retrying") && !` + control("Delete…"))
}

func TestCallShowsTheReplyWhenItComes(t *testing.T) {
	rig := consoletest.Start(t, false)
	b := signIn(t, rig, "/functions/Orders/send")
	b.fill("body", "tea?")
	b.fill("timeout", "5m")
	b.shortcuts(kb.Enter)
	b.see("Waiting for the reply")
	if request := rig.Answer("orders", `{"total":9}`, nil); string(request.Body) != "tea?" {
		t.Errorf("the request is %q", request.Body)
	}
	b.see(`"total": 9`)
	assertHolds(t, rig, "orders")
}

func TestDownloadSavesTheSelection(t *testing.T) {
	b := signIn(t, withOrders(t, 3), deadLetters)
	folder := t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: folder, BrowserContextID: chromedp.FromContext(b.ctx).BrowserContextID,
	})
	if err != nil {
		t.Fatal(err)
	}
	b.see("All 3 dead letters")
	b.shortcuts("jjx")
	b.click("Download")
	var saved []byte
	consoletest.Await(t, "the file", func() bool {
		saved, _ = os.ReadFile(filepath.Join(folder, "Orders-dead-letters.jsonl"))
		return len(saved) > 0
	})
	if strings.Count(string(saved), "\n") != 1 || !strings.Contains(string(saved), `"order-2"`) {
		t.Errorf("the file has %s", saved)
	}
}

func TestMarkupInAMessageStaysText(t *testing.T) {
	const markup = `"><img class=planted src=x onerror=alert(1)><script>alert(2)</script>`
	rig := consoletest.Start(t, false)
	b := signIn(t, rig, deadLetters)
	b.see("No dead letters") // so that the script, too, has to bring the text in
	rig.Bury("orders", consoletest.Letter{
		ID: "id" + markup, Body: "body" + markup, Reason: "reason" + markup, Description: "error" + markup,
		Properties: map[string]any{"name" + markup: "value" + markup},
	})
	b.see("id"+markup, "reason"+markup, "error"+markup)
	b.until(`!document.querySelector(".planted")`)
	b.open(deadLetters + "/1")
	b.see("body"+markup, "name"+markup, "value"+markup)
	b.until(`!document.querySelector(".planted")`)
	b.assertFitsAndIsLabelled("markup")
}

func TestThePageSaysWhatIsAwayAndRecovers(t *testing.T) {
	rig := withOrders(t, 1)
	b, message := signIn(t, rig, deadLetters), signIn(t, rig, "/")
	b.see("order-1")
	_ = rig.Bus.Close()
	b.see("Cannot read from the bus")
	message.open(deadLetters + "/1")
	message.see("This page keeps trying")

	rig.StartBusAgain()
	rig.Bury("orders", consoletest.Letters(1, 1, "later-%d", "Broken", "order %d is odd")...)
	b.see("later-1")
	b.until(`!document.body.innerText.includes("Cannot read")`)
	message.see("later-1", `"sku": "tea"`)

	rig.Close()
	b.see("The console does not answer")
}

func TestTheChosenThemeIsKept(t *testing.T) {
	const background = "getComputedStyle(document.body).backgroundColor"
	b := signIn(t, consoletest.Start(t, false), "/")
	before := value[string](b, background)
	b.do(chromedp.Click(chromedp.CSS("#theme")), chromedp.Reload())
	if after := value[string](b, background); after == before {
		t.Errorf("the page is still %s", after)
	}
}
