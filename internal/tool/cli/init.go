package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/scaffold"
)

func newInitCommand() *cobra.Command {
	var app scaffold.App
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a new function app",
		Long: `Init writes a new app: one function with its tests, the files for the local bus, an azd
template, a Dockerfile and a GitHub workflow. It changes all of the files or none.

In a folder that is, or is inside, a Go module, the app joins that module. Init then adds
to go.mod and the ignore files, and keeps the README. Anywhere else it makes a module.

The module pins sbfunc, so "go tool sbfunc" runs the same version for everyone. That is
the one that it has already, or this tool's if Go can download it. Otherwise, say where
sbfunc is with --sbfunc.`,
		Example: `  sbfunc init orders --sbfunc ./sbfunc
  sbfunc init . --main cmd/worker
  sbfunc init orders --module example.com/shop/orders --sbfunc https://git.example.com/sbfunc.git#main`,
		Args: oneArgument("the folder for the new app"),
		RunE: func(cmd *cobra.Command, args []string) error {
			app.Dir, app.Version = args[0], toolVersion()
			report, err := scaffold.Init(cmd.Context(), app, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			printChanges(out, report)
			if dir := filepath.Clean(app.Dir); dir != "." {
				fmt.Fprintf(out, "\nNext, in %s: go tool sbfunc dev\n", dir)
			} else {
				fmt.Fprintln(out, "\nNext: go tool sbfunc dev")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&app.Module, "module", "", "make a Go module with this `path`, even inside another (default example.com/ and the folder's name)")
	cmd.Flags().StringVar(&app.Main, "main", "", "the `folder` of the handler's main package, from DIR; a program that is there becomes the handler (default cmd/handler)")
	cmd.Flags().StringVar(&app.Source, "sbfunc", "", "the `path` of a checkout of sbfunc, or its git URL with an optional #branch, #tag or #commit")
	return cmd
}

func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("give one argument, %s, and put quotes around a value that has spaces: see %s --help", what, cmd.CommandPath())
		}
		return nil
	}
}

func printChanges(out io.Writer, report scaffold.Report) {
	fmt.Fprintf(out, "Created:\n  %s\n", strings.Join(report.Created, "\n  "))
	if len(report.Changed) > 0 {
		fmt.Fprintf(out, "Changed:\n  %s\n", strings.Join(report.Changed, "\n  "))
	}
	for _, advice := range report.Advice {
		fmt.Fprintf(out, "\n%s\n", advice)
	}
}
