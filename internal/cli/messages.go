package cli

import "github.com/spf13/cobra"

func messageCommands() []*cobra.Command { return nil }
