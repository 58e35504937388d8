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
	if file == nil && len(program.callsOf("WithHTTP")) == 0 {
		file = program.appendOption(func(handler string) string {
			return handler + ".WithHTTP(" + handler + ".HTTPFunctions{\n" + entry + ",\n})"
		})
	}
	if file != nil {
		file.addImport(s.importAs(name))
		return c.saveGo(file)
	}
	c.advise("Register the function yourself. In %s, import %s, and pass this to handler.WithHTTP, or have your router call it for %s:\n  handler.HTTPFunctions{%s}",
		c.main, s.importAs(name), s.Route.Path, entry)
	return nil
}

// appendOption adds an option to the one call of handler.Start, or to the one list that such a call spreads,
// and returns its file, or nil. option is told the name of the handler package there.
func (p program) appendOption(option func(handler string) string) *goFile {
	starts := p.callsOf("Start")
	if len(starts) != 1 || len(starts[0].node.Args) == 0 {
		return nil
	}
	if file, start := starts[0].file, starts[0].node; !start.Ellipsis.IsValid() {
		file.appendArgument(start, option(file.importName(handlerPackage)))
		return file
	}
	lists := findAll(p, func(file *goFile, literal *ast.CompositeLit) bool {
		slice, ok := literal.Type.(*ast.ArrayType)
		return ok && file.refersTo(slice.Elt, handlerPackage, "Option")
	})
	if len(lists) != 1 {
		return nil
	}
	file, list := lists[0].file, lists[0].node
	file.appendExpression(list.Lbrace, list.Elts, list.Rbrace, option(file.importName(handlerPackage)))
	return file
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
