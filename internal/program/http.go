package program

import (
	"errors"
	"net/http"
	"slices"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
)

func (p *Program) httpFunctions() []app.HTTPFunction {
	return slices.DeleteFunc(slices.Clone(p.app.HTTP), func(f app.HTTPFunction) bool { return f.Disabled })
}

func (p *Program) httpWarnings() (warnings []string) {
	for _, f := range p.httpFunctions() {
		switch {
		case p.HTTP == nil:
			warnings = append(warnings, f.File()+" has no handler, so its requests get 404: pass handler.WithHTTP to handler.Start")
		case !f.Forwardable:
			warnings = append(warnings, f.File()+": the host passes a request on only for one HTTP trigger with one HTTP output, so its requests fail: remove the other bindings")
		}
	}
	if p.HTTP != nil && len(p.app.HTTP) == 0 {
		warnings = append(warnings, "the handler of WithHTTP never runs: no folder has an HTTP trigger")
	}
	return warnings
}

func (p *Program) checkHTTP() error {
	if p.HTTP == nil {
		return nil
	}
	return errors.Join(settings.HTTPFaults(p.app)...)
}

// withHTTP guards the invocations if the host passes requests on, whether or not the app serves them.
func (p *Program) withHTTP(invocations http.Handler) (http.Handler, error) {
	if !p.app.Host.PassesRequestsOn() || len(p.httpFunctions()) == 0 {
		return invocations, nil
	}
	destination, err := p.destination(settings.Function{SendConnection: p.settings.SendConnection})
	return customhandler.Forwarded{
		Invocations: invocations,
		Handler:     p.HTTP,
		Prefix:      p.app.Host.RoutePrefix,
		Attempt:     pipeline.NewRequest(destination, p.log, redact.New(p.secrets)),
	}, err
}
