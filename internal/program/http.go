package program

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
)

func (p *Program) httpWarnings() (warnings []string) {
	byName, isByName := p.HTTP.(customhandler.HTTPFunctions)
	for _, f := range p.app.EnabledHTTP() {
		switch {
		case p.HTTP == nil:
			warnings = append(warnings, f.File()+" has no handler, so its requests get 404: pass handler.WithHTTP to handler.Start")
		case isByName && byName.Find(f.Name) == nil:
			warnings = append(warnings, fmt.Sprintf("%s has no handler, so its requests get 404: add %q to handler.HTTPFunctions", f.File(), f.Name))
		case !f.Forwardable:
			warnings = append(warnings, f.File()+": the host passes a request on only for one HTTP trigger with one HTTP output, so its requests fail: remove the other bindings")
		}
	}
	if p.HTTP != nil && len(p.app.HTTP) == 0 && !p.app.Host.HasOwnRoutes {
		warnings = append(warnings, "the handler of WithHTTP never runs: no folder has an HTTP trigger")
	}
	return warnings
}

func (p *Program) checkHTTP() error {
	if p.HTTP == nil {
		return nil
	}
	faults := settings.HTTPFaults(p.app)
	if _, isByName := p.HTTP.(customhandler.HTTPFunctions); isByName {
		for _, f := range p.app.EnabledHTTP() {
			// Its requests could otherwise run a later function, whose key the host has not asked for.
			if _, err := p.app.Host.Template(f.Route); err != nil {
				faults = append(faults, fmt.Errorf("%s: handler.HTTPFunctions cannot tell which requests are this function's: %w", f.File(), err))
			}
		}
	}
	return errors.Join(faults...)
}

// withHTTP guards the invocations if the host passes requests on, whether or not the app serves them.
func (p *Program) withHTTP(invocations http.Handler) (http.Handler, error) {
	host := p.app.Host
	if !host.PassesRequestsOn() || len(p.app.EnabledHTTP()) == 0 && !host.HasOwnRoutes {
		return invocations, nil
	}
	destination, err := p.destination(settings.Function{SendConnection: p.settings.SendConnection})
	return customhandler.Forwarded{
		Invocations: invocations,
		Handler:     p.HTTP,
		Prefix:      host.RoutePrefix,
		Router:      p.app.Router(),
		// With both keys, a host that is too old to proxy forwards.
		LengthMeansOutside: host.ForwardHTTP && p.app.Env.Get(settings.CoreToolsSetting) == "",
		Attempt:            pipeline.NewRequest(destination, p.log, redact.New(p.secrets)),
	}, err
}
