package dev_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// handlerSource is a custom handler that links quickly. Its invocations run the given statement.
func handlerSource(statement string) string {
	return fmt.Sprintf(`package main

import (
	"fmt"
	"net/http"
	"os"
)

func main() {
	http.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		%s
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	})
	panic(http.ListenAndServe("127.0.0.1:"+os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT"), nil))
}
`, statement)
}

func TestSaveRebuildsAndKeepsTheMessages(t *testing.T) {
	t.Parallel()
	const source = "cmd/handler/main.go"
	s := stack.Start(t, stack.App{
		Host: map[string]any{"customHandler.description.defaultExecutablePath": "bin/handler"},
		Files: map[string]string{
			"go.mod": "module app\n\ngo 1.26\n",
			source:   handlerSource(`fmt.Println("first hangs"); <-make(chan int)`),
		},
		Entities: []stack.Entity{{Path: stack.Requests, LockDuration: 3 * stack.Patience}},
	})
	s.Send(stack.DefaultReplies, script.Script{}.Message("resting"))
	s.Send(stack.Requests, script.Script{}.Message("running"))
	s.AwaitLine("handler: first hangs")

	stack.WriteFile(t, s.Dir, source, handlerSource("misspelt()"))
	s.AwaitLine("ERROR", "main.go:11", "undefined: misspelt")
	s.AwaitLine("waiting for the next save", "handlerRunning=true")
	s.Send(stack.Requests, script.Script{}.Message("meanwhile"))
	s.AwaitLines(2, "handler: first hangs")

	stack.WriteFile(t, s.Dir, source, handlerSource(`fmt.Println("second works")`))
	s.AwaitLines(2, "handler: second works")
	s.AwaitHolds(stack.Requests)
	s.AssertHolds(stack.DeadLetters(stack.Requests))
	s.AssertHolds(stack.DefaultReplies, "resting")
}

func TestSaveAppliesTheAppsFiles(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.App{Entities: []stack.Entity{{Path: "refunds"}}})
	s.Send("refunds", script.Script{}.Message("refund"))

	stack.WriteFile(t, s.Dir, "refund/function.json", "{")
	s.AwaitLine("ERROR", "function.json", "not valid JSON")
	stack.WriteFile(t, s.Dir, "refund/function.json",
		`{"bindings": [{"type": "serviceBusTrigger", "name": "m", "queueName": "refunds", "connection": "`+stack.Connection+`"}]}`)
	if run := s.AwaitRuns("refund", 1)[0]; run.Function != "refund" {
		t.Errorf("the message ran in %s", run.Function)
	}

	stack.WriteFile(t, s.Dir, "emulator.json", "{}")
	s.AwaitLine("ERROR", "stay as they were", "emulator.json")
}

func TestSaveRevivesAHostThatGaveUp(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.App{Settings: map[string]string{"SBFUNC_RETRY_ON_ERROR": "true", "SBFUNC_ISOLATE": "false"}})
	s.Send(stack.Requests, script.Script{Fail: script.Exit, ExitCode: 3, Times: 3}.Message("m"))
	s.AwaitLine("the host has stopped", "3 crashes")
	s.AssertHolds(stack.Requests, "m")

	settings, err := os.ReadFile(filepath.Join(s.Dir, "local.settings.json"))
	if err != nil {
		t.Fatal(err)
	}
	stack.WriteFile(t, s.Dir, "local.settings.json", string(settings))
	s.AwaitRuns("m", 4)
	s.AwaitHolds(stack.Requests)
}

func TestSavingTheTopologyLeavesRunningWorkAlone(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.App{})
	s.Send(stack.Requests, script.Script{Gate: "open"}.Message("running"))
	s.AwaitRuns("running", 1)

	topology, err := os.ReadFile(filepath.Join(s.Dir, "emulator.json"))
	if err != nil {
		t.Fatal(err)
	}
	// Changes are handled in turn, so the second shows that the first is over.
	for i, queue := range []string{"first", "second"} {
		stack.WriteFile(t, s.Dir, "emulator.json", regexp.MustCompile(`"Queues":\s*\[`).ReplaceAllString(string(topology), `$0{"Name": "`+queue+`"},`))
		s.AwaitLines(i+1, "bus: reloaded")
	}
	s.OpenGate("open")
	s.AwaitHolds(stack.Requests)
	if runs, restarts := s.Runs("running"), s.Lines("dev: reloading"); len(runs) != 1 || len(restarts) > 0 {
		t.Errorf("the message ran %d times, after %q", len(runs), restarts)
	}
}

func TestSavingAPackageOutsideTheAppRebuilds(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	stack.WriteFile(t, shared, "go.mod", "module shared\n")
	stack.WriteFile(t, shared, "shared.go", `package shared; func init() { println("the first edition") }`)
	s := stack.Start(t, stack.App{
		Host: map[string]any{"customHandler.description.defaultExecutablePath": "bin/handler"},
		Files: map[string]string{
			"go.mod":                fmt.Sprintf("module app\n\ngo 1.26\n\nrequire shared v0.0.0\n\nreplace shared => %q\n", shared),
			"cmd/handler/main.go":   handlerSource(""),
			"cmd/handler/shared.go": `package main; import _ "shared"`,
		},
	})
	s.AwaitLine("the first edition")
	stack.WriteFile(t, shared, "shared.go", `package shared; func init() { println("the second edition") }`)
	s.AwaitLine("the second edition")
}
