package check

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

const handlerImport = "github.com/sbfunc/sbfunc/handler"

// program is what the source of the app's handler shows without being built: its main package,
// and the packages of its own module that it imports. What it cannot see, it assumes is right.
type program struct {
	main layout.Main
	// usesHandler is false for an app with no source, or whose start is in another module.
	usesHandler bool
	servesHTTP  bool
	sends       []send

	// listed are the keys of each handler.Functions that is written out in the call that takes it.
	listed []string
	// computed means that the program may come by other names, so any string in it counts.
	computed bool
	strings  []string
}

// send is a call of handler.Send whose entity is known.
type send struct {
	entity string
	where  string // such as orders/process.go:31
}

// lacksProcess reports whether the program surely has no process for a function.
func (p program) lacksProcess(function string) bool {
	names := p.listed
	if p.computed || len(names) == 0 {
		names = p.strings
	}
	return len(p.strings) > 0 && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, function) })
}

// sourceFile is a Go file, or as much of one as could be parsed.
type sourceFile struct {
	*ast.File
	dir string
	// imports are the folders of the module's own packages, by the name that the file calls them.
	imports map[string]string
	// handlerName is what the file calls package handler: "." for a dot import, and "" for none.
	handlerName string
}

// sourceReader gathers a program from its files.
type sourceReader struct {
	program
	app       *app.App
	module    layout.Module
	positions *token.FileSet
	packages  map[string][]sourceFile // by folder
}

func readProgram(a *app.App, main layout.Main) program {
	r := sourceReader{program: program{main: main}, app: a, module: layout.FindModule(a.Dir), positions: token.NewFileSet(), packages: map[string][]sourceFile{}}
	root, _ := filepath.Abs(a.Dir) // it fails only with no working directory, and then nothing is found
	if main != "" {
		r.readPackage(main.In(root))
	}
	for _, files := range r.packages {
		for _, file := range files {
			r.inspect(file, root)
		}
	}
	slices.SortFunc(r.sends, func(a, b send) int { return strings.Compare(a.where, b.where) })
	return r.program
}

func (r *sourceReader) readPackage(dir string) {
	if _, seen := r.packages[dir]; seen {
		return
	}
	r.packages[dir] = nil
	entries, _ := os.ReadDir(dir) // a missing package is the compiler's to report, as are the faults below
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, _ := os.ReadFile(name)
		r.strings = append(r.strings, stringsIn(text)...)
		syntax, _ := parser.ParseFile(r.positions, name, text, parser.SkipObjectResolution)
		file := sourceFile{File: syntax, dir: dir, imports: map[string]string{}}
		for _, spec := range syntax.Imports {
			r.readImport(&file, spec)
		}
		r.packages[dir] = append(r.packages[dir], file)
	}
}

func (r *sourceReader) readImport(file *sourceFile, spec *ast.ImportSpec) {
	imported, _ := strconv.Unquote(spec.Path.Value)
	name := path.Base(imported)
	if spec.Name != nil {
		name = spec.Name.Name
	}
	if imported == handlerImport {
		file.handlerName, r.usesHandler = name, true
	} else if rest, ours := strings.CutPrefix(imported+"/", r.module.Path+"/"); ours {
		file.imports[name] = filepath.Join(r.module.Root, rest)
		r.readPackage(file.imports[name])
	}
}

// stringsIn returns the string literals of a file, even of one that does not parse.
func stringsIn(text []byte) (found []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		if value, err := strconv.Unquote(literal); kind == token.STRING && err == nil {
			found = append(found, value)
		}
	}
	return found
}

func (r *sourceReader) inspect(file sourceFile, root string) {
	// A call comes before its arguments, so these are known by the time that they are visited.
	listedInCall := map[ast.Node]bool{}
	for node := range ast.Preorder(file.File) {
		call, isCall := node.(*ast.CallExpr)
		switch {
		case file.isHandler(node, "WithHTTP"):
			r.servesHTTP = true
		case file.isHandler(node, "Functions"):
			r.computed = r.computed || !listedInCall[node]
		case !isCall || len(call.Args) == 0:
		case file.isHandler(call.Fun, "Send") && len(call.Args) > 1:
			if entity := r.value(file, call.Args[1], maxHops); entity != "" {
				at := r.positions.Position(call.Pos())
				name, _ := filepath.Rel(root, at.Filename) // both are absolute
				r.sends = append(r.sends, send{entity, fmt.Sprintf("%s:%d", filepath.ToSlash(name), at.Line)})
			}
		case file.isHandler(call.Fun, "Start"), file.isHandler(call.Fun, "Run"):
			for _, arg := range call.Args {
				if list, ok := arg.(*ast.CompositeLit); ok {
					listedInCall[list.Type] = r.readKeys(file, list)
				}
			}
		}
	}
}

// readKeys adds the names in a handler.Functions, and reports whether it knew them all.
func (r *sourceReader) readKeys(file sourceFile, list *ast.CompositeLit) bool {
	for _, element := range list.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			r.listed = append(r.listed, r.value(file, pair.Key, maxHops))
		}
	}
	return !slices.Contains(r.listed, "")
}

// isHandler reports whether node is that name of package handler.
func (f sourceFile) isHandler(node ast.Node, name string) bool {
	if f.handlerName == "." {
		ident, ok := node.(*ast.Ident)
		return ok && ident.Name == name
	}
	pkg, selected := qualified(node)
	return pkg == f.handlerName && selected == name
}

// qualified returns the two names of an expression such as os.Getenv, or none.
func qualified(node ast.Node) (pkg, name string) {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if ident, ok := selector.X.(*ast.Ident); ok {
			return ident.Name, selector.Sel.Name
		}
	}
	return "", ""
}

// maxHops ends a circle of declarations, which would not compile.
const maxHops = 8

// value returns the string that a literal, a package's constant or variable, or
// a call of os.Getenv stands for. For anything else it returns "".
func (r *sourceReader) value(file sourceFile, expr ast.Expr, hops int) string {
	switch e := expr.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return text
	case *ast.Ident:
		return r.declared(file.dir, e.Name, hops)
	case *ast.SelectorExpr:
		pkg, name := qualified(e)
		return r.declared(file.imports[pkg], name, hops)
	case *ast.CallExpr:
		if pkg, name := qualified(e.Fun); pkg == "os" && name == "Getenv" && len(e.Args) == 1 {
			return r.app.Env.Get(r.value(file, e.Args[0], hops))
		}
	}
	return ""
}

// declared is value for a name at the top level of the package in dir.
func (r *sourceReader) declared(dir, name string, hops int) string {
	for _, file := range r.packages[dir] {
		for _, declaration := range file.Decls {
			group, ok := declaration.(*ast.GenDecl)
			if !ok {
				continue
			}
			for _, spec := range group.Specs {
				if v, ok := spec.(*ast.ValueSpec); ok && len(v.Values) == 1 && v.Names[0].Name == name && hops > 0 {
					return r.value(file, v.Values[0], hops-1)
				}
			}
		}
	}
	return ""
}
