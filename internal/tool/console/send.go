package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/tool/compose"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

// A field of the form sets the built-in property that is its name.
type field struct{ Name, Label, Hint string }

var builtInFields = []field{
	{trigger.MessageID, "Message id", "a new UUID"},
	{trigger.CorrelationID, "Correlation id", ""},
	{trigger.SessionID, "Session id", ""},
	{trigger.Label, "Label", "the message's type"},
	{trigger.ContentType, "Content type", "as the body is"},
	{trigger.TimeToLive, "Time to live", "such as 90s"},
	{compose.ScheduledEnqueueTimeUTC, "Deliver at", "a time, or a delay such as 5m"},
}

// An exchange is the part of a report that is about sending or calling.
type exchange struct {
	MessageID string
	Took      time.Duration
	Failure   *reply.Error // an error reply

	form  url.Values // to send another like it
	reply *reply.Response
}

func (e exchange) Reply() body { return excerptOf(string(e.reply.Body), string(e.reply.Body)).in("") }

func (e exchange) ReplyProperties() []messages.Property {
	all := []messages.Property{{Name: "ContentType", Value: e.reply.ContentType}, {Name: "Label", Value: e.reply.Label}}
	all = slices.DeleteFunc(all, func(p messages.Property) bool { return p.Value == "" })
	for _, name := range slices.Sorted(maps.Keys(e.reply.Properties)) {
		all = append(all, messages.Property{Name: name, Value: fmt.Sprint(e.reply.Properties[name])})
	}
	return all
}

func sendPage(f *function, form url.Values, err error) *page {
	p := &page{template: "send", Title: "Send to " + f.Name, Tab: "send", Data: struct {
		Form   url.Values
		Fields []field
		Err    error
	}{form, builtInFields, err}}
	if err != nil {
		p.status = http.StatusUnprocessableEntity
	}
	return p
}

// sendForm is filled in only from an earlier job, so that a link cannot propose a message.
func (c *Console) sendForm(r request) (*page, error) {
	var form url.Values
	if j, err := c.jobs.named(r.Form.Get("like")); err == nil {
		form = j.now().Exchange.form
	}
	return sendPage(r.function, form, nil), nil
}

func (c *Console) send(r request) (*page, error) {
	f, form := r.function, r.PostForm
	form.Del("token")
	m, err := composeFrom(form)
	if err != nil {
		return sendPage(f, form, err), nil
	}
	first := report{press: r.press(), Action: "Send", Function: f, Stage: running, Exchange: exchange{MessageID: *m.MessageID, form: form}}
	warn := func(ctx context.Context, j *job) {
		if strings.TrimSpace(form.Get(trigger.MessageID)) != "" {
			j.note(f.DuplicateWarning(ctx))
		}
	}
	if !form.Has("call") {
		return r.redirect(c.jobs.start(first, func(ctx context.Context, j *job) error {
			defer f.status.outdate()
			warn(ctx, j)
			return f.Send(ctx, m)
		}).URL())
	}

	timeout, err := duration.Parse(cmp.Or(strings.TrimSpace(form.Get("timeout")), "30s"))
	if err != nil || timeout <= 0 {
		return sendPage(f, form, errors.New("the time to wait for a reply must be a duration such as 30s")), nil
	}
	first.Action = "Call"
	return r.redirect(c.jobs.start(first, func(ctx context.Context, j *job) error {
		defer f.status.outdate()
		warn(ctx, j)
		response, err := f.Call(ctx, m, "", timeout)
		failure, _ := errors.AsType[*reply.Error](err)
		j.update(func(r *report) {
			r.Exchange.reply, r.Exchange.Failure, r.Exchange.Took = response, failure, time.Since(r.Began).Round(time.Millisecond)
		})
		return err
	}).URL())
}

// spacedProperty matches the start of "region = eu" and of "priority : int = 2".
var spacedProperty = regexp.MustCompile(`^([^=]*?)\s*(?:(:)\s*(\w+)\s*)?=\s*`)

func composeFrom(form url.Values) (*azservicebus.Message, error) {
	properties := map[string]any{}
	for line := range strings.Lines(form.Get("properties")) {
		if line = strings.TrimSpace(line); line != "" {
			name, value, err := compose.Property(spacedProperty.ReplaceAllString(line, "$1$2$3="))
			if err != nil {
				return nil, err
			}
			properties[name] = value
		}
	}
	for _, field := range builtInFields {
		if value := strings.TrimSpace(form.Get(field.Name)); value != "" {
			properties[field.Name] = value
		}
	}
	return compose.Single([]byte(unixLines.Replace(form.Get("body"))), properties)
}
