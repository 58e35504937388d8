package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// addChoiceFlags gives cmd the flags that choose messages. The function reads them.
func addChoiceFlags(cmd *cobra.Command, deadLetters bool) func() (messages.Filter, error) {
	var f messages.Filter
	flags := cmd.Flags()
	flags.StringArrayVar(&f.IDs, "id", nil, "only messages with this `MessageId`, or whose first request had it; may be repeated")
	if deadLetters {
		flags.StringArrayVar(&f.Reasons, "reason", nil, "only dead letters with this `reason`; may be repeated")
	}
	spans := flags.StringSlice("seq", nil, "only these sequence `numbers`, such as 7,10-20, or r7 in the retry queue")
	flags.StringVar(&f.Session, "session", "", "only messages with this `SessionId`")
	since := flags.String("since", "", "only messages sent at or after this `time`, such as 2030-01-02T15:04:05Z, or 2h for two hours ago")
	until := flags.String("until", "", "only messages sent before this `time`")
	flags.StringVar(&f.Match, "match", "", "only messages with this `text`, in any letter case, in the body, properties or description")

	return func() (_ messages.Filter, err error) {
		// An unset shell variable must not widen a deletion.
		if err := refuseEmpty(cmd, "seq", "session", "since", "until", "match"); err != nil {
			return f, err
		}
		for _, text := range *spans {
			span, err := messages.ParseSpan(text)
			if err != nil {
				return f, fmt.Errorf("--seq: %w", err)
			}
			f.Spans = append(f.Spans, span)
		}
		now := time.Now()
		if f.Since, err = parseMoment(*since, now); err != nil {
			return f, fmt.Errorf("--since: %w", err)
		}
		if f.Until, err = parseMoment(*until, now); err != nil {
			return f, fmt.Errorf("--until: %w", err)
		}
		if !f.Until.IsZero() && !f.Since.Before(f.Until) {
			return f, errors.New("--since is not before --until, so nothing could be chosen: swap them")
		}
		return f, nil
	}
}

// refuseEmpty returns an error if one of the flags was given with no value.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		if text := flag.Value.String(); flag.Changed && (text == "" || text == "[]" && flag.Value.Type() == "stringSlice") {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}

// parseMoment reads a time, or a duration before now.
func parseMoment(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if at, err := messages.ParseTime(text); err == nil {
		return at, nil
	}
	written := strings.ToUpper(strings.TrimSpace(text))
	if days, ok := strings.CutSuffix(written, "D"); ok && !strings.HasPrefix(days, "P") { // as the AGE column has it
		text = "P" + written
	}
	if ago, err := duration.Parse(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	return time.Time{}, fmt.Errorf("%q is neither a time such as 2030-01-02T15:04:05Z or 2030-01-02, nor an age such as 90m or 2d", text)
}
