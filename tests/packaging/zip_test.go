package packaging

import (
	"debug/elf"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestZipIsTheSameFromAnyCheckout(t *testing.T) {
	t.Parallel()
	first, second := copyCheckout(t), copyCheckout(t)
	stack.WriteFile(t, second, "bin/handler", "a stale local build")
	must(t, os.Chmod(filepath.Join(second, "host.json"), 0o700))

	run(t, installed(t, "pack", "--dir", first))
	run(t, installed(t, "pack", "--dir", second), "GOOS=windows", "GOARCH=arm64", "GOAMD64=v3", "CGO_ENABLED=1", "TZ=Asia/Tokyo",
		"AzureFunctionsJobHost__customHandler__description__defaultExecutablePath=bin/handler.exe")

	if read(t, first, "dist", "handler.zip") != read(t, second, "dist", "handler.zip") {
		t.Error("the two zips differ")
	}
}

func TestPackedAppAnswersARequest(t *testing.T) {
	t.Parallel()
	source := ownAppFromClone(t)
	stack.WriteFile(t, source, "process/helper.sh", "#!/bin/sh\n")
	stack.WriteFile(t, source, "process/.env", "KEY=secret")
	stack.WriteFile(t, source, "tools/report.py", "")
	stack.WriteFile(t, source, "nightly/function.json", `{"bindings": [{"type": "timerTrigger", "direction": "in", "name": "timer", "schedule": "0 0 0 29 2 *"}]}`)
	stack.WriteFile(t, source, "jobs/nightly.sh", "")
	out := filepath.Join(t.TempDir(), "app.zip")
	progress := run(t, installed(t, "pack", "--dir", source, "--out", out), "SBFUNC_COMMAND=python3 tools/report.py", "SBFUNC_NIGHTLY_COMMAND=sh jobs/nightly.sh")

	build := regexp.MustCompile(`build=\w+`).FindString(progress)
	if build == "" || !strings.Contains(progress, "Building cmd/handler") || !strings.Contains(progress, "warning: SBFUNC_COMMAND needs python3") {
		t.Errorf("pack printed:\n%s", progress)
	}

	dir, modes := unzip(t, out)
	want := map[string]fs.FileMode{
		"bin/handler": 0o755, "host.json": 0o644, "process/function.json": 0o644, "process/helper.sh": 0o755, "tools/report.py": 0o644,
		"nightly/function.json": 0o644, "jobs/nightly.sh": 0o644,
	}
	if diff := cmp.Diff(want, modes); diff != "" {
		t.Error(diff)
	}
	assertStaticAndStripped(t, filepath.Join(dir, "bin", "handler"))

	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("only linux/amd64 can run the packed handler")
	}
	// On Azure, the settings and the entities are not part of the package either.
	for _, name := range []string{"local.settings.json", "emulator.json"} {
		stack.WriteFile(t, dir, name, read(t, source, name))
	}
	s := stack.StartIn(t, dir, "--functions-http", "127.0.0.1:0")
	s.AwaitLine(build)
	s.Send(stack.Requests, &azservicebus.Message{Body: []byte("hello"), ReplyTo: new(stack.Replies), ReplyToSessionID: new("caller")})
	if reply := s.ReceiveInSession(stack.Replies, "caller"); string(reply.Body) != "HELLO" {
		t.Errorf("the reply is %q", reply.Body)
	}
	s.AwaitHolds(stack.Requests)
}

func assertStaticAndStripped(t *testing.T, path string) {
	t.Helper()
	program, err := elf.Open(path)
	must(t, err)
	defer program.Close()
	dynamic := slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	symbols := program.Section(".symtab") != nil || program.Section(".debug_info") != nil
	if program.Machine != elf.EM_X86_64 || dynamic || symbols {
		t.Errorf("the handler is for %s; dynamic: %t; with symbols: %t", program.Machine, dynamic, symbols)
	}
}

func TestAnErrorStopsCheckAndPack(t *testing.T) {
	t.Parallel()
	dir := stack.App{Settings: map[string]string{"SBFUNC_REPLY": "true"}}.Write(t)
	for _, name := range []string{"check", "pack"} {
		output, err := stack.Command(t, name, "--dir", dir).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "error: SBFUNC_REPLY needs SBFUNC_DEFAULT_REPLY_QUEUE") {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "dist")); err == nil {
		t.Error("pack wrote a zip")
	}
}

func TestWhatIsMissingOnAzureFailsOnlyWithStrict(t *testing.T) {
	t.Parallel()
	dir := stack.App{
		Settings: map[string]string{"SBFUNC_COMMAND": "cat"},
		Files:    map[string]string{"infra/main.parameters.json": `{"parameters": {"queues": {"value": []}}}`},
	}.Write(t)
	const warning = "warning: SBFUNC_COMMAND is set only locally"
	if got := run(t, stack.Command(t, "check", "--dir", dir)); !strings.Contains(got, warning) {
		t.Errorf("check printed:\n%s", got)
	}
	for _, name := range []string{"check", "pack"} {
		output, err := stack.Command(t, name, "--strict", "--dir", dir).CombinedOutput()
		if err == nil || !strings.Contains(string(output), warning) || !strings.Contains(string(output), "--strict allows none") {
			t.Errorf("%s --strict: %v\n%s", name, err, output)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "dist")); err == nil {
		t.Error("pack wrote a zip")
	}
}
