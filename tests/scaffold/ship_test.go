package scaffold

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// The app is in a folder of its module, its main package is outside that folder, and its sbfunc
// is a clone that neither the image's build nor the runner can see at its path.
func TestAnAdoptedAppShips(t *testing.T) {
	sh := newShell(t)
	existingModule(sh)
	checkout, moved := filepath.Join(t.TempDir(), "sbfunc"), filepath.Join(t.TempDir(), "sbfunc")
	sh.run("git", "clone", snapshotRepository(sh), checkout)
	sh.run("sbfunc", "init", "apps/orders", "--main", "../../cmd/worker", "--sbfunc", checkout)
	app := sh.in(filepath.Join(sh.dir, "apps", "orders"))
	secrets := []string{"apps/orders/local.settings.json", "apps/orders/.azure/dev/.env", ".env"}
	for _, name := range secrets {
		stack.WriteFile(t, sh.dir, name, read(t, app.dir, "local.settings.sample.json"))
	}
	build := documentedBuild(app, "Dockerfile")
	if build.named["sbfunc"] != checkout {
		t.Fatalf("the build is lent %q, want the checkout", build.named)
	}
	must(t, os.Rename(checkout, moved))
	build.named["sbfunc"] = moved

	t.Run("as an image", func(t *testing.T) {
		stages := build.run(app.of(t))
		for _, name := range secrets {
			if _, err := os.Stat(filepath.Join(stages[1].root, "src", name)); err == nil {
				t.Errorf("%s reached the build stage", name)
			}
		}
		stages[2].answers(app.of(t), "quote", `"totalCents":900`)
	})

	t.Run("from GitHub, which stops at a fault in production's parameters", func(t *testing.T) {
		parameters := read(t, app.dir, "infra", "main.parameters.json")
		stack.WriteFile(t, app.dir, "infra/prod.parameters.json", strings.Replace(parameters, `{ "name": "requests" }`, `{ "name": "requests", "sessions": true }`, 1))
		// The steps before that one, and the check of main.parameters.json, have then passed.
		if failure := runTestJob(sh.of(t), "orders.yml"); !strings.Contains(failure, "no errors, 0 warnings.") || !strings.Contains(failure, "sessions is true in infra/prod.parameters.json") {
			t.Errorf("the job ended with:\n%s", failure)
		}
	})
}

func TestThisRepositorysImage(t *testing.T) {
	root := stack.Root(t)
	sh := newShell(t).in(root)
	stages := dockerBuild{file: filepath.Join(root, "Dockerfile"), context: root}.run(sh)
	stages[1].answers(sh, "function_trigger", `"totalCents":900`)
}
