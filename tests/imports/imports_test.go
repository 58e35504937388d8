// Package imports holds each package to what it may link.
package imports

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// Each rule names what a package may link, so that a package which is renamed or
// new fails the test until someone has given it a place.
func TestWhatEachPackageMayLink(t *testing.T) {
	t.Parallel()
	const (
		model    = `trigger|internal/(message|format/\w+)`
		config   = model + `|internal/(app|settings|envelopes)`
		core     = config + `|internal/pipeline`
		deployed = config + `|handler(/envelope)?|reply|internal/(program|pipeline|customhandler|standalone|servicebus(/legible)?|external|isolate|proctree|scrape)`
	)
	for pkg, rule := range map[string]struct{ ours, neverOthers string }{
		"./handler":           {deployed, `cobra|otel/(sdk/trace|exporters)`},
		"./handler/once":      {deployed + `|handler/once`, `sqlite|pgx|mysql|mssql`},
		"./trigger":           {`trigger|internal/format/\w+`, `^net/http|Azure`},
		"./internal/message":  {model, `Azure`},
		"./internal/settings": {config, `Azure`},
		"./internal/app":      {config, `Azure`},
		"./internal/pipeline": {core, `Azure`},
		// One mistake must not hide in both the host's encoder and the handler's decoder. The
		// encoder may use what reads AMQP and the app's files, since that knows nothing of payloads.
		"./internal/tool/localhost/payload": {`internal/(tool/localhost/payload|servicebus/legible|app|format/(amqp|decimal|duration|jsonc|route))`, `go-faster/jx`},
	} {
		allowed, forbidden := regexp.MustCompile(`^(`+rule.ours+`)$`), regexp.MustCompile(rule.neverOthers)
		stack.DependOn(t, pkg)
		linked, err := exec.Command("go", "-C", stack.Root(t), "list", "-deps", pkg).Output()
		if err != nil {
			t.Fatalf("go list %s: %v", pkg, err)
		}
		ours := 0
		for path := range strings.FieldsSeq(string(linked)) {
			name, isOurs := strings.CutPrefix(path, "github.com/sbfunc/sbfunc/")
			if isOurs {
				ours++
			}
			if isOurs && !allowed.MatchString(name) || forbidden.MatchString(path) {
				t.Errorf("%s links %s", pkg, path)
			}
		}
		if ours == 0 {
			t.Errorf("%s lists none of this module's packages, so its rule checks nothing", pkg)
		}
	}
}
