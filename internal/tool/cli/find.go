package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

func newFindCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "find ID",
		Short: "Show where a message is now",
		Long: `Look for a MessageId, original id or CorrelationId in each function's entity, retry queue
and dead letters, and among the replies that nobody has read. It changes nothing.

The exit code is 1 if there is no such message, or if a queue could not be read.`,
		Example: "  sbfunc find 1042",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("give one id to look for, as in sbfunc find 1042")
			}
			return nil
		},
	}
	asJSON := cmd.Flags().Bool("json", false, "write each whole message as a line of JSON, and where it is to standard error")

	runOnTargets(cmd, func(targets []*messages.Target, args []string) error {
		var out messagePrinter = newMessageTable(cmd.OutOrStdout(), stateColumn, dueColumn, entityColumn, reasonColumn, descriptionColumn)
		if *asJSON {
			out = jsonLines{bufio.NewWriter(cmd.OutOrStdout())}
		}
		var failures faults
		var warnings []string
		notify, found := notifier(cmd), false
		for m, err := range messages.Find(cmd.Context(), targets, args[0], notify) {
			if err != nil {
				failures.add(err)
				continue
			}
			if err := out.print(m.Message); err != nil {
				return err
			}
			warnings = append(warnings, m.Warnings()...)
			if found = true; *asJSON {
				notify(fmt.Sprintf("Found %s at %s in %s", m.MessageID, m.Position, m.Entity))
			}
		}
		flushErr := out.Flush()
		for _, warning := range slices.Compact(warnings) {
			notify("Warning: " + warning)
		}
		if err := cmp.Or(flushErr, failures.last(notify)); err != nil || found {
			return err
		}
		return fmt.Errorf("no message has the id %q, which must be exact: the function's log says whether it was completed, and it may also have been deleted, expired or never sent", args[0])
	})
	return cmd
}

// faults are the distinct errors of a command that goes on after each.
type faults []error

func (f *faults) add(err error) {
	for _, known := range *f {
		if known.Error() == err.Error() {
			return
		}
	}
	*f = append(*f, err)
}

// last returns the last, or nil, and gives the others to notify.
func (f *faults) last(notify messages.Notifier) (last error) {
	for _, err := range *f {
		if last != nil {
			notify(last.Error())
		}
		last = err
	}
	return last
}
