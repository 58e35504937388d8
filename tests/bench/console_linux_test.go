package bench

import (
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// BenchmarkConsole has sbfunc console list, search, download and delete 50,000 dead letters.
// The bus runs in the benchmark's process, so its memory is not counted.
func BenchmarkConsole(b *testing.B) {
	const deadLetters = 50_000
	tool := build(b, stack.Tool)
	for _, c := range []struct {
		name string
		size func(i int) int
	}{
		{"1KB", func(int) int { return 1 << 10 }},
		{"16KB", func(int) int { return 16 << 10 }},
		// The worst case: small bodies let the pages grow, and then large ones fill them.
		{"1KB-and-250KB", func(i int) int { return []int{1 << 10, 250 << 10}[i%10_000/9500] }},
	} {
		b.Run(c.name, func(b *testing.B) {
			rig, padding := consoletest.Start(b, false), strings.Repeat("x", 250<<10)
			letters := consoletest.Letters(deadLetters, 0, "0f8fad5b-d9cb-469f-a165-%012d", "MaxAttemptsExceeded", "charge order %d: "+strings.Repeat("a long cause: ", 20))
			for i := range letters {
				letters[i].Body, letters[i].Description = padding[:c.size(i)], letters[i].Description+[]string{"timed out", "was refused", "is odd"}[i%3]
			}
			rig.Bury("orders", letters...)
			measureConsole(b, exec.Command(tool, "console", "--listen", "127.0.0.1:0", "--dir", rig.Where.Dir, "--connection", rig.Where.Connection))
		})
	}
}

func measureConsole(b *testing.B, cmd *exec.Cmd) {
	origin, token, _ := strings.Cut(stack.Launch(b, cmd).AwaitLine("/?token="), "/?token=")
	c, process := consoleUser{b, origin + "/functions/Orders", token}, &running{b: b, cmd: cmd}

	began := time.Now()
	first := c.await(c.function+"/dead?", `id="row-50-`)
	b.ReportMetric(time.Since(began).Seconds()*1e3, "ms-to-first-page")
	if !strings.Contains(first, "Reading…") {
		b.Log("the first page already had every dead letter")
	}
	c.await(c.function+"/dead?", "All 50,000 dead letters")
	b.ReportMetric(time.Since(began).Seconds(), "s-to-all-groups")

	searches := []string{"charge", "order", "cause"} // each matches all, and they run together
	for _, q := range searches {
		c.await(c.function+"/dead?q="+q, "<html")
	}
	for _, q := range searches {
		c.await(c.function+"/dead?q="+q, "All 50,000 dead letters")
	}
	download, err := http.PostForm(c.function+"/download", url.Values{"all": {"1"}, "q": {"odd"}, "token": {token}})
	must(b, err)
	defer download.Body.Close()
	if n, err := io.Copy(io.Discard, download.Body); err != nil || n < 16_666<<10 {
		b.Fatalf("downloaded %d bytes: %v", n, err)
	}

	job := c.post(c.function+"/delete", url.Values{"all": {"1"}, "q": {"odd"}})
	c.await(job+"?", "Delete 16,666 dead letters?")
	c.await(c.post(job+"/confirm", url.Values{})+"?", "Deleted 16,666 of 16,666")
	b.ReportMetric(process.memory("VmHWM")/1e6, "peak-MB")
	b.ReportMetric(0, "ns/op")
}

type consoleUser struct {
	b               *testing.B
	function, token string
}

var failure = regexp.MustCompile(`class="notice bad">.*`)

// await asks for a page as often as its script does, until it has the text.
func (c consoleUser) await(address, text string) string {
	for deadline := time.Now().Add(5 * stack.Patience); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		response, err := http.Get(address + "&token=" + c.token)
		must(c.b, err)
		page, err := io.ReadAll(response.Body)
		must(c.b, err)
		must(c.b, response.Body.Close())
		if fault := failure.Find(page); fault != nil {
			c.b.Fatalf("%s: %s", address, fault)
		}
		if strings.Contains(string(page), text) {
			return string(page)
		}
	}
	c.b.Fatalf("%s never said %q", address, text)
	return ""
}

// post returns the address that the form leads to.
func (c consoleUser) post(address string, form url.Values) string {
	form.Set("token", c.token)
	response, err := http.PostForm(address, form)
	must(c.b, err)
	defer response.Body.Close()
	return response.Request.URL.String()
}
