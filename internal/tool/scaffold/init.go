package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/module"

	"github.com/sbfunc/sbfunc/internal/tool/infra"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// Sample holds the files that a new app shares with this repository's own, so
// that a user gets what is tested here. The module's root package sets it.
var Sample fs.FS

// App describes a new app.
type App struct {
	Dir string
	// Module is the path of its Go module. The default is made from the name of Dir.
	Module string
	// Source is a checkout or a git URL of sbfunc. Without one, Go is asked for Version.
	Source  string
	Version string
}

// Init writes a new app, with a line to progress for each slow step. After an
// error, the folder is as it was.
func Init(ctx context.Context, a App, progress io.Writer) (Report, error) {
	dir, err := filepath.Abs(a.Dir)
	if err != nil {
		return Report{}, err
	}
	name := cmp.Or(strings.Trim(notInAppName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-"), "app")
	modulePath := cmp.Or(a.Module, defaultModule(name))
	if err := module.CheckImportPath(modulePath); err != nil || modulePath == library {
		return Report{}, fmt.Errorf("%q cannot be the path of the app's module: give --module one such as example.com/%s", modulePath, name)
	}
	from, err := newOrigin(a.Source, a.Version)
	if err != nil {
		return Report{}, err
	}

	c := &changes{dir: dir, main: layout.DefaultMain}
	if err := errors.Join(c.copySample(name), c.writeOwnFiles(name, modulePath, from)); err != nil {
		return Report{}, err
	}
	var taken []string
	for _, file := range append(c.files, change{name: "go.mod"}, change{name: "go.sum"}) {
		if c.onDisk(file.name) {
			taken = append(taken, file.name)
		}
	}
	if len(taken) > 0 {
		return Report{}, fmt.Errorf("%s already has %s, which init would overwrite: choose another folder, or add to an app with sbfunc add", a.Dir, listed(taken))
	}

	fmt.Fprintln(progress, "Getting sbfunc and the modules that it needs.")
	if err := c.writeModule(ctx, modulePath, from); err != nil {
		return Report{}, err
	}
	return c.apply(ctx.Err)
}

// notInAppName leaves what azd allows in a project's name.
var notInAppName = regexp.MustCompile(`[^a-z0-9]+`)

func listed(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// defaultModule gives the name a host, without which it could clash with a package
// of the standard library, such as log.
func defaultModule(name string) string { return "example.com/" + name }

func (c *changes) copySample(name string) error {
	// The new app has a name of its own, and has the tool as a dependency.
	adapt := strings.NewReplacer(
		"name: sbfunc\n", `name: "`+name+"\"\n",
		"go run ./cmd/sbfunc", "go tool sbfunc",
		" See docs/deployment.md.", "",
		"SBFUNC_FUNCTION_TRIGGER_", "SBFUNC_QUOTE_",
	)
	return fs.WalkDir(Sample, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(Sample, path)
		if !strings.HasSuffix(path, ".bicep") {
			content = []byte(adapt.Replace(string(content)))
		}
		c.create(path, content)
		return err
	})
}

func (c *changes) writeOwnFiles(name, modulePath string, from origin) error {
	first := Function{Name: "quote", Queue: "%RequestQueue%"}
	c.addBindings(first, infra.Connection, route{})
	s := newSource(first, modulePath)
	errs := []error{
		c.renderPackage(s, "process", "quote"),
		c.render(c.inMain("main.go"), "main.go", s),
		c.render("README.md", "README.md", map[string]string{"Name": name, "Setup": from.setup()}),
	}
	for _, dotFile := range []string{"gitignore", "gitattributes", "funcignore"} {
		errs = append(errs, c.render("."+dotFile, dotFile, nil))
	}
	if from.gitURL != "" {
		c.advise("On another machine, Go must be told where sbfunc is. README.md has the commands.")
	}
	return errors.Join(errs...)
}
