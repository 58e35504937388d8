package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/check"
	"github.com/sbfunc/sbfunc/internal/tool/pack"
)

// maxListed keeps a packed node_modules from filling the terminal.
const maxListed = 20

func newPackCommand() *cobra.Command {
	var options pack.Options
	cmd := &cobra.Command{
		Use:   "pack",
		Short: "Check the app, and write its deployment zip",
		Long: `Pack writes a zip for Azure, the same from any OS. It holds the handler for linux/amd64,
host.json, each function's folder, and the paths that SBFUNC_COMMAND names.
It leaves out local settings, Go source, and whatever .funcignore lists.`,
		Example: `  sbfunc pack
  sbfunc pack --include node_modules --out orders.zip`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := check.App(options.Dir)
			if err := printFindings(cmd.ErrOrStderr(), report, options.Strict); err != nil {
				return err
			}
			for _, f := range report.Functions {
				options.Commands = append(options.Commands, f.Command)
			}
			options.Out = cmp.Or(options.Out, filepath.Join(options.Dir, "dist", "handler.zip"))
			options.Progress = cmd.ErrOrStderr()
			names, err := pack.Write(cmd.Context(), options)
			if err != nil {
				return err
			}

			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "Wrote %s:\n", options.Out)
			for _, name := range names[:min(len(names), maxListed)] {
				fmt.Fprintln(out, " ", name)
			}
			if len(names) > maxListed {
				fmt.Fprintf(out, "  and %d more\n", len(names)-maxListed)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "dir", ".", "the `folder` of the function app")
	flags.StringVar(&options.Out, "out", "", "the `file` to write (default dist/handler.zip in the app)")
	flags.StringArrayVar(&options.Include, "include", nil, "another `path` in the app to pack; may be repeated")
	flags.StringVar(&options.Handler, "handler", "", "a linux/amd64 `program` to pack instead of building the handler, such as one that needs cgo")
	flags.BoolVar(&options.Strict, "strict", false, "fail on a warning too, and write no zip")
	return cmd
}
