package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// maxHints keeps the end of a listing short when each message has a hint of its own.
const maxHints = 20

func newPeekCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "peek",
		Short: "Show the waiting messages and retries, and change nothing",
		Example: `  sbfunc peek --limit 20
  sbfunc peek --since 1h --match saffron
  sbfunc peek --entity replies-default --json`,
	}
	runListing(cmd, false)
	return cmd
}

// runListing gives cmd the flags of a listing, and has it print messages as it reads them.
func runListing(cmd *cobra.Command, deadLetters bool) {
	cmd.Args = cobra.NoArgs
	asJSON := cmd.Flags().Bool("json", false, "write each whole message as a line of JSON, as a process would see it")
	limit := cmd.Flags().UintP("limit", "n", 0, "stop after this `number` of messages (default all)")
	from := cmd.Flags().String("from", "0", "start at this sequence `number`")
	choice := addChoiceFlags(cmd, deadLetters)

	runOnTarget(cmd, func(target *messages.Target, _ []string) (err error) {
		query := messages.Query{DeadLetters: deadLetters || target.Entity().DeadLetters, Notify: notifier(cmd)}
		if query.Filter, err = choice(); err != nil {
			return err
		}
		if query.From, err = messages.ParsePosition(*from); err != nil {
			return fmt.Errorf("--from: %w", err)
		}
		var out messagePrinter
		switch {
		case *asJSON:
			out = jsonLines{bufio.NewWriter(cmd.OutOrStdout())}
		case query.DeadLetters:
			out = newDeadLetterTable(cmd.OutOrStdout())
		default:
			out = newMessageTable(cmd.OutOrStdout(), stateColumn, dueColumn, sessionColumn, bodyColumn)
		}
		notes, err := printListing(cmd, target, query, *limit, out)
		if err := cmp.Or(out.Flush(), err); err != nil {
			return err
		}
		for _, note := range notes {
			query.Notify(note)
		}
		return nil
	})
}

// printListing returns what there is to say after the last message.
func printListing(cmd *cobra.Command, target *messages.Target, query messages.Query, limit uint, out messagePrinter) ([]string, error) {
	var hints []string
	shown, more := 0, ""
	for m, err := range target.Scan(cmd.Context(), query) {
		if err != nil {
			return nil, err
		}
		if uint(shown) == limit && limit > 0 {
			more = fmt.Sprint("; for more, add --from ", m.Position)
			if m.SessionID != "" && query.Session == "" && !query.DeadLetters { // they come session by session
				more = "; for more, raise --limit"
			}
			break
		}
		if err := out.print(m); err != nil {
			return nil, err
		}
		shown++
		for _, hint := range m.Hints() {
			if len(hints) < maxHints && !slices.Contains(hints, hint) {
				hints = append(hints, hint)
			}
		}
	}
	summary := fmt.Sprintf("Listed %s of %s%s", messages.Plural(shown, "message"), target.Describe(query.DeadLetters), more)
	return append([]string{summary}, hints...), nil
}
