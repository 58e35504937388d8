//go:build browser

// Package browser tests the console's page in Chromium. Run make test-browser.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
)

// chromium is the one browser that all the tests share.
var chromium context.Context

func TestMain(m *testing.M) {
	stop, err := startChromium()
	if err != nil {
		fmt.Fprintln(os.Stderr, "These tests need chromium on the PATH:", err)
		os.Exit(1)
	}
	defer stop()
	m.Run()
}

func startChromium() (stop func(), err error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.StartTimeout(consoletest.Patience)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "hide-scrollbars",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium will not start as root with its sandbox
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	chromium, _ = chromedp.NewContext(allocator) // Cancel also waits for the browser to end
	return func() { _ = chromedp.Cancel(chromium); stopAllocator() }, chromedp.Do(chromium)
}

// A tab has cookies and storage of its own. Its test fails if the page throws, opens
// a dialog, breaks its content security policy, or asks anything of another origin.
type tab struct {
	t   *testing.T
	ctx context.Context
	rig *consoletest.Rig
}

func newTab(t *testing.T, rig *consoletest.Rig) *tab {
	t.Helper()
	var mu sync.Mutex
	var faults []string
	ctx, cancel := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext(), chromedp.WithNewWindow(true), chromedp.WithListener(func(event any) {
		if fault := faultIn(event, rig.Origin); fault != "" {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, fault)
		}
	}))
	b := &tab{t, ctx, rig}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the page says:\n%s", b.text())
		}
		cancel()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)); err != nil {
		t.Fatal(err)
	}
	return b
}

func faultIn(event any, origin string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("the script threw: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *page.EventJavascriptDialogOpening:
		return "a dialog opened: " + e.Message
	case *log.EventEntryAdded:
		if strings.Contains(e.Entry.Text, "Content Security Policy") {
			return e.Entry.Text
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, origin+"/") {
			return "the page asked for " + e.Request.URL
		}
	}
	return ""
}

// signIn opens the URL that the console prints, and then a path.
func signIn(t *testing.T, rig *consoletest.Rig, path string) *tab {
	t.Helper()
	b := newTab(t, rig)
	b.do(chromedp.Navigate(rig.URL()))
	b.open(path)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, consoletest.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.rig.Origin + path))
	b.until("true")
}

// back presses the browser's Back button, and waits for the page.
func (b *tab) back() {
	b.t.Helper()
	b.until(`window.left = true`)
	value[bool](b, `addEventListener("pagehide", () => (window.left = false)), setTimeout(() => history.back()), true`)
	b.until(`!window.left`)
}

func evaluate[T any](b *tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, consoletest.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression))
}

func value[T any](b *tab, expression string) T {
	b.t.Helper()
	v, err := evaluate[T](b, expression)
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return v
}

// text returns what a person can read on the page, or "" between two pages.
func (b *tab) text() string {
	text, _ := evaluate[string](b, "document.body.innerText")
	return strings.Join(strings.Fields(text), " ")
}

// isLoaded is false while the script fetches the page that a link names.
const isLoaded = `document.readyState === "complete" && !document.querySelector("[data-opening] #gate")`

// until waits for an expression to be true, on this page or the next.
func (b *tab) until(expression string) {
	b.t.Helper()
	consoletest.Await(b.t, expression, func() bool {
		isTrue, _ := evaluate[bool](b, isLoaded+` && Boolean(`+expression+`)`)
		return isTrue
	})
}

func (b *tab) see(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		consoletest.Await(b.t, fmt.Sprintf("%q on the page", text), func() bool { return strings.Contains(b.text(), text) })
	}
}

// control is an expression for the first visible link or button whose text starts with label.
func control(label string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("a, button")].find((e) => e.checkVisibility() && e.innerText.trim().startsWith(%q))`, label)
}

// click clicks a link or a button with the mouse.
func (b *tab) click(label string) {
	b.t.Helper()
	b.until(control(label))
	at := value[[2]float64](b, `((e) => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+control(label)+`)`)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// follow clicks, and waits for the next page.
func (b *tab) follow(label string) {
	b.t.Helper()
	b.until(control(label) + ` && (window.left = true)`)
	b.click(label)
	b.until(`!window.left`)
}

// fill types over the text of a field.
func (b *tab) fill(name, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`((field) => field && (field.focus(), field.select(), true))(document.querySelector("[name=%s]:not([type=hidden])"))`, name))
	b.press(text)
}

// shortcuts presses keys as a keyboard does. The driver's own way types a key that the page has cancelled.
func (b *tab) shortcuts(keys string) {
	b.t.Helper()
	b.until("true")
	for key := range strings.SplitSeq(keys, "") {
		event := input.DispatchKeyEventParams{Type: "keyDown", Key: strings.Replace(key, "\r", "Enter", 1), Text: key}
		if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event); err != nil {
			b.t.Fatal(err)
		}
	}
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}
