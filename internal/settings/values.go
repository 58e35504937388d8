package settings

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/kelseyhightower/envconfig"

	"github.com/sbfunc/sbfunc/internal/app"
)

const appPrefix = "SBFUNC"

// Values are the settings as typed. They are strings because envconfig stops at
// its first bad value and quotes it, and start-up must name every fault and print
// no secret. An envconfig:"NAME" tag would also read NAME without the prefix.
type Values struct {
	MaxConcurrent      string `split_words:"true"`
	ConsumeImmediately string `split_words:"true"`
	RetryOnError       string `split_words:"true"`
	MaxAttempts        string `split_words:"true"`
	RetryDelay         string `split_words:"true"`
	RetryQueue         string `split_words:"true"`
	ThrottleAfter      string `split_words:"true"`
	LockDuration       string `split_words:"true"`
	Timeout            string
	Reply              string
	ReplyErrors        string `split_words:"true"`
	DefaultReplyQueue  string `split_words:"true"`
	ReplyAllow         string `split_words:"true"`
	Command            string
	URL                string
	URLHeaders         string `split_words:"true"`
	SendConnection     string `split_words:"true"`
	Isolate            string
	IdentifyBy         string `split_words:"true"`
	Standalone         string
	Drain              string
	LogFormat          string `split_words:"true"`
	HealthAddress      string `split_words:"true"`
	LogLevel           string `split_words:"true"`
}

// names are the settings of Values, without a prefix.
var names = []string{
	"MAX_CONCURRENT", "CONSUME_IMMEDIATELY", "RETRY_ON_ERROR", "MAX_ATTEMPTS", "RETRY_DELAY", "RETRY_QUEUE", "THROTTLE_AFTER",
	"LOCK_DURATION", "TIMEOUT", "REPLY", "REPLY_ERRORS", "DEFAULT_REPLY_QUEUE", "REPLY_ALLOW", "COMMAND", "URL", "URL_HEADERS",
	"SEND_CONNECTION", "ISOLATE", "IDENTIFY_BY", "STANDALONE", "DRAIN", "HEALTH_ADDRESS", "LOG_LEVEL", "LOG_FORMAT",
}

// appOnly are the names that no function can have its own of.
var appOnly = []string{"STANDALONE", "DRAIN", "HEALTH_ADDRESS", "LOG_FORMAT"}

var notInSettingName = regexp.MustCompile(`[^A-Z0-9_]`)

// functionPrefix returns what starts the names of one function's own settings.
func functionPrefix(function string) string {
	return appPrefix + "_" + notInSettingName.ReplaceAllString(strings.ToUpper(function), "_")
}

// loadValues returns each function's values by its name, and the app's under "".
func loadValues(a *app.App) (map[string]Values, error) {
	shared, err := readValues(a.Env, appPrefix, Values{})
	all := map[string]Values{"": shared}
	for _, name := range processFunctions(a) {
		own, ownErr := readValues(a.Env, functionPrefix(name), shared)
		all[name], err = own, errors.Join(err, ownErr)
	}
	return all, err
}

// readValues returns inherited, with the settings of env that start with prefix in their place.
//
// envconfig reads only the process's environment, which may hold another app's settings.
// So it is lent these under a prefix that nothing else has.
func readValues(env app.Env, prefix string, inherited Values) (Values, error) {
	lent := "LENT" + rand.Text()
	for _, name := range names {
		if value, ok := env.Lookup(prefix + "_" + name); ok {
			if err := os.Setenv(lent+"_"+name, value); err != nil {
				return inherited, fmt.Errorf("%s_%s has a character that no environment can hold: %w", prefix, name, err)
			}
			defer os.Unsetenv(lent + "_" + name)
		}
	}
	err := envconfig.Process(lent, &inherited)
	return inherited, err
}

// processFunctions names the functions that run a process, and so have settings.
func processFunctions(a *app.App) (names []string) {
	for _, f := range a.Functions {
		names = append(names, f.Name)
	}
	for _, t := range a.Timers {
		names = append(names, t.Name)
	}
	return names
}
