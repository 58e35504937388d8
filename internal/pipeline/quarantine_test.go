package pipeline_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// noticeChildren returns what reports whether the pipeline has asked for a child. It gets none.
func (r *rig) noticeChildren() (asked func() bool) {
	r.Quarantine = pipeline.NewQuarantine(func(context.Context) (pipeline.Child, error) {
		r.record("child")
		return nil, errFailed
	})
	return func() bool { return r.count("child") > 0 }
}

func TestADeliveryThatThisProgramOutlivedWasNoCrash(t *testing.T) {
	for name, test := range map[string]struct {
		here    []int64 // the deliveries that this instance gets, each of which loses its lock
		suspect bool
	}{
		"all are here":       {[]int64{1, 2, 3, 4, 5}, false},
		"one was elsewhere":  {[]int64{2, 3, 4}, false},
		"two were elsewhere": {[]int64{3}, true},
		"one on either side": {[]int64{2, 4}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, nil, untilCancelled)
				asked := r.noticeChildren()
				r.fault("renew", message.ErrLockLost)
				for _, count := range test.here {
					if result := r.Handle(t.Context(), &pipeline.Way{Unrenewed: true}, r.delivery(unrecorded(count)))[0]; result.Outcome != pipeline.Interrupted {
						t.Fatalf("delivery %d ended with %+v", count, result)
					}
				}
				if asked() != test.suspect {
					t.Errorf("isolated: %t, want %t", asked(), test.suspect)
				}
			})
		})
	}
}

func TestFinishedWorkPutsNoNeighbourInAChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, succeed)
		asked := r.noticeChildren()
		r.fault("complete", message.ErrLockLost)
		r.Handle(t.Context(), new(pipeline.Way), r.delivery(unrecorded(1)))

		neighbour := unrecorded(1)
		neighbour.MessageID, neighbour.SequenceNumber = "m2", 8
		r.Handle(t.Context(), &pipeline.Way{Together: true}, r.delivery(neighbour), r.delivery(unrecorded(3)))
		if runs := r.count("process"); asked() || runs != 2 {
			t.Errorf("isolated: %t, after %d runs; want one run each, in the handler", asked(), runs)
		}
	})
}
