package console_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
)

func TestEditAndResubmit(t *testing.T) {
	const exact = "\ufeffone\r\ntwo\n"
	for name, c := range map[string]struct{ contentType, body, old, typed, want string }{
		"JSON":              {"application/json", "\n{\"sku\":\n\"gin\"}", "gin", "tea", "\n{\"sku\":\n\"tea\"}"},
		"Windows lines":     {"text/plain", "gin\r\nrum", "gin", "tea", "tea\r\nrum"},
		"binary":            {"", "\xff\x00", "/wA=", "/wE=", "\xff\x01"},
		"an untouched body": {"text/plain", exact, "", "", exact},
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, false)
			v.Bury("emails", consoletest.Letter{
				ID: "email-1", Body: c.body, ContentType: c.contentType, Reason: "Broken", Properties: map[string]any{"size": int32(7), "region": "eu"},
			})
			first := v.identity(v.Peek("emails/$DeadLetterQueue")[0])
			form := v.get("/functions/Emails/dead/1/edit?id=email-1")
			body, properties := strings.Replace(form.textarea("body"), c.old, c.typed, 1), strings.Replace(form.textarea("properties"), `"eu"`, `"us"`, 1)
			v.confirm(v.post(form.path, "body", body, "properties", properties), "Resubmit 1 dead letter, with your changes?", "Resubmitted 1 of 1")

			v.assertHolds("emails/$DeadLetterQueue")
			if m := v.Peek("emails")[0]; string(m.Body) != c.want || m.ApplicationProperties["size"] != int32(7) || m.ApplicationProperties["region"] != "us" {
				t.Errorf("resubmitted %q with %#v, want %q", m.Body, m.ApplicationProperties, c.want)
			}
			if now := v.identity(v.Peek("emails")[0]); now.Key != first.Key || now.Revision == "" {
				t.Errorf("it is now %+v, and was %+v", now, first)
			}
		})
	}
}

// identity returns who a message is to Emails.
func (v *visitor) identity(m *azservicebus.ReceivedMessage) message.Identity {
	return servicebus.FromSDK(m).Identity(v.Bus.AMQPAddr(), "emails")
}

func TestABadEditKeepsTheDeadLetterAndWhatWasTyped(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	form := v.get(ordersPage + "/dead/1/edit?id=order-1")
	for _, c := range []struct{ body, properties, want string }{
		{"{\r\n\"sku\": tea}", form.textarea("properties"), "on line 2"},
		{"{}", `{"region": }`, "the properties are not JSON"},
		{"{}", `{"BrokerProperties.Lable": "x"}`, "no such built-in property"},
	} {
		again := v.post(form.path, "body", c.body, "properties", c.properties).assert(http.StatusUnprocessableEntity, "Nothing was changed", c.want)
		if again.textarea("body") != c.body || again.textarea("properties") != c.properties {
			t.Errorf("the form lost %q or %q", c.body, c.properties)
		}
	}
	v.assertHolds(deadOrders, "order-1")
	v.assertHolds("orders-retry")
}

const editEmail = "/functions/Emails/dead/1/edit?id=email-1"

// edit presses the editor's button after replacing texts, given as old and new in turn, in both its fields.
func (v *visitor) edit(path string, replacements ...string) answer {
	v.t.Helper()
	form, typing := v.get(path), strings.NewReplacer(replacements...)
	return v.post(path, "body", typing.Replace(form.textarea("body")), "properties", typing.Replace(form.textarea("properties")))
}

// marked returns the text of each element with a tag, such as del.
func (a answer) marked(tag string) (texts []string) {
	for _, n := range a.nodes() {
		if n.Data == tag && n.FirstChild != nil {
			texts = append(texts, n.FirstChild.Data)
		}
	}
	return texts
}

func TestBrokenJSONIsRefusedWithNoContentType(t *testing.T) {
	v := visit(t, false)
	v.Bury("emails", consoletest.Letter{ID: "email-1", Body: `{"sku": "gin"}`, Reason: "Broken"})
	v.edit(editEmail, `"gin"`, `tea`).assert(http.StatusUnprocessableEntity, "the body is not JSON", `{"sku": tea}`)
}

func TestTheConfirmationShowsTheChangeAndATimeStaysATime(t *testing.T) {
	v := visit(t, false)
	filler := strings.Repeat("ü", 500)
	v.Bury("emails", consoletest.Letter{
		ID: "email-1", Body: filler + "Käse" + filler, Reason: "Broken",
		Properties: map[string]any{"placed": time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), "gift": true},
	})
	v.await(v.edit(editEmail).path, "Resubmit 1 dead letter?", "You have changed nothing")
	v.edit(editEmail, "2030-01-02T", "soon ").assert(http.StatusUnprocessableEntity, `"placed" is of type time`)

	job := v.await(v.edit(editEmail, "Käse", "Köse", "2030", "2031", "true", `"yes"`).path, "with your changes?", "from bool to string", "I accept the risk").assertLacks(filler)
	if before, after := job.marked("del"), job.marked("ins"); !slices.Equal(before, []string{"ä", "true", `"2030-01-02T03:04:05Z"`}) ||
		!slices.Equal(after, []string{"ö", `"yes"`, `"2031-01-02T03:04:05Z"`}) {
		t.Errorf("the confirmation marks %q and %q", before, after)
	}
	v.confirm(job, "with your changes?", "Resubmitted 1 of 1")
	placed := v.Peek("emails")[0].ApplicationProperties["placed"]
	if at, _ := placed.(time.Time); at.Year() != 2031 {
		t.Errorf("the copy has %#v", placed)
	}
}

func TestANewEditReplacesAnUnconfirmedOne(t *testing.T) {
	v := visit(t, false)
	v.Bury("emails", consoletest.Letters(2, 1, "email-%d", "Broken", "fault %d")...)
	first := v.await(v.edit(editEmail, "tea", "gin").path, "with your changes?")
	other := v.await(v.edit("/functions/Emails/dead/2/edit?id=email-2", "tea", "gin").path, "with your changes?")
	second := v.await(v.edit(editEmail, "tea", "rum").path, "with your changes?")

	v.await(v.post(first.path+"/confirm").path, "Resubmitted 0 of 1", "A later edit of this message has replaced this one")
	v.get(other.path).assert(http.StatusOK, "with your changes?")
	v.confirm(second, "with your changes?", "Resubmitted 1 of 1")
	if copies := v.Peek("emails"); len(copies) != 1 || !strings.Contains(string(copies[0].Body), "rum") {
		t.Errorf("the queue holds %+v", copies)
	}
}

func TestAnEditThatDoesNotGoLeadsBackToTheEditor(t *testing.T) {
	simulate(t, func(t *testing.T, v *visitor) {
		v.Bury("emails", consoletest.Letters(1, 1, "email-%d", "Broken", "fault %d")...)
		if back := v.post(v.await(v.edit(editEmail, "tea", "gin").path, "with your changes?").path + "/cancel").path; back != editEmail {
			t.Errorf("a cancelled edit leads to %s", back)
		}
		tooLarge := v.confirm(v.edit(editEmail, "tea", strings.Repeat("x", 300<<10)), "with your changes?", "Resubmitted 0 of 1")
		if back := tooLarge.link("Back to the editor"); back != editEmail {
			t.Errorf("a refused edit leads to %s", back)
		}
		v.assertHolds("emails/$DeadLetterQueue", "email-1")

		_ = v.Bus.Close()
		away := v.post(editEmail, "body", "typed", "properties", "{}").assert(http.StatusBadGateway, "Nothing was changed")
		if away.textarea("body") != "typed" || away.textarea("properties") != "{}" {
			t.Errorf("the form lost what was typed: %s", away.text())
		}
	})
}
