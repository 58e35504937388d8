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
	// maxTaken is how many of those that it took a job names. The saved file has all.
	maxTaken = 200
)

// A verb is how a page words an action that removes dead letters.
type verb struct{ Doing, Did, Done string }

var removalVerbs = map[string]verb{
	"Resubmit": {"Resubmitting", "Resubmitted", "resubmitted"},
	"Delete":   {"Deleting", "Deleted", "deleted"},
	"Skip":     {"Skipping", "Skipped", "skipped"},
}

// A removal is the part of a report that is about resubmitting, skipping or deleting.
type removal struct {
	Verb   verb
	Back   string // the list that it was chosen from
	Editor string // the page that it came from, if it is an edit
	Sample []*row
	// Progress.Total grows while the plan is made.
	messages.Progress
	Destination string
	Changes     []change
	Warnings    []string
	SaveFolder  string
	Replaced    bool // by a later edit
	Taken       []taken
}

// A taken is a dead letter that a job has removed. Its URL follows it, unless it was deleted.
type taken struct{ ID, URL string }

// FirstTaken returns as many as Activity has room for.
func (r removal) FirstTaken() []taken { return r.Taken[:min(len(r.Taken), sampleSize)] }

// Beyond returns how many were taken beyond the given ones.
func (r removal) Beyond(shown []taken) int { return max(r.Done-len(shown), 0) }

func newRemoval(r request, action string, from choice) report {
	return report{
		press: r.press(), Action: action, Function: r.function, Stage: planning,
		Removal: removal{Verb: removalVerbs[action], Back: from.without("ref").In(r.function)},
	}
}

// A planner makes a plan, and calls visit with each dead letter that it chooses.
type planner func(ctx context.Context, visit func(*messages.Message) error) (*messages.Plan, error)

func (c *Console) planDelete(r request) (*page, error) {
	from, filter, err := chosen(r)
	if err != nil {
		return nil, err
	}
	f := r.function
	return r.redirect(c.startRemoval(newRemoval(r, "Delete", from), func(ctx context.Context, visit func(*messages.Message) error) (*messages.Plan, error) {
		return f.PlanDelete(ctx, filter, visit)
	}).URL())
}

// planResubmit also serves Skip, which sends copies that the handler does not run.
func (c *Console) planResubmit(action string) route {
	return func(r request) (*page, error) {
		from, filter, err := chosen(r)
		if err != nil {
			return nil, err
		}
		return r.redirect(c.resubmit(newRemoval(r, action, from), messages.Resubmission{Filter: filter, Skip: action == "Skip"}).URL())
	}
}

// resubmit turns each consent that a command takes as a flag into a warning, which the confirmation has a person accept.
func (c *Console) resubmit(first report, resubmission messages.Resubmission) report {
	f := first.Function
	resubmission.AllSubscribers = true
	return c.startRemoval(first, func(ctx context.Context, visit func(*messages.Message) error) (*messages.Plan, error) {
		var repeats []string
		plan, err := f.PlanResubmit(ctx, resubmission, func(m *messages.Message) error {
			if messages.WorkWasDone(m.Reason) && !resubmission.Skip {
				repeats = m.Warnings()
			}
			return visit(m)
		})
		if err != nil {
			return nil, err
		}
		plan.Warnings = append(plan.Warnings, repeats...)
		if e := f.Entity(); e.Subscription != "" && plan.Destination == e.Name {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("The copies go to the topic %s, so every subscriber gets them, not only %s.", e.Name, e.Subscription))
		}
		return plan, nil
	})
}

// startRemoval makes a plan, has a person confirm it, and carries it out.
func (c *Console) startRemoval(first report, makePlan planner) report {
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
		progress, err := plan.Run(ctx, messages.RunOptions{Rate: rate, Progress: show, Took: j.took, Notify: j.note})
		if show(progress); c.options.Notify != nil && progress.SavedTo != "" {
			c.options.Notify(fmt.Sprintf("%s: %d of %s of %s on %s, saved in %s. To send them again: %s",
				first.Action, progress.Done, messages.Plural(progress.Total, "dead letter"), f.Name, f.Namespace(), progress.SavedTo, progress.Undo))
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
		r.Removal.Destination, r.Removal.Warnings, r.Removal.SaveFolder, r.Notes = plan.Destination, plan.Warnings, folder, distinct(plan.Notes)
		for _, d := range plan.Differences {
			r.Removal.Changes = append(r.Removal.Changes, changeOf(d))
		}
	})
	return plan, nil
}

func (j *job) took(ref messages.Ref) {
	j.update(func(r *report) {
		if len(r.Removal.Taken) == maxTaken {
			return
		}
		one := taken{ID: shorten(ref.ID, longestID)}
		if r.Action != "Delete" && one.ID == ref.ID {
			one.URL = r.Function.messageURL("dead", ref, "")
		}
		r.Removal.Taken = append(r.Removal.Taken, one)
	})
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
			return nil, refuse(http.StatusBadRequest, "The rate %.20q is not a positive number. Go back and correct it, or leave it empty.", text)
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
