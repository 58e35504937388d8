package external

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// minSecretLength keeps a value such as the 1 of "v=1" from blanking every 1 in a text.
const minSecretLength = 4

// newRedactor hides the URL's query and user info and the fixed headers' values,
// as they are and as a response is likely to quote them.
func newRedactor(target *url.URL, headers http.Header) *strings.Replacer {
	secrets := []string{target.RawQuery}
	for pair := range strings.SplitSeq(target.RawQuery, "&") {
		value := pair[strings.Index(pair, "=")+1:] // all of it, if it has no name
		asQuery, _ := url.QueryUnescape(value)
		asPath, _ := url.PathUnescape(value)
		secrets = append(secrets, value, asQuery, asPath)
	}
	if user := target.User; user != nil {
		password, _ := user.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		secrets = append(secrets, user.Username(), password, basic)
	}
	for _, values := range headers {
		for _, value := range values {
			// The parts are the token of "Bearer token" and the value of "name=value".
			secrets = append(secrets, value)
			secrets = append(secrets, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` ,;="`, r) })...)
		}
	}

	var spellings []string
	for _, secret := range secrets {
		if len(secret) < minSecretLength {
			continue
		}
		quoted, _ := json.Marshal(secret) // a string always encodes
		inJSON := string(quoted[1 : len(quoted)-1])
		spellings = append(spellings, secret, url.QueryEscape(secret), html.EscapeString(secret), inJSON,
			strings.ReplaceAll(inJSON, "/", `\/`), strings.ReplaceAll(inJSON, "+", `\u002B`))
	}
	// The first match wins, and a short secret may be the start of a long one.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, "[secret]")
	}
	return strings.NewReplacer(pairs...)
}
