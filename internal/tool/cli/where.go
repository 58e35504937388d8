package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

// addWhereFlags gives cmd the flags that choose an app, a function or an entity. The function reads them.
func addWhereFlags(cmd *cobra.Command) func() messages.Where {
	var where messages.Where
	flags := cmd.Flags()
	flags.StringVar(&where.Dir, "dir", ".", "the app's `folder`")
	flags.StringVar(&where.Function, "function", "", "use the entity and connection of the function of this `name`, if the app has several")
	flags.StringVar(&where.Connection, "connection", "", "a connection `string`, or a namespace's host name to use with your Azure sign-in")
	flags.StringVarP(&where.Entity, "entity", "e", "", "the `path` of another queue, topic, or topic/Subscriptions/name")
	flags.Uint16Var(&where.MaxOps, "max-ops", 0, fmt.Sprintf(
		"send, receive or peek at most this `number` of messages a second (default %d, and no limit on the local bus)", messages.DefaultMaxOps))
	return func() messages.Where {
		invocation, _ := cmd.Context().Value(invocationKey{}).(Invocation)
		where.Dial = invocation.Dial
		return where
	}
}

// runOnTarget has cmd call run with the one function or entity that its flags choose.
func runOnTarget(cmd *cobra.Command, run func(target *messages.Target, args []string) error) {
	where := addWhereFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		target, err := messages.Open(where())
		if err == nil {
			defer target.Close()
			if disabled := target.PassedOver(); len(disabled) > 0 {
				notifier(cmd)(fmt.Sprintf("Using %s, the only enabled function. For %s, add --function.", target.Function(), strings.Join(disabled, " or ")))
			}
			err = run(target, args)
		}
		return escaped(err)
	}
}

// runOnTargets has cmd call run with all the app's functions, unless its flags choose one.
func runOnTargets(cmd *cobra.Command, run func(targets []*messages.Target, args []string) error) {
	where := addWhereFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		targets, err := messages.OpenAll(where())
		if err != nil {
			return escaped(err)
		}
		for _, target := range targets {
			defer target.Close()
		}
		return escaped(run(targets, args))
	}
}

// escaped makes an error safe for a terminal, since it may quote a message.
func escaped(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(terminal.Line(err.Error()))
}

// notifier writes notes to standard error, which keeps them out of what was asked for.
func notifier(cmd *cobra.Command) messages.Notifier {
	return func(note string) { fmt.Fprintln(cmd.ErrOrStderr(), terminal.Line(note)) }
}
