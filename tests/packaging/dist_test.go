package packaging

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestReleaseRunsAndPacksWithoutGo(t *testing.T) {
	t.Parallel()
	functions := loadSample(t).Enabled()
	for _, f := range functions {
		if !f.Connection.IsLoopback() {
			t.Fatalf("local.settings.sample.json points %s away from this machine: keep that in local.settings.json", f.Name)
		}
	}
	dir := unpackRelease(t, "v0.0.0-test")
	// An endpoint stands in for whatever process the app has.
	var received atomic.Value
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received.Store(string(body))
	}))
	t.Cleanup(endpoint.Close)
	sbfunc := func(args ...string) *exec.Cmd {
		cmd := command(t, filepath.Join(dir, "app"), filepath.Join(dir, executable("sbfunc")), args...)
		cmd.Env = append(cmd.Env, "PATH="+t.TempDir(), "SBFUNC_COMMAND=", "SBFUNC_URL="+endpoint.URL)
		return cmd
	}

	if got := run(t, sbfunc("version")); !strings.Contains(got, " v0.0.0-test ") {
		t.Errorf("sbfunc version printed %q", got)
	}

	for _, name := range []string{"README.md", "CHANGELOG.md", "LICENSE", "docs/deployment.md"} {
		if read(t, dir, name) != read(t, stack.Root(t), name) {
			t.Errorf("the archive's %s is not the project's", name)
		}
	}

	dev := stack.Launch(t, sbfunc(slices.Concat([]string{"dev"}, stack.FreePorts)...))
	dev.AwaitLine("Ready.")
	_, connection, _ := strings.Cut(dev.AwaitLine("Endpoint=sb://127.0.0.1:"), "Endpoint=")
	bus := stack.Connect(t, "Endpoint="+strings.TrimSpace(connection))
	bus.Send(functions[0].Entity.Name, &azservicebus.Message{Body: []byte("hello"), SessionID: new("any")})
	stack.Await(t, "the request to reach the process", func() bool { return received.Load() == "hello" })

	run(t, sbfunc("pack"))
	packed, _ := unzip(t, filepath.Join(dir, "app", "dist", "handler.zip"))
	assertStaticAndStripped(t, filepath.Join(packed, "bin", "handler"))
}

// unpackRelease builds the archive for this platform, and returns the folder that it holds.
func unpackRelease(t *testing.T, version string) string {
	t.Helper()
	out := t.TempDir()
	name := strings.Join([]string{"sbfunc", version, runtime.GOOS, runtime.GOARCH}, "-")
	run(t, command(t, stack.Root(t), "go", "run", "./internal/tool/dist", "-out", out, "-version", version, "-platforms", runtime.GOOS+"/"+runtime.GOARCH))
	if runtime.GOOS == "windows" {
		out, _ = unzip(t, filepath.Join(out, name+".zip"))
	} else {
		run(t, command(t, out, need(t, "tar"), "-xzf", name+".tar.gz"))
	}
	return filepath.Join(out, name)
}
