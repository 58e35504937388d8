package console

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
)

// maxForm holds a body of maxTyped bytes in which every byte is escaped.
const maxForm = 4 * maxTyped

// policy lets a page use its own script, style and icon, and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A guard keeps out other users of the machine, and other sites in the user's browser.
//
// Every request needs the token. There is no cookie, because a browser would send it to every
// port of the host. The script keeps the token in the storage of this one origin, and no page
// contains it. So a link opens on the page that asks for the token, and the script fetches the real one.
type guard struct {
	token string
	hosts []string // the listener's own comes first
}

func newGuard(address net.Addr) *guard {
	_, port, _ := net.SplitHostPort(address.String())
	return &guard{token: rand.Text(), hosts: []string{address.String(), "localhost:" + port}}
}

// screen refuses a request that another site has made, whatever credential it has.
func (g *guard) screen(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin") // under no-referrer, a form's Origin would be null
		header.Set("Cache-Control", "no-store")

		switch origin := r.Header.Get("Origin"); {
		case !slices.Contains(g.hosts, strings.ToLower(r.Host)): // a site can point its own name at loopback
			http.Error(w, "This console answers only at http://"+g.hosts[0], http.StatusForbidden)
		case origin != "" && !strings.EqualFold(origin, "http://"+r.Host):
			http.Error(w, "This console takes no request from another site.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// admit lets in a POST with the token in its form, and a GET with it in a header or in the address.
func (g *guard) admit(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if err := r.ParseForm(); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return refuse(http.StatusRequestEntityTooLarge, "The form is too large. Use the sbfunc commands for a body over %s.", byteSize(maxTyped))
		}
		return refuse(http.StatusBadRequest, "The request cannot be read: %v", err)
	}
	given := r.PostForm.Get("token")
	if r.Method != http.MethodPost {
		given = cmp.Or(r.Form.Get("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}
	if subtle.ConstantTimeCompare([]byte(given), []byte(g.token)) != 1 {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return errLocked
	}
	return nil
}

var errLocked = errors.New("the request has no valid token")
