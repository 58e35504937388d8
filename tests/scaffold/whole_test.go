package scaffold

import (
	"archive/zip"
	"flag"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

var whole = flag.Bool("whole", false, "install the tool, build an app with every kind of function, compile its template and lint its workflow (needs git, tar, bash and micromamba)")

const module = "github.com/sbfunc/sbfunc"

func TestFromInstallToPackage(t *testing.T) {
	if !*whole {
		t.Skip("run make test-init")
	}
	t.Run("a git URL", func(t *testing.T) {
		sh := newShell(t)
		repository := snapshotRepository(sh)
		// A module cache of its own keeps this made-up version out of the developer's. It is filled from
		// the developer's, and with -trimpath the two share what they have compiled.
		cache := sh.run("go", "env", "GOMODCACHE")
		sh = sh.in(sh.dir, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOPROXY="+fileURL(filepath.Join(cache, "cache", "download")))

		bin := t.TempDir()
		redirected := []string{"GOPRIVATE=" + module, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module}
		sh.in(sh.dir, append(redirected, "GOBIN="+bin)...).run("go", "install", module+"/cmd/sbfunc@main")
		sh.tool = filepath.Join(bin, "sbfunc")

		// Where Go can get the tool's own version, the app is pinned to it with no flag.
		sh.in(sh.dir, redirected...).run("sbfunc", "init", "pinned")
		version := strings.Fields(sh.run("sbfunc", "version"))[1]
		if goMod := read(t, sh.dir, "pinned", "go.mod"); !strings.Contains(goMod, module+" "+version+"\n") {
			t.Errorf("go.mod does not require %s:\n%s", version, goMod)
		}

		app := newApp(sh, repository)

		// With an empty module cache, each must get sbfunc for itself.
		build := documentedBuild(app, "Dockerfile")
		build.run(app.in(app.dir, "GOMODCACHE="+t.TempDir()))
		app.run("git", "init")
		if failure := runTestJob(app.in(app.dir, "GOMODCACHE="+t.TempDir()), "my-shop.yml"); failure != "" {
			t.Error(failure)
		}
	})

	t.Run("the release archive", func(t *testing.T) {
		sh := newShell(t)
		out, name := t.TempDir(), "sbfunc-v0.0.0-test-"+runtime.GOOS+"-"+runtime.GOARCH
		sh.in(stack.Root(t)).run("go", "run", "./internal/tool/dist", "-out", out, "-version", "v0.0.0-test", "-platforms", runtime.GOOS+"/"+runtime.GOARCH)
		sh.in(out).run("tar", "-xzf", name+".tar.gz")
		sh.tool = filepath.Join(out, name, "sbfunc")

		useEveryKindOfFunction(newApp(sh, stack.Root(t)))

		adopted := sh.in(t.TempDir())
		existingModule(adopted)
		adopted.run("sbfunc", "init", "apps/orders", "--sbfunc", stack.Root(t))
		adopted.run("bash", filepath.Join(stack.Root(t), ".ci", "actionlint"))
	})
}

// newApp runs sbfunc init, lints the workflow that it wrote, and returns a terminal in the app.
func newApp(sh *shell, source string) *shell {
	sh.run("sbfunc", "init", "my shop", "--sbfunc", source)
	app := sh.in(filepath.Join(sh.dir, "my shop"))
	app.run("bash", filepath.Join(stack.Root(sh.t), ".ci", "actionlint"), ".github/workflows/my-shop.yml")
	return app
}

// useEveryKindOfFunction takes a new app through add, dev and pack, and compiles its template.
func useEveryKindOfFunction(sh *shell) {
	t := sh.t
	messageFunctions := map[string][]string{
		"orders":         {"--queue", "orders", "--retry-queue"},
		"ledger":         {"--queue", "ledger", "--sessions", "--retry-queue"},
		"meter-readings": {"--queue", "readings", "--batch"},
		"billing":        {"--topic", "events", "--subscription", "billing", "--filter", "sys.Label = 'billing'"},
		"audit":          {"--topic", "events", "--subscription", "audit", "--filter", "sys.Label <> 'billing'", "--sessions"},
	}
	for name, flags := range messageFunctions {
		sh.run(append([]string{"sbfunc", "add", name, "--reply"}, flags...)...)
	}
	sh.run("sbfunc", "add", "report", "--timer", "0 0 2 1 1 *")
	sh.run("sbfunc", "add", "accept", "--http", "POST orders")
	sh.run("sbfunc", "add", "show", "--http", "GET orders/{id:int}")
	sh.run("sbfunc", "add", "unknown", "--http", "{*path}")

	sh.run("go", "vet", "./...")
	sh.run("go", "test", "./...")
	sh.run("go", "tool", "sbfunc", "check", "--strict")

	dev, second := sh.dev()
	if got := second.run("sbfunc", "call", "--function", "quote", `{"sku": "tea", "quantity": 2}`); !strings.Contains(got, `"totalCents":900`) {
		t.Errorf("quote replied %s", got)
	}
	for name := range messageFunctions {
		body := `{"id":"` + name + `"}`
		if got := second.run("sbfunc", "call", "--function", name, "--label", name, "--session-id", "one", body); got != body {
			t.Errorf("%s replied %s", name, got)
		}
		dev.AwaitLine("message processed", "function="+name+" ", "id="+name)
	}
	if runs := dev.Lines("message processed"); len(runs) != len(messageFunctions) {
		t.Errorf("a message passed the wrong filter:\n%s", strings.Join(runs, "\n"))
	}
	functions := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(dev.AwaitLine("http://", "/api/orders"))
	request(t, "POST", functions+"/api/orders", `"function":"accept"`)
	request(t, "GET", functions+"/api/orders/7", `"id":"7"`)
	request(t, "GET", functions+"/api/Orders/7/", `"id":"7"`)
	request(t, "GET", functions+"/api/orders/abc", `"function":"unknown"`)
	request(t, "POST", functions+"/admin/functions/report", "")
	dev.AwaitLine("timer fired")
	dev.Stop()

	sh.run("sbfunc", "pack")
	packed, err := zip.OpenReader(filepath.Join(sh.dir, "dist", "handler.zip"))
	must(t, err)
	defer packed.Close()
	// Those that were added, three retry functions, and quote.
	if files, _ := fs.Glob(packed, "*/function.json"); len(files) != 13 {
		t.Errorf("the package has %q, want 13 functions", files)
	}
	sh.run("bash", filepath.Join(stack.Root(t), ".ci", "bicep"), "infra")
}

func request(t *testing.T, method, url, want string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("{}"))
	must(t, err)
	r.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(r)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode >= http.StatusMultipleChoices || !strings.Contains(string(body), want) {
		t.Errorf("%s %s: %s %s", method, url, response.Status, body)
	}
}

// snapshotRepository commits the checkout as it is now to a new repository, and returns that one's URL.
func snapshotRepository(sh *shell) string {
	dir := sh.t.TempDir()
	git := sh.in(stack.Root(sh.t), "GIT_DIR="+dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	git.run("git", "init", "--bare", "--initial-branch=main")
	git.run("git", "--work-tree=.", "add", ".")
	git.run("git", "--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Snapshot")
	return fileURL(dir)
}

func fileURL(path string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/") }
