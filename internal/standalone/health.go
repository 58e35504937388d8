package standalone

import (
	"io"
	"net/http"
	"strings"
)

// Health answers an orchestrator's probes. /healthz says that the program runs, since a
// restart cures no fault of the broker's. /readyz says that every trigger is receiving.
func (s *Service) Health(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/healthz":
	case "/readyz":
		if names := s.notReceiving(); len(names) > 0 {
			// Anyone who can reach the port reads this, so the reason stays in the log.
			http.Error(w, "not receiving: "+strings.Join(names, ", ")+" (the log says why)", http.StatusServiceUnavailable)
			return
		}
	default:
		http.Error(w, "only /healthz, /readyz and /metrics are served", http.StatusNotFound)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func (s *Service) notReceiving() (functions []string) {
	for _, l := range s.listeners {
		if !l.receiving.Load() {
			functions = append(functions, l.Function.Name)
		}
	}
	return functions
}
