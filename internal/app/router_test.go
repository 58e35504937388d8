package app

import (
	"net/url"
	"strings"
	"testing"
)

func TestWhichFunctionHidesAnother(t *testing.T) {
	function := func(name, text string) HTTPFunction {
		method, route, _ := strings.Cut(text, " ")
		return HTTPFunction{Name: name, Route: route, Methods: strings.Fields(method)}
	}
	for _, test := range []struct {
		first, second string
		hidden        bool
	}{
		{"GET orders/{id}", "GET Orders/{number:int}", true},
		{" {*rest}", "POST orders", true},
		{" orders/{id?}", " orders", true},
		{"GET orders/{id:int}", "GET orders/{name}", false},
		{"GET orders/{id}", "GET orders/{*rest}", false},
		{"GET orders/{id}", "GET orders/{id?}", false},
		{"GET orders", " orders", false},
		{"GET orders", "POST orders", false},
	} {
		a := &App{HTTP: []HTTPFunction{function("a", test.first), function("b", test.second)}}
		if router := a.Router(); (router.HiddenBy("b") == "a") != test.hidden || router.HiddenBy("a") != "" {
			t.Errorf("%+v: b is hidden by %q, and a by %q", test, router.HiddenBy("b"), router.HiddenBy("a"))
		}
	}
}

func TestRoutesAreTriedByNameInAnyLetterCase(t *testing.T) {
	for _, names := range [][2]string{{"all", "Orders"}, {"getall", "get_one"}} {
		a := &App{HTTP: []HTTPFunction{{Name: names[1], Route: "orders"}, {Name: names[0], Route: "{*path}"}}}
		if f, _, _ := a.Router().Choose("GET", &url.URL{Path: "/orders"}); f.Name != names[0] {
			t.Errorf("of %q, the request went to %q", names, f.Name)
		}
	}
}
