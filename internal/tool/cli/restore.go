package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Send saved dead letters again",
		Long: `Send the dead letters in a file as dlq resubmit would have, with the same idempotency keys.
The file is one that dlq delete, dlq resubmit or dlq list --json wrote, or - for standard input.

Each goes back to the function that it came from. Another namespace is refused, unless
--connection names it.`,
		Example: `  sbfunc dlq restore dropped.jsonl
  sbfunc dlq restore dropped.jsonl --id 1042 --edit`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("give one file of saved dead letters, as in sbfunc dlq restore dropped.jsonl")
			}
			return nil
		},
	}
	runner, where := newPlanRunner(cmd), addWhereFlags(cmd)
	resubmission := addResubmissionFlags(runner)
	run := cmd.Flags().String("run", "", "only what the run with this `id` added to the file")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		filter, err := runner.filter()
		if err != nil {
			return err
		}
		if err := refuseEmpty(cmd, "run", "dir", "function", "entity", "connection"); err != nil {
			return err
		}
		backups, err := readBackups(cmd, args[0], *run, where())
		if err != nil {
			return escaped(fmt.Errorf("nothing was restored from %s: %w", args[0], err))
		}
		return escaped(restore(runner, backups, where(), resubmission(filter)))
	}
	return cmd
}

// readBackups leaves out those of a function or an entity other than the one that the user named.
func readBackups(cmd *cobra.Command, path, run string, where messages.Where) ([]*messages.Backup, error) {
	file, err := openInput(cmd, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all, err := messages.ReadSaved(file, run, notifier(cmd))
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(b *messages.Backup) bool { return !b.IsIn(where) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("its dead letters are from %s: leave out --function and --entity, and name any other destination with --to", all[0])
	}
	return chosen, nil
}

// restore plans every backup before it runs any, so that a refusal leaves nothing half done.
func restore(runner *planRunner, backups []*messages.Backup, where messages.Where, r messages.Resubmission) error {
	var plans []*messages.Plan
	for _, backup := range backups {
		target, err := backup.Open(where)
		if err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		defer target.Close()
		plan, err := runner.plan(func(visit func(*messages.Message) error) (*messages.Plan, error) {
			return target.PlanRestore(runner.cmd.Context(), backup, r, visit)
		})
		if err != nil {
			return err
		}
		if err := runner.acceptWarnings(plan, "Restore", target); err != nil {
			return err
		}
		plans = append(plans, plan)
	}
	if !r.IsZero() && !slices.ContainsFunc(plans, func(p *messages.Plan) bool { return p.Count > 0 }) {
		return errors.New("nothing was restored, because the flags choose no dead letter in the file: see them all with --dry-run alone")
	}
	for _, plan := range plans {
		if err := runner.carryOut(plan, "restore", "Restored", " to "+plan.Destination); err != nil {
			return err
		}
	}
	return nil
}
