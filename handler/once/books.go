package once

import (
	"context"
	"errors"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// maxCommitWait is for a commit that was under way when its attempt ended. A row that is locked for longer
// belongs to a query that ignores its context, and will be rolled back, unless that commit is known of.
const maxCommitWait = 5 * time.Second

// books are the tables as a [pipeline.Store].
type books struct{ *tables }

func (b books) Find(ctx context.Context, e pipeline.Entry, committing bool) (*pipeline.Committed, error) {
	if err := b.create(ctx); err != nil {
		return nil, b.away(err)
	}
	deadline, _ := ctx.Deadline()
	claiming, cancel := context.WithTimeout(ctx, min(maxCommitWait, time.Until(deadline)/2))
	defer cancel()
	tx, refusal := b.claim(claiming, e)
	if refusal == nil {
		_ = tx.Rollback() // if that fails, the connection's end does it
		return nil, nil
	}
	waited := claiming.Err() != nil
	found, err := b.read(ctx, e)
	switch {
	case found != nil || err != nil:
		return found, err
	case !waited: // it reads and does not write, as during a failover
		return nil, b.away(refusal)
	case committing:
		return nil, b.away(errors.New("it has yet to say whether the work has committed"))
	}
	return nil, nil
}

func (b books) Finish(ctx context.Context, e pipeline.Entry, mark bool) error {
	if mark {
		if err := b.mark(ctx, e); err != nil {
			return err
		}
	}
	if err := b.leaveList(ctx, e); err != nil {
		return err
	}
	b.sweepIfDue(ctx)
	return nil
}

func (b books) GiveUp(ctx context.Context, e pipeline.Entry, rest *message.Effects) error {
	err := b.joinList(ctx, e)
	if err == nil && rest != nil {
		err = b.keepRest(ctx, e, *rest)
	}
	if err != nil {
		return b.away(err)
	}
	return nil
}
