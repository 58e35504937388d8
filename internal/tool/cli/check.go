package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/check"
)

func newCheckCommand() *cobra.Command {
	var (
		dir, parameters string
		strict          bool
	)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find faults and traps in the app's files and settings",
		Long: `Check makes the handler's start-up checks without starting it, and warns of known traps.
It also names each difference between the functions, emulator.json and infra/main.parameters.json.
Settings come from the environment, then local.settings.json or its sample.
An error makes it exit with 1. A warning does so only with --strict.`,
		Example: `  sbfunc check
  sbfunc check --strict --parameters infra/prod.parameters.json
  SBFUNC_RETRY_DELAY=30s,2m,15m sbfunc check --dir app`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := check.Against(dir, parameters)
			if err := printFindings(cmd.OutOrStdout(), report, strict); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Checked %s: no errors, %s.\n", counted(report.Checked, "function"), counted(len(report.Warnings), "warning"))
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "dir", ".", "the `folder` of the function app")
	cmd.Flags().StringVar(&parameters, "parameters", "", "the `file` of another environment's parameters, to compare with instead")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on a warning too")
	return cmd
}

// printFindings returns an error if the report has any, or is strictly judged and has a warning.
func printFindings(w io.Writer, report check.Report, strict bool) error {
	for _, finding := range report.Errors {
		fmt.Fprintln(w, "error:", finding)
	}
	for _, finding := range report.Warnings {
		fmt.Fprintln(w, "warning:", finding)
	}
	if len(report.Errors) > 0 {
		return fmt.Errorf("the app has %s", counted(len(report.Errors), "error"))
	}
	if strict && len(report.Warnings) > 0 {
		return fmt.Errorf("the app has %s, and --strict allows none", counted(len(report.Warnings), "warning"))
	}
	return nil
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
