package route

import (
	"maps"
	"net/url"
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for route, paths := range map[string]struct{ yes, no string }{
		"":                                {"/", "/a"},
		"api/orders":                      {"/api/orders /API/Orders/", "/api//orders /api/orders// /api/orders/1 /api/ordersx"},
		"a/{id}":                          {"/a/1 /a/x%2Fy", "/a /a/ /a/1/2"},
		"a/{id:int:min(1)}/{page:alpha?}": {"/a/7 /a/7/x", "/a/0 /a/x /a/7/8 /a/3000000000"},
		"a/{size=10}":                     {"/a /a/5", "/ab"},
		"a/{*rest}":                       {"/a /a/ /a/b/c//d", "/ab"},
		"{name:length(2,3)}.{ext}":        {"/ab.c", "/ab /a.c /abxc"},
		`{zip:regex(^(a|\d){{3}}$):int}`:  {"/123", "/1234 /A23"},
		"{id:guid}/{day:datetime}":        {"/0f8fad5b-d9cb-469f-a165-70867728950e/2026-03-14", "/0f8f/2026-03-14"},
	} {
		template, err := Parse(route)
		if err != nil {
			t.Fatal(err)
		}
		for want, list := range map[bool]string{true: paths.yes, false: paths.no} {
			for path := range strings.FieldsSeq(list) {
				if _, ok := template.Match(path); ok != want {
					t.Errorf("%s matches %s: got %t", route, path, !want)
				}
			}
		}
	}
}

func TestValuesAndExamples(t *testing.T) {
	template, err := Parse("Orders/{id:guid}/{page:int=1}/{*rest}")
	if err != nil {
		t.Fatal(err)
	}
	const id = "0f8fad5b-d9cb-469f-a165-70867728950e"
	for path, want := range map[string]map[string]string{
		"/orders/" + id + "/":      {"id": id, "page": "1", "rest": ""},
		"/orders/" + id + "/2/A/b": {"id": id, "page": "2", "rest": "A/b"},
	} {
		if got, _ := template.Match(path); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
	if examples := template.Examples(); len(examples) < 2 || examples[0] != "/Orders/"+id+"/1/1" {
		t.Errorf("got the examples %q", examples)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, route := range []string{"a/{id", "a/{}", "a?b=c", "{id:number}", "{id:min(x)}", "{id:regex(()}", "{*rest}/x", "{id}/{ID}"} {
		if _, err := Parse(route); err == nil {
			t.Errorf("%s was accepted", route)
		}
	}
}

// The step from the routed path to the forwarded one was checked against .NET's System.Uri.
func TestAPathOnItsWayThroughTheHost(t *testing.T) {
	for _, test := range []struct{ sent, routed, forwarded string }{
		{"/api/../orders", "/orders", "/orders"},
		{"/api/%2e%2e/orders", "/orders", "/orders"},
		{"/api/%252e%252e/orders", "/api/%2e%2e/orders", "/orders"},
		{"/api/x/..%5C..%5Corders", `/api/x/..\..\orders`, "/orders"},
		{`/api/..\orders`, `/api/..\orders`, "/orders"},
		{"/api/%25252e%25252e/orders", "/api/%252e%252e/orders", "/api/%252e%252e/orders"},
		{"/api/..%2Forders", "/api/..%2Forders", "/api/..%2Forders"},
		{"/api//x/", "/api//x/", "/api//x/"},
		{"/api/a%3Fb", "/api/a?b", "/api/a"},
		{"/api/a%20%C3%A9%25", "/api/a é%", "/api/a%20%C3%A9%25"},
		{"/api?a=1&b=x+y%26&A=2&c", "/api", "/api?a=1,2&b=x%20y%26&c="},
	} {
		u, err := url.ParseRequestURI(test.sent)
		if err != nil {
			t.Fatal(err)
		}
		if routed, forwarded := Path(u), Forwarded(u); routed != test.routed || forwarded != test.forwarded {
			t.Errorf("%+v: routed as %s, and forwarded as %s", test, routed, forwarded)
		}
	}
}
