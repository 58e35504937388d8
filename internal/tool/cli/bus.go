package cli

import (
	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/dev"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

func newBusCommand() *cobra.Command {
	var config string
	var throttle bool
	var addresses dev.Addresses
	cmd := &cobra.Command{
		Use:   "bus",
		Short: "Run the local bus alone, as for func start",
		Long: `Run the local bus alone, as for func start.

It keeps its messages in memory, so they are gone when it stops. Saving the
file changes the queues and topics at once, and those that remain keep their messages.`,
		Example: `  sbfunc bus
  sbfunc bus --config test/emulator.json --amqp 127.0.0.1:0 --http 127.0.0.1:0`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			credits := 0
			if throttle {
				credits = localbus.StandardCredits
			}
			return dev.RunBus(cmd.Context(), config, addresses, credits, cmd.OutOrStdout())
		},
	}
	addAddressFlags(cmd, &addresses)
	cmd.Flags().StringVar(&config, "config", "emulator.json", "the `file` that lists the queues and topics")
	cmd.Flags().BoolVar(&throttle, "throttle", false, "allow 1,000 messages a second to be sent, received or peeked, as the Standard tier does")
	return cmd
}
