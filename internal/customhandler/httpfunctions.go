package customhandler

import (
	"context"
	"net/http"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
)

// choice is the function that the host chose for a request. The host does not say, so it is worked out again.
type choice struct {
	function string
	values   map[string]string
}

type choiceKey struct{}

func withChoice(ctx context.Context, router app.Router, r *http.Request) context.Context {
	f, values, _ := router.Choose(r.Method, r.URL)
	return context.WithValue(ctx, choiceKey{}, choice{f.Name, values})
}

// HTTPFunctions gives each request that [Forwarded] serves to the handler of its function.
type HTTPFunctions map[string]http.HandlerFunc

// Find ignores case if it must, as the host does with function names.
func (functions HTTPFunctions) Find(folder string) http.HandlerFunc {
	if serve := functions[folder]; serve != nil {
		return serve
	}
	for name, serve := range functions {
		if strings.EqualFold(name, folder) {
			return serve
		}
	}
	return nil
}

func (functions HTTPFunctions) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	chosen, _ := r.Context().Value(choiceKey{}).(choice)
	serve := functions.Find(chosen.function)
	if serve == nil {
		http.NotFound(w, r)
		return
	}
	for name, value := range chosen.values {
		r.SetPathValue(name, value)
	}
	serve(w, r)
}
