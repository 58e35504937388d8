package messages

import "testing"

func TestSearchFindsTextAsItIsShown(t *testing.T) {
	const order = `{"orderId":"1042","name":"M\u00FCller \uD83D\uDE9A","url":"a\/b","lines":[{"n":2},{"n":3}]}`
	for _, c := range []struct {
		text, wanted string
		found        bool
	}{
		{order, `"orderId": "1042"`, true},
		{order, `"ORDERID" : "1042",   "name"`, true},
		{order, "\"lines\": [\n  {\n    \"n\": 2", true},
		{order, "Müller", true},
		{order, "MÜLLER 🚚", true},
		{order, "Mu\u0308ller", true},
		{order, `M\u00fcller`, true},
		{order, "a/b", true},
		{"{\r\n\t\"orderId\": \"1042\"\r\n}", `{"orderId":"1042"}`, true},
		{`{"name":"Müller"}`, `M\u00FCller`, true},
		{`{"payload":"{\"orderId\":\"1042\"}"}`, `"orderId": "1042"`, true},
		{"region=eu", "region = eu", true},
		{"red \x1b[31m", `\x1b[31m`, true},
		{`C:\new\table`, `c:\new`, true},

		{order, `"orderId": "104"`, false},
		{order, `"orderId": 1042`, false},
		{order, "Muller", false},
		{order, "10 42", false},
		{"order 10 42", "1042", false},
		{"order 10420 failed", "order 1042 ", false},
		{"order", " ", false},
	} {
		if found := searchFor(c.wanted)(c.text); found != c.found {
			t.Errorf("the search for %q in %q gives %t", c.wanted, c.text, found)
		}
	}
}
