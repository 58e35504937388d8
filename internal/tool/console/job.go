package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

const (
	maxJobs       = 30 // that have ended, and are still shown
	maxUnanswered = 10
	maxNotes      = 100 // of one job
)

// A stage is how far a job has come.
type stage string

const (
	planning  stage = "planning" // it reads, and changes nothing
	asking    stage = "asking"   // for a confirmation
	queued    stage = "queued"   // behind another job on the same dead letters
	running   stage = "running"
	succeeded stage = "done"
	failed    stage = "failed"
	cancelled stage = "cancelled"
)

// A job is an action that goes on in the console, whether or not a page shows it.
type job struct {
	task
	confirmed chan float64 // the rate
	// rested is closed, by rest, once the job has ended or waits for a person.
	rested chan struct{}
	rest   func()

	mu     sync.Mutex
	report report
}

// A report is what a job has to show. Its slices are only ever appended to.
type report struct {
	press     key // that started it
	ID        string
	Function  *function
	Action    string // Resubmit, Skip, Delete, Send or Call
	Stage     stage
	Stopping  bool
	Began     time.Time
	Err       error
	Notes     []string
	MoreNotes int

	Removal  removal  // of Resubmit, Skip and Delete
	Exchange exchange // of Send and Call
}

func (r report) URL() string { return "/jobs/" + r.ID }

func (r report) Open() bool { return r.Stage != succeeded && r.Stage != failed && r.Stage != cancelled }

func (r report) IsRemoval() bool { return r.Removal.Verb != verb{} }

func (r report) isUnconfirmed() bool { return r.Stage == planning || r.Stage == asking }

func (j *job) update(change func(*report)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.report)
}

func (j *job) now() report {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.report
}

func (j *job) enter(s stage) { j.update(func(r *report) { r.Stage = s }) }

// note passes over an empty text, and one that it has.
func (j *job) note(text string) {
	j.update(func(r *report) {
		switch {
		case text == "" || slices.Contains(r.Notes, text):
		case len(r.Notes) < maxNotes:
			r.Notes = append(r.Notes, text)
		default:
			r.MoreNotes++
		}
	})
}

// jobs keeps the open jobs and the latest that have ended, the newest first.
type jobs struct {
	work *background

	mu  sync.Mutex
	all []*job
}

// start waits a moment for the job, so that its page opens on the result of a quick one.
// The second half of a double click gets the job that the first has started.
func (js *jobs) start(first report, run func(context.Context, *job) error) report {
	js.mu.Lock()
	i := slices.IndexFunc(js.all, func(j *job) bool { return first.press != 0 && j.now().press == first.press })
	if i < 0 {
		js.trim()
		js.replaceEdits(first.Removal.Editor)
		i, js.all = 0, slices.Insert(js.all, 0, js.launch(first, run))
	}
	j := js.all[i]
	js.mu.Unlock()
	await(task{done: j.rested})
	return j.now()
}

func (js *jobs) launch(first report, run func(context.Context, *job) error) *job {
	first.ID, first.Began = strings.ToLower(rand.Text()[:12]), time.Now()
	j := &job{report: first, confirmed: make(chan float64, 1), rested: make(chan struct{})}
	j.rest = sync.OnceFunc(func() { close(j.rested) })
	j.task = js.work.start(func(ctx context.Context) {
		defer j.rest()
		err := run(ctx, j)
		j.update(func(r *report) {
			switch {
			case err == nil:
				r.Stage = succeeded
			case errors.Is(err, messages.ErrInterrupted):
				r.Stage = cancelled
			default:
				r.Stage, r.Err = failed, err
			}
		})
	})
	return j
}

// replaceEdits cancels the unconfirmed jobs from an editor, so that an older text cannot be sent by mistake.
func (js *jobs) replaceEdits(editor string) {
	for _, j := range js.all {
		j.update(func(r *report) {
			if editor != "" && r.Removal.Editor == editor && r.isUnconfirmed() {
				r.Removal.Replaced, r.Stopping = true, true
				j.cancel()
			}
		})
	}
}

// trim cancels the oldest questions that nobody has answered, since each holds a plan.
func (js *jobs) trim() {
	var unanswered, ended int
	js.all = slices.DeleteFunc(js.all, func(j *job) bool {
		switch r := j.now(); {
		case r.Stage == asking:
			if unanswered++; unanswered > maxUnanswered {
				j.cancel()
			}
		case !r.Open():
			ended++
			return ended > maxJobs
		}
		return false
	})
}

func (js *jobs) reports() (all []report) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.all {
		all = append(all, j.now())
	}
	return all
}

func (js *jobs) open() int {
	return len(slices.DeleteFunc(js.reports(), func(r report) bool { return !r.Open() }))
}

func (js *jobs) named(id string) (*job, error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if i := slices.IndexFunc(js.all, func(j *job) bool { return j.now().ID == id }); i >= 0 {
		return js.all[i], nil
	}
	return nil, refuse(http.StatusNotFound, "This console does not know that action. It remembers the last %d since it started.", maxJobs)
}

func (c *Console) activity(request) (*page, error) {
	return &page{template: "activity", Title: "Activity", Section: "/jobs", Live: true, Data: c.jobs.reports()}, nil
}

func (c *Console) showJob(r request) (*page, error) {
	j, err := c.jobs.named(r.PathValue("j"))
	if err != nil {
		return nil, err
	}
	now := j.now()
	p := &page{template: "exchange", Title: now.Action, Function: now.Function, Tab: "send", Live: now.Open(), Busy: now.Open() && now.Stage != asking, Data: now}
	if now.IsRemoval() {
		p.template, p.Tab = "removal", "dead"
	}
	return p, nil
}

func (c *Console) cancelJob(r request) (*page, error) {
	j, err := c.jobs.named(r.PathValue("j"))
	if err != nil {
		return nil, err
	}
	var before report
	j.update(func(r *report) { before, r.Stopping = *r, true })
	j.cancel()
	await(j.task)
	if before.isUnconfirmed() {
		return r.redirect(cmp.Or(before.Removal.Editor, before.Removal.Back))
	}
	return r.redirect(before.URL())
}
