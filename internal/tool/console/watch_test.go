package console

import (
	"testing"
	"time"
)

func TestThePauseGrowsWithTheCostUpToABound(t *testing.T) {
	const quick, hang = 10 * time.Millisecond, 20 * time.Second
	for _, c := range []struct {
		before, took time.Duration
		failed       bool
		pause        time.Duration
	}{
		{quick, quick, false, 2 * time.Second},
		{time.Second, time.Second, false, 10 * time.Second},
		{quick, hang, false, 2 * time.Second},
		{hang, hang, false, 30 * time.Second},
		{0, hang, false, 30 * time.Second},
		{hang, hang, true, 2 * time.Second},
	} {
		ended := time.Now()
		last := timing{began: ended.Add(-c.took), ended: ended, tookBefore: c.before}
		if last.isDue(ended.Add(c.pause), c.failed) || !last.isDue(ended.Add(c.pause+time.Millisecond), c.failed) {
			t.Errorf("%+v has another pause", c)
		}
	}
}
