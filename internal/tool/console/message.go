package console

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// ref returns the message that the address names. One that a person has typed may have no id.
func (r request) ref(list string) (messages.Ref, error) {
	at, err := messages.ParsePosition(r.PathValue("position"))
	if err != nil || !slices.Contains([]string{"dead", "waiting", "retrying"}, list) {
		_, err = notFound(r)
	}
	return messages.Ref{Position: at, ID: r.Form.Get("id")}, err
}

// message returns the one that the address names, if it is still there. A form must give the id.
func (r request) message(list string) (*messages.Message, error) {
	ref, err := r.ref(list)
	if err != nil {
		return nil, err
	}
	m, err := r.function.Get(r.Context(), list == "dead", ref.Position)
	if err == nil && (r.Form.Has("id") || r.Method == http.MethodPost) && !m.HasID(ref.ID) {
		return nil, fmt.Errorf("%w with the id %.200q at %s, where there is another now", messages.ErrNoMessage, ref.ID, ref.Position)
	}
	return m, err
}

// details are what a message's page shows beyond its row.
type details struct {
	Reason, Description string
	Expires             time.Time
	Warnings, Hints     []string
	Custom, BuiltIn     []messages.Property

	body excerpt
}

func detailsOf(m *messages.Message) *details {
	return &details{
		Reason: m.Reason, Description: m.Description, Expires: m.ExpiresAt, Warnings: m.Warnings(), Hints: m.Hints(),
		Custom: m.TypedProperties(), BuiltIn: builtIn(m), body: excerptOf(m.Body, m.Text()),
	}
}

// showMessage reads a listing of one row, since to follow a message may take as long as to list a queue.
func (c *Console) showMessage(r request) (*page, error) {
	tab := r.PathValue("list")
	ref, err := r.ref(tab)
	if err != nil {
		return nil, err
	}
	s := c.listings.view(source{
		function: r.function, name: "message " + tab + " " + ref.String(), limit: 1, live: true, urgent: true, afresh: !r.Form.Has("view"),
		rows: follow(r.function, tab == "dead", ref, r.Form.Has("id")),
	}, r.isPoll())
	if s.Err != nil {
		return nil, s.Err
	}
	if len(s.Rows) == 0 {
		return &page{template: "looking", Title: "Message", Tab: tab, Live: true, Busy: s.Reading(), Data: s}, nil
	}
	found := s.Rows[0]
	return &page{template: "message", Title: "Message " + found.Position().String(), Tab: listOf(found.State), Live: true, Data: struct {
		*details
		Row     *row
		Content body
		Moved   bool
		Read    snapshot
	}{found.Details, found, found.Details.body.in(r.Form.Get("view")), listOf(found.State) != tab || found.Position() != ref.Position, s}}, nil
}

// follow looks first where it last saw the message, so that only a move costs a search.
func follow(f *function, dead bool, ref messages.Ref, hasID bool) reader {
	return func(ctx context.Context, this reading) iter.Seq2[*row, error] {
		return func(yield func(*row, error) bool) {
			var m *messages.Message
			var err error
			switch {
			case len(this.before) > 0:
				m, err = f.Follow(ctx, this.before[0].State == messages.Dead, this.before[0].Ref)
			case hasID:
				m, err = f.Follow(ctx, dead, ref)
			default:
				m, err = f.Get(ctx, dead, ref.Position)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if m.SessionID != "" && listOf(m.State) == "waiting" {
				this.partial() // which stops the page from reading again by itself: that keeps sessions from the function
			}
			found := newRow(f, m)
			found.Details = detailsOf(m)
			yield(found, nil)
		}
	}
}

// builtIn returns the broker's properties that are set.
func builtIn(m *messages.Message) []messages.Property {
	return slices.DeleteFunc([]messages.Property{
		{Name: "MessageId", Value: m.MessageID},
		{Name: "CorrelationId", Value: m.CorrelationID},
		{Name: "SessionId", Value: m.SessionID},
		{Name: "PartitionKey", Value: m.PartitionKey},
		{Name: "ContentType", Value: m.ContentType},
		{Name: "Label", Value: m.Label},
		{Name: "To", Value: m.To},
		{Name: "ReplyTo", Value: m.ReplyTo},
		{Name: "ReplyToSessionId", Value: m.ReplyToSessionID},
		{Name: "DeadLetterSource", Value: m.DeadLetterSource},
		{Name: "SequenceNumber", Value: strconv.FormatInt(m.SequenceNumber, 10)},
	}, func(p messages.Property) bool { return p.Value == "" })
}
