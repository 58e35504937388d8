package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// A removal runs a plan that takes dead letters out of their queue.
type removal struct {
	*planRunner
	all bool
}

func newRemoval(cmd *cobra.Command, allMeans string) *removal {
	r := &removal{planRunner: newPlanRunner(cmd)}
	cmd.Args = cobra.NoArgs
	flags := cmd.Flags()
	flags.BoolVar(&r.all, "all", false, allMeans)
	flags.StringVar(&r.options.SaveTo, "save", "", "add the dead letters to the `file` before removing them (default a new one in your cache folder)")
	flags.BoolVar(&r.options.NoSave, "no-save", false, "keep no file of the dead letters")
	cmd.MarkFlagsMutuallyExclusive("save", "no-save")
	return r
}

// filter takes no choice for a slip, unless the user gave --all.
func (r *removal) filter() (messages.Filter, error) {
	f, err := r.planRunner.filter()
	switch {
	case err != nil:
		return f, err
	case f.IsZero() != r.all:
		return f, errors.New("choose the dead letters either with --id, --reason, --seq, --session, --since, --until and --match, or with --all")
	case r.options.SaveTo == "-":
		return f, errors.New("--save needs a file: for standard output, use sbfunc dlq list --json")
	}
	return f, nil
}
