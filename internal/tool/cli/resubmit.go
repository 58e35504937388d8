package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

func newResubmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resubmit {--id ID | --reason REASON | … | --all}",
		Short: "Send dead letters again",
		Long: `Save each chosen dead letter to a file, send a copy, and remove the dead letter once the
copy is accepted. The copy has the same idempotency key, and fresh attempts. With a retry queue, it
goes through that. Otherwise it has a new MessageId, and correlates to the first request.

ReplyFailed and SendFailed are left out unless --reason names them, because that work was done.`,
		Example: `  sbfunc dlq resubmit --all --dry-run
  sbfunc dlq resubmit --reason MaxAttemptsExceeded --rate 10
  sbfunc dlq resubmit --id 1042 --edit
  sbfunc dlq resubmit --match gin --transform 'sed s/gin/tea/'
  sbfunc dlq resubmit --id 1042 --skip`,
	}
	removal := newRemoval(cmd, "every dead letter but those whose work was done")
	resubmission := addResubmissionFlags(removal.planRunner)

	runOnTarget(cmd, func(target *messages.Target, _ []string) error {
		filter, err := removal.filter()
		if err != nil {
			return err
		}
		plan, err := removal.plan(func(visit func(*messages.Message) error) (*messages.Plan, error) {
			return target.PlanResubmit(cmd.Context(), resubmission(filter), visit)
		})
		if err != nil {
			return err
		}
		if err := removal.acceptWarnings(plan, "Resubmit", target); err != nil {
			return err
		}
		return removal.carryOut(plan, "resubmit", "Resubmitted", " to "+plan.Destination)
	})
	return cmd
}

// addResubmissionFlags gives a command the flags that say how dead letters are sent again. The function reads them.
func addResubmissionFlags(runner *planRunner) func(messages.Filter) messages.Resubmission {
	var r messages.Resubmission
	cmd, flags := runner.cmd, runner.cmd.Flags()
	flags.StringVar(&r.To, "to", "", "send the copies to this `queue` or topic")
	flags.BoolVar(&r.AllSubscribers, "all-subscribers", false, "send a subscription's dead letters to its topic, where every subscriber gets them")
	flags.BoolVar(&r.DataBody, "data-body", false, "turn an AMQP value body into a data body, which a binary trigger can read")
	flags.BoolVar(&r.Skip, "skip", false, "have a halted session go on without these messages, whose process does not run (needs once.HaltSessions)")
	edit := flags.Bool("edit", false, "change each message in $VISUAL or $EDITOR first")
	transform := flags.String("transform", "", "change each message with this shell `command`, which reads and writes the --json form")
	cmd.MarkFlagsMutuallyExclusive("edit", "transform", "skip")

	return func(filter messages.Filter) messages.Resubmission {
		if r.Filter = filter; *edit {
			r.Change, runner.quiet = editChange(cmd), true
		} else if flags.Changed("transform") {
			r.Change = transformChange(*transform)
		}
		return r
	}
}

// acceptWarnings asks only a person. A script has had them on standard error.
func (r *planRunner) acceptWarnings(plan *messages.Plan, verb string, target *messages.Target) error {
	if len(plan.Warnings) == 0 || !r.canAsk() {
		return nil
	}
	return r.confirm(fmt.Sprintf("%s %s to %s on %s?", verb, deadLetters(plan.Count), plan.Destination, target.Namespace()))
}
