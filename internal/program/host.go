package program

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/settings"
)

func (p *Program) checkHost() error {
	if p.app.Env.Get(settings.PortSetting) == "" && !p.settings.Standalone {
		return errors.New(settings.PortSetting + " is not set: the Functions host starts this program, so run sbfunc dev or func start, or set SBFUNC_STANDALONE to true")
	}
	return nil
}

// serveHost answers the host's invocations until the program stops.
func (p *Program) serveHost() error {
	routes, err := p.routes()
	if err != nil {
		return err
	}
	h, err := p.withHTTP(customhandler.NewHandler(routes, p.log))
	if err != nil {
		return err
	}
	listener, err := p.Listen("tcp", net.JoinHostPort("127.0.0.1", p.app.Env.Get(settings.PortSetting)))
	if err != nil {
		return fmt.Errorf("%s: %w", settings.PortSetting, err)
	}
	p.log.InfoContext(p.stopping, "listening", "address", listener.Addr().String())
	p.server = customhandler.NewServer(h, p.log)
	return p.server.Serve(p.stopping, listener)
}

func (p *Program) routes() (routes []customhandler.Function, err error) {
	for _, f := range slices.Concat(p.settings.Functions, p.settings.Timers) {
		line, err := p.newPipeline(p.stopping, f)
		if err != nil {
			return nil, err
		}
		line.LogStart(p.stopping)
		for _, trigger := range f.Triggers() {
			var side *servicebus.SidePath
			if !f.Timer {
				if side, err = p.sidePath(trigger); err != nil {
					return nil, fmt.Errorf("%s: %w", trigger.File(), err)
				}
			}
			routes = append(routes, customhandler.NewFunction(trigger, line, side))
		}
	}
	return routes, nil
}
