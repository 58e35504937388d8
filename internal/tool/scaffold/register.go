package scaffold

import (
	"go/ast"
	"strconv"
)

const handlerPackage = library + "/handler"

// registerProcess adds the process to the program's one handler.Functions literal.
func (c *changes) registerProcess(s source) error {
	program := c.parseProgram()
	name := program.unusedName(s.Package)
	entry := strconv.Quote(s.Name) + ": " + name + ".Process"
	if file := program.appendToOnly("Functions", s.Name, entry); file != nil {
		file.addImport(s.importAs(name))
		return c.saveGo(file)
	}
	c.advise("Register the process yourself. In %s, import %s, and add this to handler.Functions:\n  %s,", c.main, s.importAs(name), entry)
	return nil
}

// registerRoute adds the function to the program's one handler.HTTPFunctions literal.
// For the first HTTP function it writes that literal, and passes it to handler.Start.
func (c *changes) registerRoute(s source) error {
	program := c.parseProgram()
	name := program.unusedName(s.Package)
	entry := strconv.Quote(s.Name) + ": " + name + ".Serve"
	file := program.appendToOnly("HTTPFunctions", s.Name, entry)
	if starts := program.callsOf("Start"); file == nil && len(starts) == 1 && len(program.callsOf("WithHTTP")) == 0 {
		if start := starts[0].node; len(start.Args) > 0 && !start.Ellipsis.IsValid() {
			file = starts[0].file
			handler := file.importName(handlerPackage)
			file.appendArgument(start, handler+".WithHTTP("+handler+".HTTPFunctions{\n"+entry+",\n})")
		}
	}
	if file != nil {
		file.addImport(s.importAs(name))
		return c.saveGo(file)
	}
	c.advise("Register the function yourself. In %s, import %s, and pass this to handler.WithHTTP, or have your router call it for %s:\n  handler.HTTPFunctions{%s}",
		c.main, s.importAs(name), s.Route.Path, entry)
	return nil
}

// appendToOnly adds an entry to the program's literal of one of the handler package's types, and returns
// its file. It returns nil if there is not exactly one, or if the program has the key already.
func (p program) appendToOnly(typeName, key, entry string) *goFile {
	literals := findAll(p, func(file *goFile, literal *ast.CompositeLit) bool {
		return file.refersTo(literal.Type, handlerPackage, typeName)
	})
	named := findAll(p, func(_ *goFile, pair *ast.KeyValueExpr) bool {
		literal, ok := pair.Key.(*ast.BasicLit)
		return ok && literal.Value == strconv.Quote(key)
	})
	if len(literals) != 1 || len(named) > 0 {
		return nil
	}
	file, literal := literals[0].file, literals[0].node
	file.appendExpression(literal.Lbrace, literal.Elts, literal.Rbrace, entry)
	return file
}

func (p program) callsOf(function string) []found[*ast.CallExpr] {
	return findAll(p, func(file *goFile, call *ast.CallExpr) bool { return file.refersTo(call.Fun, handlerPackage, function) })
}
