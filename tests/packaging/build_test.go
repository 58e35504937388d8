package packaging

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// appWithMain writes an app whose handler is a program with this body, in a folder of its own choice.
func appWithMain(t *testing.T, body string) string {
	t.Helper()
	return stack.App{
		Host:  map[string]any{"customHandler.description.defaultExecutablePath": "bin/handler", "sbfunc.main": "worker"},
		Files: map[string]string{"go.mod": "module example.com/app\n", "worker/main.go": "package main\nfunc main() { " + body + " }\n"},
	}.Write(t)
}

func TestTheBuildIDFollowsTheCode(t *testing.T) {
	t.Parallel()
	id := func(body string) string {
		return regexp.MustCompile(`build=\w+`).FindString(run(t, installed(t, "pack", "--dir", appWithMain(t, body))))
	}
	if first, again, changed := id("println(1)"), id("println(1)"), id("println(2)"); first != again || first == changed {
		t.Errorf("the id is %s, then %s in another folder, and %s after a change", first, again, changed)
	}
}

func TestSourceWithAFaultIsNotPacked(t *testing.T) {
	t.Parallel()
	output, err := installed(t, "pack", "--dir", appWithMain(t, "nope()")).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "undefined: nope") {
		t.Errorf("pack: %v\n%s", err, output)
	}
}
