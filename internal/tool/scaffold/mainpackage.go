package scaffold

import (
	"errors"
	"fmt"
	"go/ast"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// mainSource is what the templates of the main package are filled in with.
// Its names are ones that the user's own files of that package leave free.
type mainSource struct {
	source
	// Handler, First and AppTest are what the packages handler, quote and apptest are imported as.
	Handler, First, AppTest string
	// Functions and Options name what the program and its test both run, and Start the function that runs them.
	Functions, Options, Start string
	// AppDir leads from the main package to the app.
	AppDir string
}

// FirstImport returns the line that imports the first function's package.
func (m mainSource) FirstImport() string { return m.importAs(m.First) }

// writeMain gives the app a main package that runs its first function. A program
// that knows nothing of sbfunc becomes the handler only if the user has chosen it.
func (c *changes) writeMain(first source, chosen bool) error {
	if c.main != layout.DefaultMain {
		if err := c.editJSON("host.json", func(host *jsonFile) { host.setIfMissing(jsonPath{"sbfunc", "main"}, c.main) }); err != nil {
			return err
		}
	}
	program := c.parseProgram()
	m := mainSource{
		source:  first,
		Handler: program.unusedName("handler"), First: program.unusedName(first.Package), AppTest: program.unusedName("apptest"),
		Functions: program.unusedName("functions"), Options: program.unusedName("options"),
		Start: "main", AppDir: relative(c.main.In(c.dir), c.dir),
	}
	mains := findAll(program, func(file *goFile, f *ast.FuncDecl) bool {
		return file.syntax.Name.Name == "main" && f.Name.Name == "main" && f.Recv == nil && f.Body != nil
	})
	file := "main.go"
	switch {
	case len(c.mainFiles()) == 0:
	case len(program.callsOf("Start"))+len(program.callsOf("Run")) > 0:
		return c.registerProcess(first)
	case !chosen:
		return fmt.Errorf("%s holds code of yours: give --main %[1]s to make that program the handler, or --main with a new folder", c.main)
	case len(mains) != 1:
		return fmt.Errorf("%s is not a program that parses and has one func main: mend it, or give --main a new folder", c.main)
	default:
		file, m.Start = "functions.go", program.unusedName("startFunctions")
		if err := c.callFromMain(mains[0], m.Start+"()"); err != nil {
			return err
		}
		c.advise("After a crash, main runs again in a child process. If it binds a fixed port or starts other work, set SBFUNC_ISOLATE=false.")
	}
	return errors.Join(c.render(c.inMain(file), "main.go", m), c.render(c.inMain("functions_test.go"), "functions_test.go", m))
}

// callFromMain adds a call to the end of the user's func main, so that what it sets up comes first.
func (c *changes) callFromMain(main found[*ast.FuncDecl], call string) error {
	file, body := main.file, main.node.Body
	if len(body.List) > 0 && file.endsProgram(body.List[len(body.List)-1]) {
		c.advise("The func main in %s does not run to its end, so call %s there yourself. Until then, no function runs.", file.name, call)
		return nil
	}
	line, end := "\n\t"+call, file.skipSpaceBack(file.offset(body.Rbrace))
	if !strings.Contains(file.text[end:file.offset(body.Rbrace)], "\n") {
		line += "\n"
	}
	file.insert(end, line)
	c.advise("The func main in %s now ends with %s. Start anything before it that blocks, such as a server, in a goroutine.", file.name, call)
	return c.saveGo(file)
}

// endsProgram reports whether a statement of main is one that nothing can follow.
func (f *goFile) endsProgram(statement ast.Stmt) bool {
	switch s := statement.(type) {
	case *ast.ReturnStmt, *ast.SelectStmt:
		return true
	case *ast.ForStmt:
		return s.Cond == nil
	case *ast.ExprStmt:
		call, isCall := s.X.(*ast.CallExpr)
		isFatal := func(name string) bool { return f.refersTo(call.Fun, "log", name) }
		return isCall && (f.refersTo(call.Fun, "os", "Exit") || slices.ContainsFunc([]string{"Fatal", "Fatalf", "Fatalln"}, isFatal))
	}
	return false
}
