package program

import (
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/sbfunc/sbfunc/internal/scrape"
	"github.com/sbfunc/sbfunc/internal/standalone"
)

// probeTimeout bounds a request to the health address, which others than the orchestrator may reach.
const probeTimeout = 10 * time.Second

// serveStandalone receives for itself until the program stops, and then drains.
func (p *Program) serveStandalone() error {
	var metrics *scrape.Endpoint
	if p.settings.HealthAddress != "" {
		metrics = scrape.New()
		p.Providers.Scraped = metrics.Provider
	}
	service := standalone.New(p.app.Host, p.settings.Drain, p.log)
	for _, f := range p.settings.Functions {
		line, err := p.newPipeline(service.Working(), f)
		if err != nil {
			return err
		}
		line.LogStart(p.stopping)
		for _, trigger := range f.Triggers() {
			side, err := p.sidePath(trigger)
			if err != nil {
				return fmt.Errorf("%s: %w", trigger.File(), err)
			}
			service.Add(standalone.Trigger{Function: trigger, Pipeline: line, Side: side})
		}
	}

	if address := p.settings.HealthAddress; address != "" {
		listener, err := p.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("SBFUNC_HEALTH_ADDRESS: %w", err)
		}
		p.log.InfoContext(p.stopping, "listening", "address", listener.Addr().String())
		routes := http.NewServeMux()
		routes.Handle("/metrics", metrics)
		routes.HandleFunc("/", service.Health)
		health := &http.Server{
			Handler:     routes,
			ReadTimeout: probeTimeout,
			ErrorLog:    slog.NewLogLogger(p.log.Handler(), slog.LevelError),
		}
		defer health.Close()
		go health.Serve(listener) //nolint:errcheck // if it ends early, the probes fail, which is the report
	}
	service.Serve(p.stopping)
	return nil
}
