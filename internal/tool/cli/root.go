// Package cli is the sbfunc command line. It reads flags and prints; the work is
// done by the packages that it calls.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the linker for a release.
var version string

// Main runs the command that the arguments name, and returns its exit code. The
// command's context ends on the first interrupt; a second one ends the program.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	return Invocation{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}.Run(ctx)
}

// An Invocation is one run of the command line.
type Invocation struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Dial is [messages.Where.Dial], for the commands that work on messages.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

type invocationKey struct{}

// Run returns the exit code.
func (i Invocation) Run(ctx context.Context) int {
	root := newRootCommand()
	root.SetArgs(i.Args)
	root.SetIn(i.Stdin)
	root.SetOut(i.Stdout)
	root.SetErr(i.Stderr)
	if err := root.ExecuteContext(context.WithValue(ctx, invocationKey{}, i)); err != nil {
		fmt.Fprintln(i.Stderr, "sbfunc:", err)
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sbfunc",
		Short: "Run, inspect and ship a function app that processes Service Bus messages",
		Example: `  sbfunc dev
  sbfunc call '{"orderId": "1041", "sku": "tea", "quantity": 2}'`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newInitCommand(), newAddCommand(),
		newDevCommand(), newBusCommand(),
		newSendCommand(), newCallCommand(), newStatusCommand(), newFindCommand(), newPeekCommand(), newDLQCommand(), newConsoleCommand(),
		newCheckCommand(), newPackCommand(), newVersionCommand(),
	)

	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(sbfunc completion bash)"
	}
	return root
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  sbfunc version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "sbfunc %s %s %s/%s\n", toolVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

func toolVersion() string {
	var built string
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return cmp.Or(version, built, "(devel)")
}
