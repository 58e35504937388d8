package settings

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"sync"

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

// environment guards the process's environment while loadValues borrows it.
var environment sync.Mutex

// loadValues returns each function's values by its name, and the app's under "".
func loadValues(a *app.App) (map[string]Values, error) {
	// envconfig reads only upper-case names in the process's environment, whereas
	// app settings ignore case and may come from a file. Lend it those it lacks.
	environment.Lock()
	defer environment.Unlock()
	var errs []error
	for _, name := range a.Env.Names(appPrefix + "_") {
		if _, set := os.LookupEnv(name); !set {
			errs = append(errs, os.Setenv(name, a.Env.Get(name)))
			defer os.Unsetenv(name)
		}
	}

	var shared Values
	errs = append(errs, envconfig.Process(appPrefix, &shared))
	all := map[string]Values{"": shared}
	for _, name := range processFunctions(a) {
		own := shared
		errs = append(errs, envconfig.Process(functionPrefix(name), &own))
		all[name] = own
	}
	return all, errors.Join(errs...)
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
