package scaffold

import (
	"strings"
	"testing"
)

const mainFile = "cmd/handler/main.go"

func TestRegistersInTheUsersProgram(t *testing.T) {
	const handler = `"` + handlerPackage + `"`
	orders, accept := Function{Name: "orders", Queue: "orders"}, Function{Name: "accept", HTTP: "post /api/orders/{id:int}"}
	for name, test := range map[string]struct {
		function      Function
		before, after string
	}{
		"one line, and one import under another name": {orders,
			"import h " + handler + "\n\nfunc main() {\n\th.Start(h.Functions{\"quote\": nil})\n}\n",
			"import h " + handler + "\nimport \"example.com/shop/orders\"\n\nfunc main() {\n\th.Start(h.Functions{\n\t\t\"quote\":  nil,\n\t\t\"orders\": orders.Process,\n\t})\n}\n"},
		"a name in use, in a file that gofmt would change": {orders,
			"import (\n\t" + handler + " // ours\n)\n\nvar orders=handler.Functions{\n  \"quote\": nil, // first\n}\n",
			"import (\n\t" + handler + " // ours\n\torders2 \"example.com/shop/orders\"\n)\n\nvar orders=handler.Functions{\n  \"quote\": nil, // first\n  \"orders\": orders2.Process,\n}\n"},
		"a name that is no package name": {Function{Name: "Go", Queue: "q"},
			"import (\n\t" + handler + "\n)\n\nvar all = handler.Functions{}\n",
			"import (\n\tgofunc \"example.com/shop/Go\"\n\t" + handler + "\n)\n\nvar all = handler.Functions{\n\t\"Go\": gofunc.Process,\n}\n"},
		"the first route": {accept,
			"import " + handler + "\n\nfunc main() {\n\thandler.Start(nil)\n}\n",
			"import " + handler + "\nimport \"example.com/shop/accept\"\n\nfunc main() {\n\thandler.Start(nil, handler.WithHTTP(handler.HTTPFunctions{\n\t\t\"accept\": accept.Serve,\n\t}))\n}\n"},
		"the first route, in a list of options": {accept,
			"import " + handler + "\n\nvar options = []handler.Option{}\n\nfunc main() { handler.Start(nil, options...) }\n",
			"import " + handler + "\nimport \"example.com/shop/accept\"\n\nvar options = []handler.Option{\n\thandler.WithHTTP(handler.HTTPFunctions{\n\t\t\"accept\": accept.Serve,\n\t}),\n}\n\nfunc main() { handler.Start(nil, options...) }\n"},
		"a later route": {accept,
			"import " + handler + "\n\nvar web = handler.HTTPFunctions{\n\t\"status\": nil,\n}\n",
			"import " + handler + "\nimport \"example.com/shop/accept\"\n\nvar web = handler.HTTPFunctions{\n\t\"status\": nil,\n\t\"accept\": accept.Serve,\n}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newApp(t, map[string]string{mainFile: "package main\n\n" + test.before})
			add(t, dir, test.function)
			equal(t, snapshot(t, dir)[mainFile], "package main\n\n"+test.after)
		})
	}
}

func TestPrintsTheLineWhereAnEditIsNotSafe(t *testing.T) {
	const start = "package main\n\nimport \"" + handlerPackage + "\"\n\n"
	orders, entry := Function{Name: "orders", Queue: "orders"}, `"orders": orders.Process,`
	for name, test := range map[string]struct {
		function     Function
		source, line string
	}{
		"no literal":        {orders, "func main() { handler.Start(all()) }\n", entry},
		"two literals":      {orders, "var a, b = handler.Functions{}, handler.Functions{}\n", entry},
		"named already":     {orders, "var a = handler.Functions{\"orders\": nil}\n", entry},
		"a syntax error":    {orders, "func main() { handler.Start(handler.Functions{}\n", entry},
		"another router":    {Function{Name: "a", HTTP: "a"}, "func main() { handler.Start(nil, handler.WithHTTP(router())) }\n", `handler.HTTPFunctions{"a": a.Serve}`},
		"a list of options": {Function{Name: "a", HTTP: "a"}, "func main() { handler.Start(nil, options...) }\n", `handler.HTTPFunctions{"a": a.Serve}`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newApp(t, map[string]string{mainFile: start + test.source})
			report := add(t, dir, test.function)
			equal(t, snapshot(t, dir)[mainFile], start+test.source)
			contains(t, strings.Join(report.Advice, "\n"), test.line, `"example.com/shop/`+test.function.Name+`"`)
		})
	}
}
