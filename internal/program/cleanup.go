package program

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/redact"
)

const cleanupTimeout = 5 * time.Second

func (p *Program) cleanUp(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	for _, f := range slices.Backward(p.Cleanups) {
		if err := callCleanup(ctx, f); err != nil {
			p.log.ErrorContext(ctx, "a clean-up failed", "error", redact.New(p.secrets).Replace(err.Error()))
		}
	}
	var closing sync.WaitGroup
	for _, side := range p.sidePaths {
		closing.Go(side.Close)
	}
	closing.Wait()
}

// callCleanup returns in time even if f does not, since messages wait for the restart.
func callCleanup(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				done <- fmt.Errorf("panic: %v", value)
			}
		}()
		done <- f(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errors.New("it did not return within " + cleanupTimeout.String())
	}
}
