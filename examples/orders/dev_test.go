package orders_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// The README's commands reach main, which the other tests leave out.
func TestTheBuiltAppRunsUnderEachKindOfHost(t *testing.T) {
	const coreTools, customHandler = "FUNCTIONS_CORETOOLS_ENVIRONMENT=true", "AzureFunctionsJobHost__customHandler__"
	for name, settings := range map[string][]string{
		"as on Azure":                       nil,
		"as under func start":               {coreTools},
		"as under func start that forwards": {coreTools, customHandler + "enableProxyingHttpRequest=false", customHandler + "enableForwardingHttpRequest=true"},
	} {
		t.Run(name, func(t *testing.T) {
			app := startDev(t, append(settings, "ORDERS_DATABASE="+filepath.Join(t.TempDir(), "orders.db"))...)
			post(t, app.url+"/api/orders", `{"id": "1042", "sku": "tea"}`, http.StatusBadRequest)
			post(t, app.url+"/api/orders", `{"id": "1041", "sku": "tea", "quantity": 2}`, http.StatusAccepted)
			post(t, app.url+"/api/payments", `{"id": "7", "orderId": "1041", "cents": 900}`, http.StatusAccepted)
			app.await("function=invoice", "outcome=completed")
			app.await("event=OrderShipped")
			post(t, app.url+"/admin/functions/report", `{}`, http.StatusAccepted)
			app.await("msg=report", "shipped=1 cancelled=0 inStock=198 billedCents=900")
		})
	}
}

// patience allows for the first build of the SQLite driver on a busy machine.
const patience = 5 * time.Minute

// dev is a running sbfunc dev.
type dev struct {
	t       *testing.T
	logFile string
	url     string // of the HTTP functions
}

// ownSetting matches the developer's own app settings, which could name a real namespace.
var ownSetting = regexp.MustCompile(`(?i)^(SBFUNC_|FUNCTIONS_|Azure|ServiceBus|ConnectionStrings)`)

// startDev runs this app on free ports until the test ends.
func startDev(t *testing.T, settings ...string) *dev {
	dir := t.TempDir()
	tool := filepath.Join(dir, "sbfunc.exe") // Windows needs the suffix, and others do not mind it
	if output, err := exec.Command("go", "build", "-C", "../..", "-o", tool, "./cmd/sbfunc").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	d := &dev{t: t, logFile: filepath.Join(dir, "log")}
	log, err := os.Create(d.logFile)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()

	const free = "127.0.0.1:0"
	cmd := exec.Command(tool, "dev", "--amqp", free, "--http", free, "--functions-http", free)
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), ownSetting.MatchString), settings, []string{
		"ServiceBusConnection=Endpoint=sb://127.0.0.1:1;SharedAccessKeyName=k;SharedAccessKey=k;UseDevelopmentEmulator=true",
	})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
		if t.Failed() {
			t.Log(strings.Join(d.lines(), "\n"))
		}
	})
	d.url = strings.Fields(d.await("  HTTP  "))[1]
	return d
}

func (d *dev) lines(parts ...string) []string {
	text, _ := os.ReadFile(d.logFile) // a missing file has no lines
	lines := strings.Split(string(text), "\n")
	return slices.DeleteFunc(lines[:len(lines)-1], func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

// await returns the first line of the log that has all the parts.
func (d *dev) await(parts ...string) string {
	d.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if found := d.lines(parts...); len(found) > 0 {
			return found[0]
		}
		ended := slices.ContainsFunc(d.lines(), func(line string) bool { return strings.HasPrefix(line, "sbfunc: ") })
		if ended || time.Now().After(deadline) {
			d.t.Fatalf("the log has no line with %q", parts)
		}
	}
}
