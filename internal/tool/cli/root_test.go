package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func run(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(args)
	if err := root.Execute(); err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return out.String()
}

func TestEachCommandsHelpHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		help := run(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		if _, examples, _ := strings.Cut(help, "Examples:"); !strings.Contains(examples, cmd.CommandPath()) {
			t.Errorf("%s --help has no example", cmd.CommandPath())
		}
		if cmd.Name() != "completion" { // cobra explains each shell itself
			for _, child := range cmd.Commands() {
				visit(child)
			}
		}
	}
	visit(newRootCommand())
}

func TestCompletionOffersCommands(t *testing.T) {
	if got := run(t, cobra.ShellCompRequestCmd, "dlq", "resu"); !strings.HasPrefix(got, "resubmit\t") {
		t.Errorf("got %q", got)
	}
}
