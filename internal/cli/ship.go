package cli

import "github.com/spf13/cobra"

func shipCommands() []*cobra.Command {
	return []*cobra.Command{newCheckCommand(), newPackCommand()}
}
