package scaffold

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	shopMod = "module example.com/shop\n\ngo 1.22\n"
	worker  = "package main\n\nfunc main() {\n\tprintln(1) // ours\n}\n"
)

// repository writes a git repository with those files. It also has third/sbfunc, a stand-in for
// the library that needs no other module, so that the go command is quick and stays offline.
func repository(t *testing.T, files map[string]string) string {
	t.Helper()
	t.Setenv("GOPROXY", "off")
	all := map[string]string{
		".git/HEAD":                       "",
		"third/sbfunc/go.mod":             "module " + library + "\n\ngo 1.26.0\n",
		"third/sbfunc/go.sum":             "",
		"third/sbfunc/cmd/sbfunc/main.go": "package main\n",
	}
	for _, pkg := range []string{"handler", "handler/handlertest", "handler/apptest", "trigger"} {
		all["third/sbfunc/"+pkg+"/doc.go"] = "package " + filepath.Base(pkg) + "\n"
	}
	maps.Copy(all, files)
	dir := write(t, t.TempDir(), all)
	t.Chdir(dir)
	return dir
}

// adopt runs Init with the stand-in, and returns the repository's files and the advice.
func adopt(t *testing.T, a App) (files map[string]string, advice string) {
	t.Helper()
	a.Source = "third/sbfunc"
	report, err := Init(t.Context(), a, io.Discard)
	must(t, err)
	checksClean(t, a.Dir)
	return snapshot(t, "."), strings.Join(report.Advice, "\n")
}

func TestAdoptingKeepsWhatTheModuleHas(t *testing.T) {
	const sum = "example.com/unused v1.0.0/go.mod h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
	repository(t, map[string]string{
		"go.mod":         shopMod + "\nrequire example.com/lib v1.0.0 // not used yet\n\nreplace example.com/lib => ./lib\n",
		"go.sum":         sum,
		"lib/go.mod":     "module example.com/lib\n",
		"Readme.rst":     "Ours",
		".gitignore":     "\ufeff*.log\r\nlocal.settings.json",
		".dockerignore":  "certs\n",
		"cmd/api/api.go": worker,
	})

	files, advice := adopt(t, App{Dir: "."})

	contains(t, files["go.mod"], "module example.com/shop\n", "go 1.26.0\n", "example.com/lib v1.0.0 // not used yet\n",
		"example.com/lib => ./lib\n", library+" => ./third/sbfunc\n", "tool "+library+"/cmd/sbfunc\n")
	contains(t, files["go.sum"], sum)
	contains(t, advice, "go from 1.22 to 1.26.0", "README was kept")
	contains(t, files[".gitignore"], "\ufeff*.log\r\nlocal.settings.json\r\n\r\n#", "\r\n/.azure/\r\n")
	equal(t, strings.Count(files[".gitignore"], "local.settings.json"), 1)
	contains(t, files[".dockerignore"], "certs\n\n#", "**/*local.settings*\n")
	contains(t, files[mainFile], `"example.com/shop/quote"`)
	equal(t, []string{files["Readme.rst"], files["README.md"], files[".gitattributes"], files["cmd/api/api.go"]}, []string{"Ours", "", "", worker})
}

func TestAnAppInsideAModuleJoinsIt(t *testing.T) {
	repository(t, map[string]string{"go.mod": shopMod, "cmd/worker/main.go": worker, ".dockerignore": "certs\n"})

	files, _ := adopt(t, App{Dir: "apps/orders", Main: `..\..\cmd\worker`})
	add(t, "apps/orders", Function{Name: "bill", Queue: "bills"})

	contains(t, files["go.mod"], library+" => ./third/sbfunc\n")
	contains(t, files["apps/orders/host.json"], `"main": "../../cmd/worker"`)
	contains(t, snapshot(t, ".")["cmd/worker/functions.go"], `"example.com/shop/apps/orders/quote"`, `"example.com/shop/apps/orders/bill"`)
	contains(t, files["cmd/worker/functions_test.go"], `apptest.Start(t, "../../apps/orders", functions, options...)`)
	contains(t, files["apps/orders/Dockerfile"], "--file Dockerfile ../..\n", "WORKDIR /src/apps/orders\n")
	contains(t, files["apps/orders/Dockerfile.dockerignore"], "certs\n", "\napps/orders/bin/handler*\n")
	contains(t, files[".github/workflows/orders.yml"], `working-directory: "apps/orders"`, "go test ./... ../../cmd/worker\n")
	equal(t, []string{files["apps/orders/go.mod"], files[".dockerignore"]}, []string{"", "certs\n"})
}

func TestAChosenModuleIsANewOneEvenInsideAnother(t *testing.T) {
	repository(t, map[string]string{"go.mod": shopMod, "go.work": "go 1.26.0\n\nuse .\n"})

	files, advice := adopt(t, App{Dir: "orders", Module: "example.com/orders"})

	equal(t, files["go.mod"], shopMod)
	contains(t, files["orders/go.mod"], "module example.com/orders\n", "go 1.26.0\n", library+" => ../third/sbfunc\n")
	contains(t, advice, "go work use .")
	contains(t, files["orders/Dockerfile"], "WORKDIR /src/orders\n")
	contains(t, files[".github/workflows/orders.yml"], `go-version-file: "orders/go.mod"`)
}

func TestASecondAppKeepsTheModulesSbfunc(t *testing.T) {
	repository(t, map[string]string{"go.mod": shopMod})
	first, _ := adopt(t, App{Dir: "a/orders"})

	_, err := Init(t.Context(), App{Dir: "b/orders", Version: "(devel)"}, io.Discard)
	must(t, err)

	second := snapshot(t, ".")
	for _, name := range []string{"go.mod", ".github/workflows/orders.yml"} {
		equal(t, second[name], first[name])
	}
	contains(t, second[".github/workflows/sbfunc.orders.yml"], `working-directory: "b/orders"`)
}

func TestTheUsersProgramBecomesTheHandler(t *testing.T) {
	const started = "package main\n\nimport \"" + handlerPackage + "\"\n"
	for name, test := range map[string]struct{ before, after, functions, advice string }{
		"after its set-up": {before: worker, after: "\tprintln(1) // ours\n\tstartFunctions()\n}\n", functions: "handler.Start(functions, options...)", advice: "now ends with"},
		"on one line":      {before: "package main\n\nfunc main() {}\n", after: "func main() {\n\tstartFunctions()\n}\n", functions: "func startFunctions()", advice: "SBFUNC_ISOLATE=false"},
		"names in use": {
			before: "package main\n\nvar handler, functions, quote int\n\nfunc main() {}\n",
			after:  "startFunctions()", functions: "var functions2 = handler2.Functions{\n\t\"quote\": quote2.Process,",
		},
		"one that never ends": {
			before: "package main\n\nimport \"log\"\n\nfunc main() { log.Fatal(serve()) }\n",
			after:  "func main() { log.Fatal(serve()) }\n", functions: "func startFunctions()", advice: "call startFunctions() there yourself",
		},
		"one that starts sbfunc": {before: started + "\nfunc main() {\n\thandler.Start(handler.Functions{})\n}\n", after: `"quote": quote.Process,`},
	} {
		t.Run(name, func(t *testing.T) {
			repository(t, map[string]string{"go.mod": shopMod, "cmd/worker/main.go": test.before})

			files, advice := adopt(t, App{Dir: ".", Main: "./cmd/worker/"})

			contains(t, files["cmd/worker/main.go"], test.after)
			contains(t, files["cmd/worker/functions.go"], test.functions)
			contains(t, advice, test.advice)
			equal(t, files[mainFile], "")
		})
	}
}

func TestARefusedAdoptionChangesNothing(t *testing.T) {
	for want, test := range map[string]struct {
		app   App
		files map[string]string
	}{
		"cannot be part of an import":    {app: App{Dir: "my orders"}},
		"is an app already":              {App{Dir: "."}, map[string]string{"host.json": "{}"}},
		"already has quote":              {App{Dir: "."}, map[string]string{"quote/ours.go": "package quote\n"}},
		"has cmd/worker/functions.go":    {App{Dir: ".", Main: "cmd/worker"}, map[string]string{"cmd/worker/functions.go": "package main\n"}},
		"give --main cmd/handler":        {App{Dir: "."}, map[string]string{mainFile: worker}},
		"store is not a program":         {App{Dir: ".", Main: "store"}, map[string]string{"store/store.go": "package store\n"}},
		"write ../cmd/worker":            {app: App{Dir: "orders", Main: "cmd/worker"}},
		"../worker is not in the module": {app: App{Dir: ".", Main: "../worker"}},
		"third/sbfunc/cmd is not in the": {app: App{Dir: ".", Main: "third/sbfunc/cmd"}},
		"folder of the first function":   {app: App{Dir: ".", Main: "quote"}},
		"is the module example.com/shop": {app: App{Dir: ".", Module: "example.com/other"}},
		"go.mod:2: unknown directive":    {App{Dir: "."}, map[string]string{"go.mod": "module shop\nrequires a v1.0.0\n"}},
		"has no module line":             {App{Dir: "."}, map[string]string{"go.mod": ""}},
		"cannot get the modules":         {App{Dir: "."}, map[string]string{"third/sbfunc/handler/doc.go": "package handler\n\nimport _ \"example.com/gone\"\n"}},
		"nothing was changed":            {App{Dir: "."}, map[string]string{".github": "a file, so that the last write fails", ".gitignore": "*.log\n"}},
	} {
		t.Run(want, func(t *testing.T) {
			dir := write(t, repository(t, map[string]string{"go.mod": shopMod, "cmd/worker/main.go": worker}), test.files)
			test.app.Source = "third/sbfunc"
			refused(t, dir, want, func() (Report, error) { return Init(t.Context(), test.app, io.Discard) })
		})
	}
}

func TestTheUsersOwnImageIsLeftAlone(t *testing.T) {
	repository(t, map[string]string{"go.mod": shopMod, "Dockerfile": "FROM ours\n", ".dockerignore": "certs\n"})

	files, _ := adopt(t, App{Dir: "."})

	equal(t, []string{files["Dockerfile"], files[".dockerignore"]}, []string{"FROM ours\n", "certs\n"})
	contains(t, files["sbfunc.Dockerfile"], "--file sbfunc.Dockerfile .\n")
	contains(t, files["sbfunc.Dockerfile.dockerignore"], "certs\n", "**/.env*\n")
}

func TestHowARunnerGetsSbfunc(t *testing.T) {
	dir := repository(t, map[string]string{
		"vendored/vendor/modules.txt": "",
		"clone/.git/HEAD":             strings.Repeat("a", 40) + "\n",
		"clone/.git/objects/keep":     "",
		"clone/.git/refs/keep":        "",
		"clone/.git/config":           "[remote \"origin\"]\n\turl = https://me:token@git.example.com/sbfunc\n",
		"gitconfig":                   "[url \"git@example.com:sbfunc\"]\n\tinsteadOf = https://" + library + "\n",
	})
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "gitconfig"))
	t.Setenv("GIT_CONFIG_SYSTEM", os.DevNull)
	for name, test := range map[string]struct {
		from            origin
		module, private string
		want            remote
	}{
		"a published version":  {from: origin{version: "v1.0.0"}},
		"a private version":    {from: origin{version: "v1.0.0"}, private: library, want: remote{URL: "git@example.com:sbfunc"}},
		"a git URL":            {from: origin{gitURL: "https://example.com/sbfunc"}, want: remote{URL: "https://example.com/sbfunc"}},
		"a vendored copy":      {from: origin{gitURL: "https://example.com/sbfunc"}, module: "vendored"},
		"a checkout inside":    {from: origin{checkout: "./third/sbfunc"}},
		"a clone outside":      {from: origin{checkout: "../clone"}, module: "app", want: remote{"https://git.example.com/sbfunc", strings.Repeat("a", 40)}},
		"a plain copy outside": {from: origin{checkout: "../third/sbfunc"}, module: "app", want: remote{Commit: "HEAD"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GONOPROXY", "example.com/other,"+test.private)
			s := site{repository: filepath.Join(dir, test.module)}
			s.module.Root = s.repository
			equal(t, test.from.remote(t.Context(), s), test.want)
		})
	}
}
