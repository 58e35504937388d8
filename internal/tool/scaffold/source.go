package scaffold

import (
	"embed"
	"errors"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

const library = "github.com/sbfunc/sbfunc"

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"join":   path.Join,
	"quote":  strconv.Quote,
	"word":   shellWord,
	"github": func(expression string) string { return "${{ " + expression + " }}" },
}).ParseFS(templateFiles, "templates/*.tmpl"))

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord quotes text for a shell or a Dockerfile, if it needs that.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// source is what the templates of a function's Go files are filled in with.
type source struct {
	Function
	Package    string
	ImportPath string
	Route      route
}

func (source) Library() string { return library }

// Entity returns the path of the queue or subscription.
func (s source) Entity() string { return s.entity().String() }

func newSource(f Function, appImportPath string) source {
	name := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(f.Name))
	// Go gives these names a meaning, or the main package uses them.
	taken := []string{"main", "init", "documentation", "handler", "functions", "options", "http"}
	if token.IsKeyword(name) || types.Universe.Lookup(name) != nil || slices.Contains(taken, name) {
		name += "func"
	}
	return source{Function: f, Package: name, ImportPath: path.Join(appImportPath, f.Name)}
}

// importAs returns the line that imports the function's package under name.
func (s source) importAs(name string) string {
	if name == s.Name {
		return `"` + s.ImportPath + `"`
	}
	return name + ` "` + s.ImportPath + `"`
}

// Import returns the line that imports the function's package.
func (s source) Import() string { return s.importAs(s.Package) }

func fill(templateName string, data any) (string, error) {
	var text strings.Builder
	err := templates.ExecuteTemplate(&text, templateName+".tmpl", data)
	return text.String(), err
}

// render plans a new file from a template.
func (c *changes) render(name, templateName string, data any) error {
	text, err := fill(templateName, data)
	c.create(name, []byte(text))
	return err
}

// addGo writes the function's process and test, and registers it in the main package.
func (c *changes) addGo(f Function, r route) error {
	appImportPath := layout.FindModule(c.dir).ImportPath(c.dir)
	if appImportPath == "" || c.main == "" {
		if f.HTTP != "" {
			return errors.New("an HTTP function is written in Go, but this app has no Go source: put its main package in cmd/handler, in a Go module")
		}
		c.advise("This app has no Go source, so name the function's process in the setting %s or %s.", f.Setting("COMMAND"), f.Setting("URL"))
		return nil
	}
	s := newSource(f, appImportPath)
	s.Route = r
	kind, file, register := "message", "process", c.registerProcess
	switch {
	case f.HTTP != "":
		kind, file, register = "http", "serve", c.registerRoute
	case f.Timer != "":
		kind = "timer"
	case f.Batch:
		kind = "batch"
	}
	return errors.Join(c.renderPackage(s, file, kind), register(s))
}

func (c *changes) renderPackage(s source, file, kind string) error {
	test := strings.Replace(kind, "batch", "message", 1) // a batch of one is tested as any process is
	return errors.Join(
		c.render(s.Name+"/"+file+".go", kind+".go", s),
		c.render(s.Name+"/"+file+"_test.go", test+"_test.go", s),
	)
}
