package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"
	"golang.org/x/net/http/httpguts"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/trigger"
)

func parsePositiveDuration(text string) (time.Duration, error) {
	d, err := duration.Parse(text)
	if err == nil && d <= 0 {
		err = fmt.Errorf("%q must be longer than zero, such as 30s", text)
	}
	return d, err
}

func parseWait(text string) (time.Duration, error) {
	d, err := duration.Parse(text)
	if err == nil && d < 0 {
		err = fmt.Errorf("%q is negative: write it like 30s", text)
	}
	return d, err
}

func parseLockDuration(text string) (time.Duration, error) {
	d, err := parsePositiveDuration(text)
	if err == nil && d > MaxLockDuration {
		err = fmt.Errorf("%q is longer than any lock, which is 5m at most: for longer holds, set SBFUNC_RETRY_DELAY", text)
	}
	return d, err
}

func parseDelays(text string) ([]time.Duration, error) {
	var delays []time.Duration
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		d, err := duration.Parse(item)
		if err != nil {
			return nil, err
		}
		if d < 0 {
			return nil, fmt.Errorf("%q is negative: write the holds like 30s,2m,5m", item)
		}
		delays = append(delays, d)
	}
	return delays, nil
}

func parseLevel(text string) (slog.Level, error) {
	switch strings.ToLower(text) {
	case "debug", "trace":
		return slog.LevelDebug, nil
	case "info", "information":
		return slog.LevelInfo, nil
	case "warn", "warning":
		return slog.LevelWarn, nil
	case "error":
		return slog.LevelError, nil
	}
	return 0, fmt.Errorf("%q is not debug, info, warn or error", text)
}

func parseLogFormat(text string) (LogFormat, error) {
	format := LogFormat(strings.ToLower(text))
	if format != LogText && format != LogJSON {
		return "", fmt.Errorf("%q is neither text nor json", text)
	}
	return format, nil
}

// identifyingBuiltIns are the built-in properties in which a sender can name one piece of work.
// The rest change when it sends again, or are shared by unrelated messages.
var identifyingBuiltIns = []string{trigger.MessageID, trigger.CorrelationID, trigger.SessionID, trigger.Label, trigger.PartitionKey}

// parseIdentifyingProperty returns a key of [trigger.Data.Properties]. A custom property's name keeps its letter case.
func parseIdentifyingProperty(text string) (string, error) {
	for _, key := range identifyingBuiltIns {
		if strings.EqualFold(text, key) {
			return key, nil
		}
	}
	switch lower := strings.ToLower(text); {
	case strings.EqualFold(text, envelopes.IDKey):
		return envelopes.IDKey, nil
	case strings.HasPrefix(lower, "brokerproperties."):
		return "", fmt.Errorf("%q cannot identify a sender's repeat: name a custom property, or one of %s", text, strings.Join(identifyingBuiltIns, ", "))
	case strings.HasPrefix(lower, "sbfunc-"):
		return "", fmt.Errorf("%q is one of sbfunc's own properties: name one that the sender sets", text)
	case strings.Contains(text, ","):
		return "", fmt.Errorf("%q is a list: name one property, such as %s", text, trigger.MessageID)
	}
	return text, nil
}

// The errors below quote nothing, since these values may hold keys.

func parseCommand(text string) ([]string, error) {
	parser := shellwords.Parser{}
	// A backslash is a path separator on Windows, so it escapes nothing.
	argv, err := parser.Parse(strings.ReplaceAll(text, `\`, "\x00"))
	if err != nil || len(argv) == 0 {
		return nil, errors.New("is not a command line: close each quote, and put quotes around any parentheses")
	}
	if parser.Position >= 0 {
		return nil, errors.New("has one of | & ; < >, but no shell runs it: put that in a script, or in quotes")
	}
	for i := range argv {
		argv[i] = strings.ReplaceAll(argv[i], "\x00", `\`)
	}
	return argv, nil
}

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("is not a URL: write it like https://example.com/orders")
	}
	return u, nil
}

func parseHeaders(text string) (http.Header, error) {
	malformed := errors.New(`write "Name: value" pairs separated by semicolons, or a JSON object of strings`)
	pairs := map[string]string{}
	if strings.HasPrefix(text, "{") {
		if json.Unmarshal([]byte(text), &pairs) != nil {
			return nil, malformed
		}
	} else {
		for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || r == '\n' }) {
			if name, value, ok := strings.Cut(pair, ":"); ok {
				pairs[strings.TrimSpace(name)] = strings.TrimSpace(value)
			} else if strings.TrimSpace(pair) != "" {
				return nil, malformed
			}
		}
	}
	header := http.Header{}
	for name, value := range pairs {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, malformed
		}
		header.Set(name, value)
	}
	return header, nil
}
