package envelopes

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/message"
)

const trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

var (
	noon     = time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	replyID  = guidFrom("reply").String()
	declined = message.ErrorReply{Reason: "Declined", Message: "the card was declined", Attempts: 1}
)

func plainReply(label, body string) *message.Message {
	return &message.Message{MessageID: "reply", Label: label, Body: body, ContentType: message.JSON, Properties: properties{message.TraceParent: trace}}
}

func request(members string) *message.Message {
	return &message.Message{ContentType: transitJSON, Body: `{"messageType":["urn:message:N:Ask"],"message":{},"responseAddress":"queue:r"` + members + `}`}
}

func TestAMassTransitRequestGetsAResponse(t *testing.T) {
	m := plainReply("", "\ufeff{\"total\": 9007199254740993}\r\n")
	if err := Read(sample(t, "masstransit-request")).Caller().Respond(m, noon); err != nil {
		t.Fatal(err)
	}
	want := decode[any](t, `{
		"messageId": "`+replyID+`",
		"requestId": "d4210000-0001-5e10-c337-08df65a312f6",
		"conversationId": "d4210000-0001-5e10-fca6-08df65a313b3",
		"initiatorId": "d4210000-0001-5e10-c337-08df65a312f6",
		"messageType": ["urn:message:Shop.Contracts:OrderPriced"],
		"message": {"total": 9007199254740993},
		"sentTime": "2026-03-14T12:00:00Z",
		"headers": {"MT-Activity-Id": "`+trace+`", "traceparent": "`+trace+`"}
	}`)
	if diff := cmp.Diff(want, decode[any](t, m.Body)); diff != "" || m.ContentType != transitJSON {
		t.Errorf("as %s (-want +got):\n%s", m.ContentType, diff)
	}
}

func TestARawRequestGetsARawResponse(t *testing.T) {
	m := plainReply("urn:message:Shop.Contracts:OrderPriced", `{"total":1}`)
	if err := Read(sample(t, "masstransit-raw-request")).Caller().Respond(m, noon); err != nil {
		t.Fatal(err)
	}
	want := properties{
		rawTypes: m.Label, "MessageId": replyID, activityID: trace, message.TraceParent: trace,
		"RequestId": "d4210000-0001-5e10-ac24-08df65a31481", "MT-InitiatorId": "d4210000-0001-5e10-ac24-08df65a31481",
		"ConversationId": "d4210000-0001-5e10-2619-08df65a31539",
	}
	if diff := cmp.Diff(want, m.Properties); diff != "" || m.Body != `{"total":1}` || m.ContentType != message.JSON {
		t.Errorf("%s as %s (-want +got):\n%s", m.Body, m.ContentType, diff)
	}
}

func TestAFaultHasTheTypesThatMassTransitGivesOne(t *testing.T) {
	genuine := decode[struct {
		MessageType []string
		Message     struct{ FaultMessageTypes []string }
	}](t, sample(t, "masstransit-fault").Body)
	asked := request(`,"message":{"a":1},"messageId":"not a GUID","messageType":["` + strings.Join(genuine.Message.FaultMessageTypes, `","`) + `"]`)

	m := plainReply("", "")
	if err := Read(asked).Caller().Fault(m, declined, noon); err != nil {
		t.Fatal(err)
	}
	got := decode[struct {
		MessageType []string
		Message     any
	}](t, m.Body)
	want := decode[any](t, `{
		"faultId": "`+guidFrom("reply fault").String()+`",
		"timestamp": "2026-03-14T12:00:00Z",
		"exceptions": [{"exceptionType": "Declined", "message": "the card was declined", "source": "sbfunc"}],
		"faultMessageTypes": ["urn:message:Shop.Contracts:Billing+ChargeCard", "urn:message:Shop.Contracts:Order"],
		"message": {"a": 1}
	}`)
	if diff := cmp.Diff(genuine.MessageType, got.MessageType) + cmp.Diff(want, got.Message); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFaultLeavesOutALargeRequest(t *testing.T) {
	m := plainReply("", "")
	err := Read(request(`,"message":{"a":"`+strings.Repeat("x", maxEcho)+`"}`)).Caller().Fault(m, declined, noon)
	if err != nil || len(m.Body) > 1000 {
		t.Errorf("the fault has %d bytes, and the error is %v", len(m.Body), err)
	}
}

func TestAnNServiceBusReplyFindsItsSaga(t *testing.T) {
	m := plainReply("Sales.Messages.PaymentAuthorized", `{}`)
	m.ContentType = "application/json; charset=utf-8"
	if err := Read(sample(t, "nservicebus-saga-request")).Caller().Respond(m, noon); err != nil {
		t.Fatal(err)
	}
	want := properties{
		message.TraceParent:                trace,
		"NServiceBus.MessageId":            replyID,
		"NServiceBus.MessageIntent":        "Reply",
		"NServiceBus.EnclosedMessageTypes": "Sales.Messages.PaymentAuthorized",
		"NServiceBus.ContentType":          "application/json",
		"NServiceBus.RelatedTo":            "f35a04c0-369d-41de-ad3d-b52f00c4ccde",
		"NServiceBus.CorrelationId":        "d154179d-2e20-4e32-a3ce-b52f00c4ccc0",
		"NServiceBus.ConversationId":       "4853db90-bff9-4c0d-bc65-b52f00c4ccc0",
		"NServiceBus.SagaId":               "8bd1b0aa-c634-4c47-82cd-b52f00c4ccde",
		"NServiceBus.SagaType":             "Sales.Messages.OrderPolicy, Sales.Messages, Version=1.0.0.0, Culture=neutral, PublicKeyToken=null",
	}
	if diff := cmp.Diff(want, m.Properties); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnAnswerIsOneThatTheCallerWouldTake(t *testing.T) {
	two := request(`,"headers":{"MT-Request-AcceptType":["urn:message:N:Yes","urn:message:N:No"]}`)
	command := sample(t, "nservicebus-command")
	xml := plainReply("N.Done", "<Done/>")
	xml.ContentType = "text/xml; charset=utf-8"
	for _, tc := range []struct {
		request, reply *message.Message
		types, refusal string
	}{
		{request: two, reply: plainReply("urn:message:n:no", `{}`), types: "urn:message:N:No"},
		{request: two, reply: plainReply("N:No", `{}`), types: "urn:message:N:No"},
		{request: two, reply: plainReply("N.Yes", `{}`), types: "urn:message:N:Yes"},
		{request: request(``), reply: plainReply("N:Yes", `{}`), types: "urn:message:N:Yes N:Yes"},
		{request: command, reply: xml, types: "N.Done"},

		{request: two, reply: plainReply("", `{}`), refusal: "Label is one of them"},
		{request: two, reply: plainReply("N:Maybe", `{}`), refusal: "would ignore"},
		{request: request(``), reply: plainReply("", `{}`), refusal: "does not say which type"},
		{request: two, reply: plainReply("N:No", `[]`), refusal: "JSON object"},
		{request: two, reply: plainReply("N:No", `null`), refusal: "JSON object"},
		{request: two, reply: plainReply("N:No", ``), refusal: "JSON object"},
		{request: request(`,"requestId":"7"`), reply: plainReply("N:No", `{}`), refusal: "not a GUID"},
		{request: command, reply: plainReply("Done", `{}`), refusal: "full name"},
		{request: command, reply: plainReply("urn:message:A.B:Done", `{}`), refusal: "full name"},
		{request: command, reply: plainReply("N.Done", `"done"`), refusal: "JSON object"},
	} {
		var types, refusal string
		if err := Read(tc.request).Caller().Respond(tc.reply, noon); err != nil {
			refusal = err.Error()
		} else if e, _ := Read(tc.reply).Open(frameworks...); e != nil {
			types = strings.Join(e.Types, " ")
		}
		if types != tc.types || !strings.Contains(refusal, tc.refusal) {
			t.Errorf("%q: got %q and %q, want %q and %q", tc.reply.Label, types, refusal, tc.types, tc.refusal)
		}
	}
}

func TestWhereAnswersGo(t *testing.T) {
	for _, tc := range []struct {
		m    *message.Message
		want [2]string
	}{
		{request(``), [2]string{"r", "r"}},
		{request(`,"faultAddress":"topic:a/b?temporary=true"`), [2]string{"r", "a/b"}},
		{request(`,"responseAddress":"sb://host/a/b?type=topic"`), [2]string{"sb://host/a/b?type=topic", "sb://host/a/b?type=topic"}},
		{request(`,"responseAddress":null,"faultAddress":"queue:f"`), [2]string{"", "f"}},
		{&message.Message{ReplyTo: "Sales", Properties: properties{enclosedTypes: "N.A"}}, [2]string{"Sales", ""}},
		{&message.Message{ReplyTo: "Sales", Properties: properties{enclosedTypes: "N.A", intent: "Reply"}}, [2]string{}},
		{&message.Message{ReplyTo: "Sales", Properties: properties{intent: "Subscribe"}}, [2]string{}},
	} {
		if result, failure := Read(tc.m).Caller().Addresses(); [2]string{result, failure} != tc.want {
			t.Errorf("%+v: got %q and %q, want %q", tc.m, result, failure, tc.want)
		}
	}
}
