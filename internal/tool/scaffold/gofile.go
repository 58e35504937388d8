package scaffold

import (
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// goFile is a user's Go source. Its syntax is that of the text as it was read,
// so edits must go from the end of the file to its start.
type goFile struct {
	*textFile
	syntax    *ast.File
	formatted bool // as gofmt would leave it
}

// program is the source of the main package, without its tests.
type program []*goFile

// inMain returns the name of a file of the main package.
func (c *changes) inMain(file string) string { return path.Join(string(c.main), file) }

// mainFiles names the source files that the main package has, without its tests.
func (c *changes) mainFiles() []string {
	files, _ := fs.Glob(os.DirFS(c.main.In(c.dir)), "*.go") // the pattern is well formed
	var names []string
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") {
			names = append(names, c.inMain(file))
		}
	}
	return names
}

// parseProgram returns nil if a file cannot be read or parsed, since no edit is then safe.
func (c *changes) parseProgram() program {
	var files program
	for _, name := range c.mainFiles() {
		file, err := c.read(name)
		if err != nil {
			return nil
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), name, file.text, parser.SkipObjectResolution)
		if err != nil {
			return nil
		}
		pretty, _ := format.Source([]byte(file.text)) // it parses
		files = append(files, &goFile{file, syntax, string(pretty) == file.text})
	}
	return files
}

// saveGo formats the file only if it was formatted, so that no other line changes.
func (c *changes) saveGo(file *goFile) error {
	pretty, err := format.Source([]byte(file.text))
	if err != nil {
		return err
	}
	if file.formatted {
		file.text = string(pretty)
	}
	return c.update(file.textFile)
}

type found[N ast.Node] struct {
	file *goFile
	node N
}

func findAll[N ast.Node](p program, matches func(*goFile, N) bool) []found[N] {
	var all []found[N]
	for _, file := range p {
		for node := range ast.Preorder(file.syntax) {
			if node, ok := node.(N); ok && matches(file, node) {
				all = append(all, found[N]{file, node})
			}
		}
	}
	return all
}

// unusedName returns name, with a number added if the program has a use for it already.
func (p program) unusedName(name string) string {
	for candidate, n := name, 2; ; candidate, n = name+strconv.Itoa(n), n+1 {
		if len(findAll(p, func(_ *goFile, ident *ast.Ident) bool { return ident.Name == candidate })) == 0 {
			return candidate
		}
	}
}

// importName returns the name under which the file imports a package, or "".
func (f *goFile) importName(importPath string) string {
	i := slices.IndexFunc(f.syntax.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == strconv.Quote(importPath) })
	switch {
	case i < 0:
		return ""
	case f.syntax.Imports[i].Name != nil:
		return f.syntax.Imports[i].Name.Name
	}
	return path.Base(importPath)
}

// refersTo reports whether expr is that name of that package.
func (f *goFile) refersTo(expr ast.Expr, importPath, name string) bool {
	return isSelector(expr, f.importName(importPath), name)
}

func isSelector(expr ast.Expr, owner, name string) bool {
	selector, ok := expr.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	ident, ok := selector.X.(*ast.Ident)
	return ok && ident.Name == owner && selector.Sel.Name == name
}

func (f *goFile) offset(pos token.Pos) int { return int(pos - f.syntax.FileStart) }

// appendExpression adds text to a bracketed list, on a line of its own.
func (f *goFile) appendExpression(open token.Pos, items []ast.Expr, closing token.Pos, text string) {
	l := list{open: f.offset(open), close: f.offset(closing), wantsComma: true}
	for _, item := range items {
		l.starts, l.end = append(l.starts, f.offset(item.Pos())), f.offset(item.End())
		l.hasComma = strings.HasPrefix(strings.TrimSpace(f.text[l.end:]), ",")
	}
	f.appendItem(l, text, "\t")
}

// appendArgument adds text after the last argument of a call that has one.
func (f *goFile) appendArgument(call *ast.CallExpr, text string) {
	f.insert(f.offset(call.Args[len(call.Args)-1].End()), ", "+text)
}

// insertLineAfter adds a line below node. It does not if more code shares node's last line.
func (f *goFile) insertLineAfter(node ast.Node, line string) bool {
	end := f.offset(node.End())
	rest, _, _ := strings.Cut(f.text[end:], "\n")
	if trimmed := strings.TrimSpace(rest); trimmed != "" && !strings.HasPrefix(trimmed, "//") {
		return false
	}
	f.insert(end+len(rest), "\n"+f.indentAt(f.offset(node.Pos()))+line)
	return true
}

// addImport adds to the imports of a file that has some.
func (f *goFile) addImport(spec string) {
	last := f.syntax.Imports[len(f.syntax.Imports)-1]
	for _, declaration := range f.syntax.Decls {
		if declaration.End() < last.End() {
			continue
		}
		if !declaration.(*ast.GenDecl).Lparen.IsValid() {
			spec = "import " + spec
		}
		if !f.insertLineAfter(last, spec) {
			f.insert(f.offset(last.End()), "; "+spec)
		}
		return
	}
}
