package route

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

var (
	escape       = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	unreserved   = regexp.MustCompile(`^[\w.~-]$`)
	escapeOrSign = regexp.MustCompile(`%[[:xdigit:]]{2}|[^\w.~!$&'()*+,;=:@/\[\]-]`)
)

// Path returns the path that routes are matched against. The host's web server
// decodes every escape but that of a slash, and then removes the dot segments.
func Path(u *url.URL) string {
	return removeDots(decode(cmp.Or(u.RawPath, u.EscapedPath()), func(char string) bool { return char != "/" }))
}

// Forwarded returns the escaped path and query that the host asks the handler for.
//
// The host parses the decoded path as a URL again. So /api/..%5Corders and
// /api/%252e%252e/orders match a route under /api, and are then sent as /orders.
func Forwarded(u *url.URL) string {
	path := Path(u)
	if end := strings.IndexAny(path, "?#"); end >= 0 {
		path = path[:end]
	} else if u.RawQuery == "" {
		path = strings.TrimRight(path, " \t\r\n")
	}
	path = removeDots(decode(strings.ReplaceAll(path, `\`, "/"), unreserved.MatchString))
	path = escapeOrSign.ReplaceAllStringFunc(path, func(s string) string {
		if escape.MatchString(s) {
			return s
		}
		return escapeAll(s)
	})
	return path + forwardedQuery(u.RawQuery)
}

// forwardedQuery gives each key once, in any letter case, with its values joined by commas.
func forwardedQuery(query string) string {
	var pairs []string
	position := map[string]int{}
	for pair := range strings.FieldsFuncSeq(strings.ReplaceAll(query, "+", " "), func(r rune) bool { return r == '&' }) {
		key, value, _ := strings.Cut(pair, "=")
		key, value = recode(key), recode(value)
		if i, ok := position[strings.ToLower(key)]; ok {
			pairs[i] += "," + value
		} else {
			position[strings.ToLower(key)] = len(pairs)
			pairs = append(pairs, key+"="+value)
		}
	}
	if len(pairs) == 0 {
		return ""
	}
	return "?" + strings.Join(pairs, "&")
}

// decode replaces the escapes of the wanted characters, and leaves a stray % alone.
func decode(s string, wanted func(char string) bool) string {
	return escape.ReplaceAllStringFunc(s, func(escaped string) string {
		if char, _ := url.PathUnescape(escaped); wanted(char) {
			return char
		}
		return escaped
	})
}

func recode(s string) string { return escapeAll(decode(s, func(string) bool { return true })) }

func escapeAll(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func removeDots(path string) string {
	return new(url.URL).ResolveReference(&url.URL{Path: path}).Path
}
