package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

func newDLQCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "Show, resubmit, delete and restore dead letters",
		Example: `  sbfunc dlq list
  sbfunc dlq resubmit --all`,
		// Without these, cobra answers a misspelt subcommand with the help and exit code 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newDLQListCommand(), newResubmitCommand(), newDeleteCommand(), newRestoreCommand())
	return cmd
}

func newDLQListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the dead letters and why each failed, and change nothing",
		Example: `  sbfunc dlq list
  sbfunc dlq list --reason InvalidBody --json > failures.jsonl`,
	}
	runListing(cmd, true)
	return cmd
}

func newDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete {--id ID | --reason REASON | … | --all}",
		Short: "Remove dead letters, after saving them to a file",
		Long: `Save each chosen dead letter to a file that dlq restore can send again, and remove it.

Unless --id or --seq names a single dead letter, it asks first. With no terminal to ask on, it needs --yes.`,
		Example: `  sbfunc dlq delete --id 1042
  sbfunc dlq delete --reason InvalidBody --until 7d --dry-run
  sbfunc dlq delete --all --yes --save dropped.jsonl`,
	}
	removal := newRemoval(cmd, "every dead letter")
	// An unset shell variable must not turn a deletion on the app's own dead letters.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		return refuseEmpty(cmd, "dir", "function", "entity", "connection")
	}
	runOnTarget(cmd, func(target *messages.Target, _ []string) error {
		filter, err := removal.filter()
		if err != nil {
			return err
		}
		if len(target.PassedOver()) > 0 {
			return errors.New("nothing was deleted, because you may mean a disabled function: name one with --function")
		}
		plan, err := removal.plan(func(visit func(*messages.Message) error) (*messages.Plan, error) {
			return target.PlanDelete(cmd.Context(), filter, visit)
		})
		if err != nil {
			return err
		}
		from := " from " + target.Describe(true)
		if named := len(filter.IDs)+len(filter.Spans) > 0; plan.Count > 1 || plan.Count == 1 && !named {
			if err := removal.confirm(fmt.Sprintf("Delete %s%s on %s?", deadLetters(plan.Count), from, target.Namespace())); err != nil {
				return err
			}
		}
		return removal.carryOut(plan, "delete", "Deleted", from)
	})
	return cmd
}

func deadLetters(n int) string { return messages.Plural(n, "dead letter") }
