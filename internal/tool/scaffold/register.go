package scaffold

import (
	"go/ast"
	"slices"
	"strconv"
)

const (
	handlerPackage = library + "/handler"
	routesFile     = "routes.go"
)

// registerProcess adds the process to the program's one handler.Functions literal.
func (c *changes) registerProcess(s source) error {
	program := c.parseProgram()
	name := program.unusedName(s.Package)
	key := strconv.Quote(s.Name)
	entry := key + ": " + name + ".Process"

	literals := findAll(program, func(file *goFile, literal *ast.CompositeLit) bool {
		return file.refersTo(literal.Type, handlerPackage, "Functions")
	})
	named := findAll(program, func(_ *goFile, pair *ast.KeyValueExpr) bool {
		literal, ok := pair.Key.(*ast.BasicLit)
		return ok && literal.Value == key
	})
	if len(literals) != 1 || len(named) > 0 {
		c.advise("Register the process yourself. In %s, import %s, and add this to handler.Functions:\n  %s,", c.main, s.importAs(name), entry)
		return nil
	}
	file, literal := literals[0].file, literals[0].node
	file.appendExpression(literal.Lbrace, literal.Elts, literal.Rbrace, entry)
	file.addImport(s.importAs(name))
	return c.saveGo(file)
}

// registerRoute adds the route to the program's one http.ServeMux. For the first
// HTTP function it writes that mux, and passes it to handler.Start.
func (c *changes) registerRoute(s source) error {
	program := c.parseProgram()
	name := program.unusedName(s.Package)
	handle := ".HandleFunc(" + strconv.Quote(s.Route.Pattern()) + ", " + name + ".Serve)"
	callsOf := func(function string) []found[*ast.CallExpr] {
		return findAll(program, func(file *goFile, call *ast.CallExpr) bool { return file.refersTo(call.Fun, handlerPackage, function) })
	}
	starts, served := callsOf("Start"), len(callsOf("WithHTTP")) > 0
	blocks := findAll(program, func(file *goFile, block *ast.BlockStmt) bool {
		mux, _ := file.muxIn(block)
		return mux != ""
	})

	switch {
	case served && len(blocks) == 1:
		file := blocks[0].file
		mux, last := file.muxIn(blocks[0].node)
		if !file.insertLineAfter(last, mux+handle) {
			break
		}
		file.addImport(s.importAs(name))
		return c.saveGo(file)

	case !served && len(starts) == 1 && len(starts[0].node.Args) > 0 && !starts[0].node.Ellipsis.IsValid() && !c.exists(c.inMain(routesFile)):
		file, start := starts[0].file, starts[0].node
		routes := program.unusedName("routes")
		file.appendArgument(start, file.importName(handlerPackage)+".WithHTTP("+routes+"())")
		if err := c.render(c.inMain(routesFile), "routes.go", map[string]string{"Func": routes, "Import": s.importAs(name), "Handle": handle}); err != nil {
			return err
		}
		return c.saveGo(file)
	}
	c.advise("Register the route yourself. In %s, import %s, and add this to the mux that you pass to handler.WithHTTP:\n  mux%s", c.main, s.importAs(name), handle)
	return nil
}

// muxIn returns the variable that block assigns a new http.ServeMux to, if any,
// and the last of the block's statements that makes it or adds a route to it.
func (f *goFile) muxIn(block *ast.BlockStmt) (mux string, last ast.Stmt) {
	for _, statement := range block.List {
		switch statement := statement.(type) {
		case *ast.AssignStmt:
			variable, isVariable := statement.Lhs[0].(*ast.Ident)
			if call, ok := statement.Rhs[0].(*ast.CallExpr); ok && isVariable && f.refersTo(call.Fun, "net/http", "NewServeMux") {
				if mux != "" {
					return "", nil // which of the two is served cannot be told
				}
				mux, last = variable.Name, statement
			}
		case *ast.ExprStmt:
			if call, ok := statement.X.(*ast.CallExpr); ok && slices.ContainsFunc([]string{"Handle", "HandleFunc"}, func(method string) bool { return isSelector(call.Fun, mux, method) }) {
				last = statement
			}
		}
	}
	return mux, last
}
