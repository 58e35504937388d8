package scaffold

import (
	"archive/zip"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const readme = "# Shop\n\nOur own words.\n"

// existingModule writes a team's repository that knows nothing of sbfunc.
func existingModule(sh *shell) {
	for name, text := range map[string]string{
		"README.md":  readme,
		".gitignore": "*.log\n",
		"go.mod":     "module example.com/shop\n\ngo 1.22\n",
		"cmd/worker/main.go": `package main

import (
	"log"

	"example.com/shop/internal/store"
)

func main() {
	log.Println(store.Open())
}
`,
		"internal/store/store.go": "package store\n\nfunc Open() string { return \"the store is open\" }\n",
	} {
		stack.WriteFile(sh.t, sh.dir, name, text)
	}
	sh.run("git", "init", "--initial-branch=main")
}

func TestFromAnExistingModuleToItsPackage(t *testing.T) {
	sh := newShell(t)
	existingModule(sh)

	sh.run("sbfunc", "init", ".", "--main", "cmd/worker", "--sbfunc", stack.Root(t))
	sh.run("sbfunc", "add", "orders", "--queue", "orders", "--retry-queue", "--reply")
	sh.run("sbfunc", "add", "accept", "--http", "POST orders")
	if got := sh.run("go", "test", "-v", "./..."); !strings.Contains(got, "PASS: TestTheAppAnswersAnOrder") {
		t.Errorf("the whole app was not tested:\n%s", got)
	}
	sh.run("go", "tool", "sbfunc", "check", "--strict")

	dev, second := sh.dev()
	dev.AwaitLine("the store is open")
	if got := second.run("sbfunc", "call", "--function", "orders", `{"id": "7"}`); got != `{"id":"7"}` {
		t.Errorf("orders replied %s", got)
	}
	dev.Stop()

	sh.run("sbfunc", "pack", "--strict")
	packed, err := zip.OpenReader(filepath.Join(sh.dir, "dist", "handler.zip"))
	must(t, err)
	defer packed.Close()
	if handler, _ := fs.ReadFile(packed, "bin/handler"); !strings.Contains(string(handler), "the store is open") {
		t.Error("the package does not hold the team's own program")
	}
	if read(t, sh.dir, "README.md") != readme {
		t.Error("the README has changed")
	}
	if untracked := sh.run("git", "status", "--porcelain", "bin", "dist"); untracked != "" {
		t.Errorf("git does not ignore what was built:\n%s", untracked)
	}
}
