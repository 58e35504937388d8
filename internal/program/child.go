package program

import (
	"context"
	"fmt"

	"github.com/sbfunc/sbfunc/internal/isolate"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// AllowChildren lets the program run a suspect in a copy of itself, which must call RunAsChild.
func (p *Program) AllowChildren() {
	p.quarantine = pipeline.NewQuarantine(isolate.Launcher{Stdout: p.Stdout, Stderr: p.Stderr}.Start)
}

// quarantineOf returns nil for a command or an endpoint, whose crash is its own already.
func (p *Program) quarantineOf(f settings.Function) *pipeline.Quarantine {
	if !f.Isolate || f.Command != nil || f.URL != nil {
		return nil
	}
	return p.quarantine
}

// RunAsChild runs the one process that the parent asks for, and then the clean-ups.
func (p *Program) RunAsChild(ctx context.Context) error {
	defer p.cleanUp(ctx)
	if err := p.load(); err != nil {
		return err
	}
	return isolate.Serve(ctx, func(ctx context.Context, job []byte) ([]byte, error) {
		return pipeline.RunJob(ctx, job, func(name string) (*pipeline.Pipeline, error) {
			for _, f := range p.settings.Functions {
				if f.Name == name {
					return p.newPipeline(ctx, f)
				}
			}
			return nil, fmt.Errorf("the app no longer has the function %s", name)
		})
	})
}
