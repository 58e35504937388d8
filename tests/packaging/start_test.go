//go:build unix

package packaging

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestMakeStart(t *testing.T) {
	t.Parallel()
	const (
		sample  = `{"Values": {"AzureWebJobsStorage": "UseDevelopmentStorage=true", "Bus": "UseDevelopmentEmulator=true"}}`
		install = "npm install -g azure-functions-core-tools@4"
		started = "func got start, with the handler built"
	)
	for name, tt := range map[string]struct {
		noGo, azurite bool
		coreTools     string // its version
		settings      string // before
		want          []string
		wantNot       string
		wantSettings  string
	}{
		"no Go":         {noGo: true, coreTools: "4.3.0", want: []string{"https://go.dev/dl"}},
		"no Core Tools": {want: []string{"Core Tools is missing", install}},
		"Core Tools 5":  {coreTools: "5.0.0-preview.1", want: []string{"version 5.0.0-preview.1", install}},
		"no Azurite":    {coreTools: "4.3.0", want: []string{"npm install -g azurite", started}, wantSettings: sample},
		"first run":     {coreTools: "4.3.0", azurite: true, want: []string{"from the sample", "bin/sbfunc bus", started}, wantNot: "Azurite", wantSettings: sample},
		"own settings":  {coreTools: "4.3.0", settings: "{}", want: []string{started}, wantNot: "must be running", wantSettings: "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, tools := t.TempDir(), t.TempDir()
			stack.WriteFile(t, dir, "Makefile", read(t, stack.Root(t), "Makefile"))
			stack.WriteFile(t, dir, "go.mod", "module example.com/app\n")
			stack.WriteFile(t, dir, "cmd/handler/main.go", "package main; func main() {}")
			stack.WriteFile(t, dir, "cmd/sbfunc/main.go", "package main; func main() {}")
			stack.WriteFile(t, dir, "local.settings.sample.json", sample)
			if tt.settings != "" {
				stack.WriteFile(t, dir, "local.settings.json", tt.settings)
			}
			for tool, wanted := range map[string]bool{"cp": true, "grep": true, "go": !tt.noGo} {
				if wanted {
					must(t, os.Symlink(need(t, tool), filepath.Join(tools, tool)))
				}
			}
			if tt.azurite {
				writeScript(t, tools, "azurite", "")
			}
			if tt.coreTools != "" {
				writeScript(t, tools, "func", `if [ "$1" = --version ]; then echo `+tt.coreTools+`; else bin/handler && echo "func got $*, with the handler built"; fi`)
			}

			cmd := command(t, dir, need(t, "make"), "start")
			cmd.Env = append(cmd.Env, "PATH="+tools, "MAKEFLAGS=")
			raw, err := cmd.CombinedOutput()

			output := string(raw)
			if (err == nil) != (tt.wantSettings != "") || tt.wantNot != "" && strings.Contains(output, tt.wantNot) {
				t.Errorf("make start: %v\n%s", err, output)
			}
			for _, want := range tt.want {
				if !strings.Contains(output, want) {
					t.Errorf("no %q in:\n%s", want, output)
				}
			}
			if got, _ := os.ReadFile(filepath.Join(dir, "local.settings.json")); string(got) != tt.wantSettings {
				t.Errorf("local.settings.json is %q, want %q", got, tt.wantSettings)
			}
		})
	}
}

func writeScript(t *testing.T, dir, name, body string) {
	t.Helper()
	// Linux will not run a file that is open for writing, as one is in a parallel test's fork.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body+"\n"), 0o755))
}
