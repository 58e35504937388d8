package console

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

const (
	// planLife is how long a confirmation is good for. What it says grows old.
	planLife = 15 * time.Minute
	// sampleSize is how many of the chosen dead letters a confirmation shows.
	sampleSize = 5
)

// A removal is the part of a report that is about resubmitting or deleting.
type removal struct {
	Back   string // the list that it was chosen from
	Edited bool
	Sample []*row
	// Progress.Total grows while the plan is made.
	messages.Progress
	Destination string
	Warnings    []string
	SaveFolder  string
}

// A planner makes a plan, and calls visit with each dead letter that it chooses.
type planner func(ctx context.Context, visit func(*messages.Message) error) (*messages.Plan, error)

func (c *Console) planDelete(r request) (*page, error) {
	from, filter, err := chosen(r)
	if err != nil {
		return nil, err
	}
	f := r.function
	first := report{press: r.press(), Action: "Delete", Function: f, Removal: removal{Back: from.without("seq").In(f)}}
	return r.redirect(c.startRemoval(first, func(ctx context.Context, visit func(*messages.Message) error) (*messages.Plan, error) {
		return f.PlanDelete(ctx, filter, visit)
	}).URL())
}

func (c *Console) planResubmit(r request) (*page, error) {
	from, filter, err := chosen(r)
	if err != nil {
		return nil, err
	}
	return r.redirect(c.resubmit(r, from, messages.Resubmission{Filter: filter}).URL())
}

func (c *Console) resubmit(r request, from choice, resubmission messages.Resubmission) report {
	f := r.function
	first := report{press: r.press(), Action: "Resubmit", Function: f, Removal: removal{Back: from.without("seq").In(f), Edited: resubmission.Change != nil}}
	resubmission.AllSubscribers = true // the confirmation asks
	return c.startRemoval(first, func(ctx context.Context, visit func(*messages.Message) error) (*messages.Plan, error) {
		plan, err := f.PlanResubmit(ctx, resubmission, visit)
		if e := f.Entity(); err == nil && e.Subscription != "" && plan.Destination == e.Name {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("The copies go to the topic %s, so every subscriber gets them, not only %s.", e.Name, e.Subscription))
		}
		return plan, err
	})
}

// startRemoval makes a plan, has a person confirm it, and carries it out.
func (c *Console) startRemoval(first report, makePlan planner) report {
	first.Stage = planning
	return c.jobs.start(first, func(ctx context.Context, j *job) error {
		plan, err := j.plan(ctx, makePlan)
		if err != nil || plan.Count == 0 {
			return err
		}
		rate, err := j.ask(ctx)
		if err != nil {
			return err
		}
		f := first.Function
		select {
		case f.removing <- struct{}{}:
			defer func() { <-f.removing }()
		case <-ctx.Done():
			return messages.ErrInterrupted
		}
		defer c.changed(f)
		j.enter(running)
		show := func(p messages.Progress) { j.update(func(r *report) { r.Removal.Progress = p }) }
		progress, err := plan.Run(ctx, messages.RunOptions{Rate: rate, Progress: show, Notify: j.note})
		if show(progress); c.options.Notify != nil && progress.SavedTo != "" {
			c.options.Notify(fmt.Sprintf("%s: %d of %s of %s on %s, saved in %s",
				first.Action, progress.Done, messages.Plural(progress.Total, "dead letter"), f.Name, f.Namespace(), progress.SavedTo))
		}
		return err
	})
}

func (j *job) plan(ctx context.Context, makePlan planner) (*messages.Plan, error) {
	folder, err := messages.SaveFolder()
	if err != nil {
		return nil, fmt.Errorf("there is no folder to save the dead letters in: %w", err)
	}
	plan, err := makePlan(ctx, func(m *messages.Message) error {
		j.update(func(r *report) {
			if r.Removal.Total++; len(r.Removal.Sample) < sampleSize {
				r.Removal.Sample = append(r.Removal.Sample, newRow(r.Function, m))
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	j.update(func(r *report) {
		r.Removal.Destination, r.Removal.Warnings, r.Removal.SaveFolder, r.Notes = plan.Destination, plan.Warnings, folder, plan.Notes
	})
	return plan, nil
}

// ask returns the rate that came with the confirmation.
func (j *job) ask(ctx context.Context) (float64, error) {
	j.enter(asking)
	j.rest()
	select {
	case rate := <-j.confirmed:
		return rate, nil
	case <-ctx.Done():
		return 0, messages.ErrInterrupted
	case <-time.After(planLife):
		return 0, errors.New("nobody confirmed it in time, so nothing was changed: choose the dead letters again")
	}
}

// confirmJob counts once, however often its button is pressed.
func (c *Console) confirmJob(r request) (*page, error) {
	j, err := c.jobs.named(r.PathValue("j"))
	if err != nil {
		return nil, err
	}
	var rate float64
	if text := r.PostForm.Get("rate"); text != "" {
		if rate, err = strconv.ParseFloat(text, 64); err != nil || rate <= 0 || math.IsNaN(rate) {
			return nil, refuse(http.StatusBadRequest, "The rate %.20q is not a positive number. Go back and correct it, or leave it empty for no limit.", text)
		}
	}
	j.update(func(r *report) {
		if r.Stage == asking && !r.Stopping {
			r.Stage = queued
			j.confirmed <- rate
		}
	})
	await(j.task)
	return r.redirect(j.now().URL())
}
