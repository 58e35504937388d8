package scaffold

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/schedule"
)

// Function describes a function to add. Its fields are the flags of "sbfunc add".
type Function struct {
	Name string

	// Exactly one of Queue, Topic, Timer and HTTP is set.
	Queue                       string
	Topic, Subscription, Filter string
	Timer                       string
	HTTP                        string

	Sessions, Batch, RetryQueue, Reply bool
}

func (f Function) onBus() bool { return f.Queue != "" || f.Topic != "" }

func (f Function) entity() app.Entity {
	return app.Entity{Name: f.Queue + f.Topic, Subscription: f.Subscription}
}

// Setting returns the name of one of the function's own settings.
func (f Function) Setting(name string) string { return "SBFUNC_" + settingName(f.Name) + "_" + name }

// retryName is the name of both the retry queue and the function that listens on it.
func (f Function) retryName() string { return f.Name + "-retry" }

// retryLadder returns the waits between attempts, and the attempts that use each wait once.
func (f Function) retryLadder() (delays []string, attempts int) {
	delays = []string{"10s", "1m", "5m", "30m", "2h"}
	if f.Sessions {
		delays = delays[:3] // a session's retries are held, so each must fit in functionTimeout
	}
	// No wait follows the first failure or the last.
	return delays, len(delays) + 2
}

func (f Function) validate() error {
	triggers := slices.DeleteFunc([]string{f.Queue, f.Topic, f.Timer, f.HTTP}, func(flag string) bool { return flag == "" })
	switch {
	case (f.Topic == "") != (f.Subscription == ""):
		return errors.New("--topic and --subscription go together: give both")
	case len(triggers) != 1:
		return errors.New("a function has one trigger: give one of --queue, --topic, --timer and --http")
	case f.Filter != "" && f.Topic == "":
		return errors.New("only a subscription has a filter: give --topic and --subscription, or leave out --filter")
	case !f.onBus() && (f.Sessions || f.Batch || f.RetryQueue || f.Reply):
		return errors.New("--sessions, --batch, --retry-queue and --reply are for a function with --queue or --topic")
	case f.Batch && f.Sessions:
		return errors.New("--batch rules out --sessions, since a batch's retries would break a session's order: leave one out")
	}
	return errors.Join(
		checkFunctionName(f.Name),
		checkFlag("queue", f.Queue, checkEntityName),
		checkFlag("topic", f.Topic, checkEntityName),
		checkFlag("subscription", f.Subscription, checkSubscriptionName),
		checkFlag("filter", f.Filter, checkFilter),
		checkSchedule(f.Timer),
	)
}

func checkFlag(flag, value string, check func(string) error) error {
	if value == "" {
		return nil
	}
	if err := check(value); err != nil {
		return fmt.Errorf("--%s %.300q: %w", flag, value, err)
	}
	return nil
}

// The host allows 128 characters. The rest is room for the name of the retry function.
var functionName = regexp.MustCompile(`^[A-Za-z][\w-]{0,99}$`)

// reservedNames mean something else to the host, to Go, or in an app's folder.
var reservedNames = []string{"host", "internal", "testdata", "vendor", "bin", "cmd", "dist", "infra", "node_modules"}

func checkFunctionName(name string) error {
	switch {
	case !functionName.MatchString(name):
		return fmt.Errorf("%.300q cannot name a function: start with a letter, and use up to 100 letters, digits, - and _", name)
	case slices.Contains(reservedNames, strings.ToLower(name)), module.CheckImportPath(name) != nil:
		return fmt.Errorf("%q cannot name a function, because a folder of that name means something else: choose another", name)
	}
	return nil
}

var (
	// MassTransit ends the name of a generic type's topic with dashes.
	entityEnds       = regexp.MustCompile(`^[A-Za-z0-9](.*[A-Za-z0-9-])?$`)
	subscriptionName = regexp.MustCompile(`^[A-Za-z0-9]([\w.-]{0,48}[A-Za-z0-9])?$`)
)

func checkEntityName(name string) error {
	if !message.IsEntityName(name) || !entityEnds.MatchString(name) || strings.Contains(name, "~") {
		return errors.New("a name starts and ends with a letter or digit, has only those and . - _ / between, and has up to 260 characters")
	}
	return nil
}

func checkSubscriptionName(name string) error {
	if !subscriptionName.MatchString(name) {
		return errors.New("a name starts and ends with a letter or digit, has only those and . - _ between, and has up to 50 characters")
	}
	return nil
}

func checkFilter(filter string) error {
	if strings.Contains(filter, "${") {
		return errors.New("azd would take ${ for the start of a variable: split the text, as in '$' + '{'")
	}
	return localbus.CheckFilter(filter)
}

func checkSchedule(text string) error {
	if text == "" {
		return nil
	}
	_, err := schedule.Parse(text)
	return err
}
