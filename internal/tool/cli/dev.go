package cli

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/dev"
)

func newDevCommand() *cobra.Command {
	var options dev.Options
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run the app on the local bus and the local host",
		Long: `Run the app on the local bus and the local host.

It builds the handler's main package if the app has one, and rebuilds and
restarts it when the app or a package that it imports is saved.
Settings come from the environment, then local.settings.json or else its sample.
Loopback connections are pointed at the local bus, which has the entities of
emulator.json. No bus is started if the app names only real namespaces.

With FUNCTIONS_CORETOOLS_ENVIRONMENT set, the local host frames its calls to the
handler as func start does, and not as Azure does.`,
		Example: `  sbfunc dev
  sbfunc dev --dir ./orders --amqp 127.0.0.1:0 --http 127.0.0.1:0
  sbfunc dev --no-bus
  sbfunc dev --standalone`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			// The handler has a process group of its own, so a closing terminal reaches only us.
			if !signal.Ignored(syscall.SIGHUP) {
				var stop context.CancelFunc
				ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
				defer stop()
			}
			return dev.Run(ctx, options, cmd.OutOrStdout())
		},
	}
	addAddressFlags(cmd, &options.Addresses)
	cmd.Flags().StringVar(&options.Dir, "dir", ".", "the app's `folder`, which has host.json")
	cmd.Flags().StringVar(&options.AdminAddr, "admin", "127.0.0.1:0", "the loopback `address` for manual runs; port 0 picks a free one")
	cmd.Flags().StringVar(&options.FunctionsAddr, "functions-http", "127.0.0.1:7071", "the loopback `address` for HTTP functions, opened if the app has one or a timer")
	cmd.Flags().StringVar(&options.ConsoleAddr, "console", "127.0.0.1:0", "the loopback `address` for the web console; port 0 picks a free one")
	cmd.Flags().BoolVar(&options.Standalone, "standalone", false, "run the handler with no host, as SBFUNC_STANDALONE=true does")
	cmd.Flags().BoolVar(&options.NoBus, "no-bus", false, "start no bus, and use the app's connections as they are")
	return cmd
}
