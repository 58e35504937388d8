package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/infra"
)

// Sample holds the files that a new app shares with this repository's own, so
// that a user gets what is tested here. The module's root package sets it.
var Sample fs.FS

// App describes a new app.
type App struct {
	Dir string
	// Module is the path of a Go module to make for it. Without one, it joins the
	// module that Dir is in, or else gets a module that is named after Dir.
	Module string
	// Main is the folder of the handler's main package, from Dir. The package may exist already.
	Main string
	// Source is a checkout or a git URL of sbfunc. Without one, a module that has
	// sbfunc keeps it, and for any other Go is asked for Version.
	Source  string
	Version string
}

// firstFunction is the one that a new app comes with.
var firstFunction = Function{Name: "quote", Queue: "%RequestQueue%"}

// Init writes a new app, with a line to progress for each slow step. After an
// error, every file is as it was.
func Init(ctx context.Context, a App, progress io.Writer) (Report, error) {
	s, err := newSite(a)
	if err != nil {
		return Report{}, err
	}
	from, err := newOrigin(a, s)
	if err != nil {
		return Report{}, err
	}
	c := &changes{dir: s.dir, main: s.main}
	if err := c.writeApp(s); err != nil {
		return Report{}, err
	}

	fmt.Fprintln(progress, "Getting sbfunc and the modules that it needs.")
	if err := c.writeModule(ctx, s, from); err != nil {
		return Report{}, err
	}
	if err := errors.Join(c.writeReadme(s, from), c.writeDockerfile(s, from), c.writeWorkflow(s, from.remote(ctx, s))); err != nil {
		return Report{}, err
	}
	return c.apply(ctx.Err)
}

// writeApp plans the files that do not depend on where sbfunc comes from.
func (c *changes) writeApp(s site) error {
	if c.onDisk("host.json") {
		return fmt.Errorf("%s has a host.json, so it is an app already: add to it with sbfunc add", s.dir)
	}
	first := newSource(firstFunction, s.module.ImportPath(s.dir))
	c.addBindings(first.Function, infra.Connection, route{})
	err := errors.Join(
		c.copySample(s.name),
		c.renderPackage(first, "process", "quote"),
		c.writeMain(first, s.mainChosen),
		c.addLines(".gitignore", "gitignore", nil),
		c.addLines(".funcignore", "funcignore", nil),
	)
	if err != nil {
		return err
	}

	var taken []string
	for _, file := range append(c.files, change{name: first.Name}) {
		if file.before == nil && c.onDisk(file.name) {
			taken = append(taken, file.name)
		}
	}
	if len(taken) > 0 {
		return fmt.Errorf("%s already has %s, and init overwrites nothing: give it a new folder, which may be inside this one", s.dir, listed(taken))
	}
	// Its rule would also change the line ends of any files that are there.
	if s.goMod == nil && !c.onDisk(".gitattributes") {
		return c.render(".gitattributes", "gitattributes", nil)
	}
	return nil
}

func listed(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (c *changes) copySample(name string) error {
	// The new app has a name of its own, and has the tool as a dependency.
	adapt := strings.NewReplacer(
		"name: sbfunc\n", `name: "`+name+"\"\n",
		"go run ./cmd/sbfunc", "go tool sbfunc",
		" See docs/deployment.md.", "",
		"SBFUNC_FUNCTION_TRIGGER_", firstFunction.Setting(""),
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

// writeReadme keeps any README that the folder has.
func (c *changes) writeReadme(s site, from origin) error {
	entries, _ := os.ReadDir(s.dir) // it may not exist yet
	isReadme := func(e fs.DirEntry) bool { return strings.HasPrefix(strings.ToLower(e.Name()), "readme") }
	if slices.ContainsFunc(entries, isReadme) {
		if setup := from.setup(); setup != "" {
			c.advise("Your README was kept, so tell your teammates this. %s", setup)
		}
		return nil
	}
	if from.gitURL != "" {
		c.advise("On another machine, Go must be told where sbfunc is. README.md has the commands.")
	}
	return c.render("README.md", "README.md", map[string]any{"Name": s.name, "Main": s.main, "Setup": from.setup()})
}
