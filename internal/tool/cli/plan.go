package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

// A planRunner is the flags and the steps that dlq resubmit, delete and restore share.
type planRunner struct {
	cmd         *cobra.Command
	choice      func() (messages.Filter, error)
	dryRun, yes bool
	quiet       bool // the terminal is an editor's, so show no progress
	options     messages.RunOptions
}

func newPlanRunner(cmd *cobra.Command) *planRunner {
	r := &planRunner{cmd: cmd, choice: addChoiceFlags(cmd, true)}
	flags := cmd.Flags()
	flags.BoolVar(&r.dryRun, "dry-run", false, "show the chosen dead letters, and change nothing")
	flags.BoolVarP(&r.yes, "yes", "y", false, "do not ask first")
	flags.Float64Var(&r.options.Rate, "rate", 0, "handle at most this `number` of dead letters a second (default as many as --max-ops allows)")
	return r
}

// filter checks the flags, and returns their choice.
func (r *planRunner) filter() (messages.Filter, error) {
	if positive := r.options.Rate > 0; r.cmd.Flags().Changed("rate") && !positive {
		return messages.Filter{}, errors.New("--rate must be a positive number of dead letters a second, such as 10 or 0.5")
	}
	return r.choice()
}

// plan makes the plan, and says what there is to say before it runs. A dry run lists the chosen dead letters.
func (r *planRunner) plan(choose func(visit func(*messages.Message) error) (*messages.Plan, error)) (*messages.Plan, error) {
	table, notify := newDeadLetterTable(r.cmd.OutOrStdout()), notifier(r.cmd)
	var visit func(*messages.Message) error
	if r.dryRun {
		visit = table.print
	}
	plan, err := choose(visit)
	flushErr := table.Flush()
	if r.dryRun && errors.Is(err, messages.ErrEverySubscriber) {
		notify(fmt.Sprint("Note that ", err))
		err = nil
	}
	if err := cmp.Or(err, flushErr); err != nil {
		return nil, err
	}
	for _, note := range plan.Notes {
		notify(note)
	}
	for _, warning := range plan.Warnings {
		notify("Warning: " + warning)
	}
	return plan, nil
}

func (r *planRunner) canAsk() bool {
	return terminal.Is(r.cmd.InOrStdin()) && terminal.Is(r.cmd.ErrOrStderr())
}

// confirm returns nil if the plan may go on.
func (r *planRunner) confirm(question string) error {
	if r.yes || r.dryRun {
		return nil
	}
	if !r.canAsk() {
		return fmt.Errorf("nothing was changed, because there is no terminal to ask %q on: add --yes", question)
	}
	fmt.Fprint(r.cmd.ErrOrStderr(), terminal.Line(question), " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(r.cmd.InOrStdin()).ReadString('\n') // no answer is no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-r.cmd.Context().Done():
		fmt.Fprintln(r.cmd.ErrOrStderr())
	}
	return errors.New("nothing was changed")
}

// carryOut runs the plan, unless this is a dry run, and prints a sentence of the verb, the count and where.
func (r *planRunner) carryOut(plan *messages.Plan, verb, done, where string) error {
	if r.dryRun {
		_, err := fmt.Fprintf(r.cmd.OutOrStdout(), "Would %s %s%s\n", verb, deadLetters(plan.Count), where)
		return err
	}
	meter, saving := newMeter(r.cmd, done), false
	r.options.Notify = meter.note
	r.options.Progress = func(p messages.Progress) {
		if p.SavedTo != "" && !saving { // now, in case the command is killed
			meter.note("Saving the dead letters to " + p.SavedTo)
			meter.note("To send them again from there: " + p.Undo)
			saving = true
		}
		if !r.quiet {
			meter.show(p.Done, p.Total)
		}
	}
	result, err := plan.Run(r.cmd.Context(), r.options)
	meter.clear()
	if result.Gone > 0 {
		meter.note(fmt.Sprintf("Another receiver, such as a second resubmit or delete, removed %d of the %d meanwhile.", result.Gone, result.Total))
	}
	if err == nil {
		_, err = fmt.Fprintf(r.cmd.OutOrStdout(), "%s %s%s\n", done, deadLetters(result.Done), where)
	}
	return err
}
