package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/compose"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
	"github.com/sbfunc/sbfunc/trigger"
)

func newSendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send [BODY]",
		Short: "Send a message, or many from JSON Lines",
		Long: `Send a message to the app's queue or topic. The body is the argument, --file, or
standard input.

With --jsonl, each line is a message in the form that peek --json writes. Every
line is checked before any is sent, and the other flags apply to them all.

  {"body": {"sku": "tea"}, "properties": {"BrokerProperties.MessageId": "1041", "region": "eu"}}`,
		Example: `  sbfunc send '{"orderId": "1041", "sku": "tea", "quantity": 2}'
  sbfunc send --file order.json --message-id 1041 -p region=eu -p priority:int=2
  sbfunc send --jsonl orders.jsonl`,
	}
	d := newDraft(cmd)
	d.addBuiltIn("reply-to", trigger.ReplyTo, "the `queue` or topic for the reply")
	d.addBuiltIn("reply-to-session-id", trigger.ReplyToSessionID, "the session for the reply")
	d.addBuiltIn("to", trigger.To, "the To property, which Service Bus ignores; --entity chooses where to send")
	jsonl := cmd.Flags().String("jsonl", "", "send each line of the file at this `path`, or of standard input for -")

	runOnTarget(cmd, func(target *messages.Target, args []string) error {
		sent := func(what string, err error) error {
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Sent %s to %s\n", what, target.Entity().Name)
			}
			return err
		}
		warnOfDuplicates := func() {
			if warning := target.DuplicateWarning(cmd.Context()); warning != "" {
				notifier(cmd)("Warning: " + warning)
			}
		}
		if *jsonl == "" {
			m, err := d.message(args)
			if err != nil {
				return err
			}
			if err = target.Send(cmd.Context(), m); err == nil && *d.builtIn[trigger.MessageID] != "" {
				warnOfDuplicates()
			}
			return sent(terminal.Line(*m.MessageID), err)
		}
		if len(args) > 0 || d.file != "" || *d.builtIn[trigger.MessageID] != "" {
			return errors.New("each line of --jsonl has its own body and id: leave out the argument, --file and --message-id")
		}
		lines, err := d.lines(*jsonl)
		if err != nil {
			return fmt.Errorf("nothing was sent: %w", err)
		}
		meter := newMeter(cmd, "Sent")
		err = target.SendLines(cmd.Context(), lines, func(done int) { meter.show(done, len(lines)) }, meter.note)
		meter.clear()
		if err == nil && slices.ContainsFunc(lines, func(line compose.Line) bool { return line.HasID }) {
			warnOfDuplicates()
		}
		return sent(messages.Plural(len(lines), "message"), err)
	})
	return cmd
}

func (d *draft) lines(path string) ([]compose.Line, error) {
	properties, err := d.properties()
	if err != nil {
		return nil, err
	}
	r, err := openInput(d.cmd, path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return compose.Lines(r, properties)
}
