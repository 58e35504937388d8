package packaging

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// parameters are those of infra/main.parameters.json.
type parameters struct {
	LockDuration                         struct{ Value string }
	MaxDeliveryCount                     struct{ Value int }
	Queues, Subscriptions, ReplyEntities struct{ Value []entity }
	AppSettings                          struct{ Value map[string]string }
}

type entity struct {
	Topic, Name, TimeToLive string
	Sessions                bool
}

func (e entity) path() string {
	if e.Topic == "" {
		return e.Name
	}
	return app.Entity{Name: e.Topic, Subscription: e.Name}.String()
}

// loadSample returns the shipped app with the sample's settings.
func loadSample(t *testing.T) *app.App {
	t.Helper()
	dir := t.TempDir() // away from any local.settings.json
	stack.WriteFile(t, dir, "local.settings.json", read(t, stack.Root(t), "local.settings.sample.json"))
	environ, err := app.LocalEnviron(dir, nil)
	must(t, err)
	sample, err := app.Load(stack.Root(t), app.NewEnv(environ))
	must(t, err)
	return sample
}

func TestShippedFilesAgree(t *testing.T) {
	t.Parallel()
	root, sample := stack.Root(t), loadSample(t)
	var file struct{ Parameters parameters }
	must(t, json.Unmarshal([]byte(read(t, root, "infra", "main.parameters.json")), &file))
	azure, template := file.Parameters, read(t, root, "infra", "main.bicep")
	emulator, err := localbus.LoadConfig(filepath.Join(root, "emulator.json"))
	must(t, err)
	triggers := slices.Concat(azure.Queues.Value, azure.Subscriptions.Value)
	var environ []string
	for _, match := range regexp.MustCompile(`(\w+__fullyQualifiedNamespace):`).FindAllStringSubmatch(template, -1) {
		environ = append(environ, match[1]+"=example.invalid")
	}
	for name, value := range azure.AppSettings.Value {
		environ = append(environ, name+"="+value)
	}
	deployed := app.NewEnv(environ)

	t.Run("check finds nothing", func(t *testing.T) {
		if got := run(t, stack.Command(t, "check", "--dir", copyCheckout(t))); !strings.HasSuffix(got, "no errors, 0 warnings.") {
			t.Error(got)
		}
	})

	t.Run("triggers", func(t *testing.T) {
		onAzure, err := app.Load(root, deployed)
		if err != nil {
			t.Fatalf("with the template's settings: %v", err)
		}
		for i, f := range onAzure.Functions {
			equal(t, f.Name+"'s entity on Azure and locally", f.Entity, sample.Functions[i].Entity)
			if !f.Disabled && !f.Entity.DeadLetters && !slices.ContainsFunc(triggers, func(e entity) bool { return e.path() == f.Entity.String() && e.Sessions == f.Sessions }) {
				t.Errorf("the template's parameters lack %s, with sessions %t", f.Entity, f.Sessions)
			}
		}
	})

	t.Run("settings", func(t *testing.T) {
		for _, name := range slices.Concat(sample.Env.Names("SBFUNC_"), deployed.Names("SBFUNC_")) {
			equal(t, name+" on Azure and in the sample", deployed.Get(name), sample.Env.Get(name))
		}
		for _, name := range []string{"ReplyQueue", "SBFUNC_DEFAULT_REPLY_QUEUE"} {
			if queue := sample.Env.Get(name); queue != "" && !slices.ContainsFunc(azure.ReplyEntities.Value, func(e entity) bool { return e.Name == queue }) {
				t.Errorf("replyEntities lacks %q, which %s names", queue, name)
			}
		}

		// The template derives settings of its own. The handler must know each name.
		var derived []string
		for _, name := range regexp.MustCompile(`SBFUNC_\w+`).FindAllString(template, -1) {
			derived = append(derived, name+"=")
		}
		for _, warning := range settings.Load(&app.App{Env: app.NewEnv(derived)}, nil).Warnings {
			t.Error("main.bicep:", warning)
		}
	})

	t.Run("entities", func(t *testing.T) {
		for _, e := range triggers {
			local, _ := emulator.Find(e.path())
			equal(t, e.path()+"'s lock", local.LockDuration, parse(t, azure.LockDuration.Value))
			equal(t, e.path()+"'s deliveries", local.MaxDeliveryCount, min(azure.MaxDeliveryCount.Value, 10)) // the most that the emulator allows
			equal(t, e.path()+"'s sessions", local.RequiresSession, e.Sessions)
			equal(t, e.path()+"'s dead-lettering on expiry", local.DeadLetteringOnMessageExpiration, true)
		}
		for _, e := range azure.ReplyEntities.Value {
			local, _ := emulator.Find(e.path())
			equal(t, e.Name+"'s sessions", local.RequiresSession, e.Sessions)
			equal(t, e.Name+"'s duplicate detection", local.RequiresDuplicateDetection, true)
			// Microsoft's emulator keeps a message for an hour at most.
			equal(t, e.Name+"'s time to live", local.DefaultMessageTimeToLive, min(parse(t, cmp.Or(e.TimeToLive, "PT1H")), time.Hour))
		}
	})

	t.Run("azure.yaml", func(t *testing.T) {
		var project struct {
			Services map[string]struct {
				Host, Language, Project, Dist string
				Hooks                         map[string]map[string]struct{ Run string }
			}
		}
		must(t, yaml.Unmarshal([]byte(read(t, root, "azure.yaml")), &project))
		_, tagged, _ := strings.Cut(read(t, root, "infra", "modules", "app.bicep"), "'azd-service-name': '")
		name, _, _ := strings.Cut(tagged, "'")
		service := project.Services[name]
		equal(t, "the service that app.bicep names", [...]string{service.Host, service.Language, service.Project, service.Dist}, [...]string{"function", "custom", ".", "dist/handler.zip"})
		hook := service.Hooks["prepackage"]
		equal(t, "the hooks", hook["windows"].Run, hook["posix"].Run)
		equal(t, "the hook packs", strings.HasPrefix(hook["posix"].Run, "go run ./cmd/sbfunc pack"), true)
	})
}

func equal[T comparable](t *testing.T, what string, a, b T) {
	t.Helper()
	if a != b {
		t.Errorf("%s: %v differs from %v", what, a, b)
	}
}

func parse(t *testing.T, text string) time.Duration {
	t.Helper()
	d, err := duration.Parse(text)
	must(t, err)
	return d
}
