package cli

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/console"
)

// consoleMemory has the bodies that a scan has passed collected early. By default they may
// pile up to as much again as the console needs.
const consoleMemory = 150 << 20

func newConsoleCommand() *cobra.Command {
	var options console.Options
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Serve a web page to watch the app and handle its dead letters",
		Long: `Serve a web page that shows each function's messages, groups its dead letters, and
resubmits, edits, deletes and sends. It listens on loopback only, and prints its URL.

Whoever has the token in that URL acts with your credentials until the console stops.`,
		Example: `  sbfunc console
  sbfunc console --connection shop.servicebus.windows.net --read-only`,
		Args: cobra.NoArgs,
	}
	where := addWhereFlags(cmd)
	cmd.Flags().StringVar(&options.Address, "listen", "127.0.0.1:5380", "the loopback `address` to serve on; if the default is taken, or with port 0, a free one")
	cmd.Flags().BoolVar(&options.ReadOnly, "read-only", false, "show and download messages, but change and send nothing")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Notify = notifier(cmd)
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(consoleMemory)
		}
		c, err := console.Start(options)
		// The usual port lets a colleague's link open, but a second console need not fail for it.
		if _, taken := errors.AsType[*net.OpError](err); taken && !cmd.Flags().Changed("listen") {
			options.Address = "127.0.0.1:0"
			c, err = console.Start(options)
		}
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer c.Close()
		if err := c.Load(where()); err != nil {
			return escaped(err)
		}
		fmt.Fprintln(cmd.OutOrStdout(), c.URL())
		fmt.Fprintln(cmd.ErrOrStderr(), "Open that URL in a browser, and keep its token to yourself. Ctrl-C stops.")
		<-cmd.Context().Done()
		return nil
	}
	return cmd
}
