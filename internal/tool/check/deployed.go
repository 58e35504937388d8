package check

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/infra"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

var (
	// localOnly matches the settings that are for this machine or for a run with no host, or that Azure gives every app.
	localOnly = regexp.MustCompile(`(?i)^(FUNCTIONS_|AZURE_|APPLICATIONINSIGHTS_|AzureWebJobs(Storage|SecretStorageType)|(ReplyQueue|TZ|WEBSITE_TIME_ZONE)$)` +
		`|^SBFUNC_(STANDALONE|HEALTH_ADDRESS|DRAIN)$|^AzureWebJobs[._].*[._]Disabled$|defaultExecutablePath$`)
	// logging matches the settings that change only what is logged, which each place may choose for itself.
	logging = regexp.MustCompile(`(?i)^SBFUNC_(.*_)?LOG_(LEVEL|FORMAT)$`)
	// mayDiffer matches the settings whose values are expected to differ on Azure.
	mayDiffer = regexp.MustCompile(`(?i)_(URL|URL_HEADERS)$`)
)

// checkDeployed reads the app with the settings that the template gives it, and names each
// difference. It takes the local settings from the file alone, since the environment is this run's.
func (r *Report) checkDeployed(dir string, main layout.Main, t template) {
	pairs, _ := app.LocalEnviron(dir, nil) // the app has been loaded with them
	local, _ := app.Load(dir, app.NewEnv(pairs))
	deployed, err := app.Load(dir, r.compareSettings(dir, pairs, t))
	judged := settings.Load(deployed, hasAnyProcess)
	for _, fault := range lines(errors.Join(append(judged.Errors, err)...)) {
		if !r.seen[fault] {
			r.warn("%s: with its appSettings, the app does not start on Azure: %s", t.file, fault)
		}
	}
	for _, warning := range judged.Warnings {
		if !r.seen[warning] {
			r.warn("%s: %s", t.file, warning)
		}
	}

	r.compareFunctions(settings.Load(local, hasAnyProcess).Functions, judged.Functions, t)
	r.checkListeners(deployed, t)
	r.checkTimeZone(local, deployed)
	for _, f := range judged.Functions {
		if isTemplates(f.Connection) {
			r.checkDeliveryCounts(f, t.entities, judged.Standalone)
		}
	}
	r.checkDestinations(judged.Functions, readProgram(deployed, main).sendsOver(judged, isTemplates), t)
}

// compareSettings returns the settings on Azure. The local value stands in for one that cannot be
// known, and for one that is missing, so that the same cause is not reported twice.
// No finding shows a value, since it may be a secret.
func (r *Report) compareSettings(dir string, localPairs []string, t template) app.Env {
	local, given := app.NewEnv(localPairs), app.NewEnv(pairsOf(t.appSettings))
	named := app.NewEnv(keysInBicep(readBicep(dir, "main.bicep"))) // those that it may set by itself
	deployed := []string{infra.Connection + "__fullyQualifiedNamespace=template.invalid"}
	for _, pair := range localPairs {
		name, value, _ := strings.Cut(pair, "=")
		_, isGiven := given.Lookup(name)
		switch {
		case isGiven && isPlaceholder(given.Get(name)):
			deployed = append(deployed, pair)
		case isGiven || localOnly.MatchString(name) || strings.EqualFold(connectionOf(name), infra.Connection):
		case strings.TrimSpace(value) == "" || logging.MatchString(name):
		case setsConnection(given, name):
		default:
			deployed = append(deployed, pair)
			if _, inBicep := named.Lookup(name); !inBicep && !setsConnection(named, name) {
				r.warn("%s is set only locally: add it to appSettings in %s, as a Key Vault reference if it is a secret", name, t.file)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.appSettings)) {
		value := t.appSettings[name]
		if !isPlaceholder(value) {
			deployed = append(deployed, name+"="+value)
		}
		switch {
		case !strings.HasPrefix(strings.ToUpper(name), "SBFUNC_") || sameValue(value, local.Get(name)):
		case logging.MatchString(name) || localOnly.MatchString(name): // judging the settings names one that has no effect
		case local.Get(name) == "":
			r.warn("%s is set only in %s, so the app behaves otherwise on Azure: add it to the local settings", name, t.file)
		case !isPlaceholder(value) && !mayDiffer.MatchString(name):
			r.warn("%s has one value locally and another in %s: make them equal", name, t.file)
		}
	}
	return app.NewEnv(deployed)
}

// compareFunctions finds the differences that no one setting shows.
func (r *Report) compareFunctions(local, deployed []settings.Function, t template) {
	for _, there := range deployed {
		i := slices.IndexFunc(local, func(f settings.Function) bool { return f.Name == there.Name })
		if i < 0 {
			continue
		}
		here := local[i]
		if a, b := here.Entity.String(), there.Entity.String(); a != "" && b != "" && !strings.EqualFold(a, b) {
			r.warn("%s listens on %q locally, but on %q with the appSettings of %s: make them equal", here.Name, a, b, t.file)
		}
	}
}

// connectionOf returns the connection that a setting would belong to, such as Bus for Bus__clientId.
func connectionOf(setting string) string {
	setting = strings.TrimPrefix(strings.TrimPrefix(setting, "ConnectionStrings__"), "AzureWebJobs")
	name, _, _ := strings.Cut(setting, "__")
	return name
}

// setsConnection reports whether env has, in either form, the connection that a setting belongs to.
func setsConnection(env app.Env, setting string) bool {
	_, asString := env.Lookup(connectionOf(setting))
	_, asIdentity := env.Lookup(connectionOf(setting) + "__fullyQualifiedNamespace")
	return asString || asIdentity
}

func pairsOf(values map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return pairs
}

// sameValue reports whether two settings, which may be lists, differ only in how they are spelled.
func sameValue(a, b string) bool {
	return slices.EqualFunc(strings.Split(a, ","), strings.Split(b, ","), func(a, b string) bool {
		a, b = strings.TrimSpace(a), strings.TrimSpace(b)
		return strings.EqualFold(a, b) || parsesEqual(a, b, duration.Parse) || parsesEqual(a, b, app.ParseBool)
	})
}

func parsesEqual[T comparable](a, b string, parse func(string) (T, error)) bool {
	x, errA := parse(a)
	y, errB := parse(b)
	return errA == nil && errB == nil && x == y
}
