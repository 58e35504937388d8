package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/scaffold"
)

func newAddCommand() *cobra.Command {
	var (
		dir string
		f   scaffold.Function
	)
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a function to the app",
		Long: `Add writes a function's folder, with its process and a test, and registers it in the main package.
It puts the function's entities and settings in the local settings, emulator.json and each
infra/*.parameters.json. It keeps your comments, and changes all of the files or none.`,
		Example: `  sbfunc add orders --queue orders --retry-queue
  sbfunc add price --queue prices --reply
  sbfunc add billing --topic events --subscription billing --filter "total > 100"
  sbfunc add report --timer "0 0 2 * * *"
  sbfunc add accept --http "POST orders"`,
		Args: oneArgument("the name of the function"),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An empty filter, as from a variable that is not set, would let every message in.
			if cmd.Flags().Changed("filter") && strings.TrimSpace(f.Filter) == "" {
				return errors.New("--filter is empty: give an expression, or leave it out to receive every message")
			}
			f.Name = args[0]
			report, err := scaffold.Add(dir, f)
			if err == nil {
				printChanges(cmd.OutOrStdout(), report)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Queue, "queue", "", "run for each message on the queue of this `name`")
	flags.StringVar(&f.Topic, "topic", "", "run for each message on the topic of this `name`; needs --subscription")
	flags.StringVar(&f.Subscription, "subscription", "", "the `name` of the topic's subscription")
	flags.StringVar(&f.Filter, "filter", "", "a SQL `expression` that chooses the subscription's messages")
	flags.StringVar(&f.Timer, "timer", "", "run on this NCRONTAB `schedule`, in UTC")
	flags.StringVar(&f.HTTP, "http", "", "serve this `route`, such as orders/{id}, with an optional method before it")
	flags.BoolVar(&f.Sessions, "sessions", false, "process each session's messages in order")
	flags.BoolVar(&f.Batch, "batch", false, "take many messages in one call; implies --retry-queue")
	flags.BoolVar(&f.RetryQueue, "retry-queue", false, "let retries wait in a queue of their own, for up to two hours each")
	flags.BoolVar(&f.Reply, "reply", false, "answer each message with the process's result, or with its error")
	flags.StringVar(&dir, "dir", ".", "the app's `folder`")
	return cmd
}
