// Package infra reads the parameters of an app's azd template, for the commands that compare and edit them.
package infra

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/format/jsonc"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

const (
	// MainParameters is the file that azd deploys with. Another environment's matches AllParameters.
	MainParameters = "infra/main.parameters.json"
	AllParameters  = "infra/*.parameters.json"

	// Connection is the connection that the template points at its namespace.
	Connection = "ServiceBusConnection"
)

// ErrOtherTemplate means that a file holds the parameters of some template of the user's own.
var ErrOtherTemplate = errors.New("it has neither queues nor subscriptions, so it is for another template")

type parameter[T any] struct {
	Value T `json:"value"`
}

// Parameters are those that concern the functions. infra/types.bicep defines them.
type Parameters struct {
	ExistingNamespaceID parameter[string]            `json:"existingNamespaceId"`
	LockDuration        parameter[Duration]          `json:"lockDuration"`
	MaxDeliveryCount    parameter[int]               `json:"maxDeliveryCount"`
	Queues              parameter[[]Entry]           `json:"queues"`
	Subscriptions       parameter[[]Entry]           `json:"subscriptions"`
	Topics              parameter[[]Entry]           `json:"topics"`
	ReplyEntities       parameter[[]Entry]           `json:"replyEntities"`
	SendsTo             parameter[[]Entry]           `json:"sendsTo"`
	AppSettings         parameter[map[string]string] `json:"appSettings"`
}

// Entry is an item of any of the lists. What it leaves out is zero or nil.
type Entry struct {
	Topic                string   `json:"topic,omitzero"`
	Name                 string   `json:"name"`
	Kind                 string   `json:"kind,omitzero"`
	Sessions             bool     `json:"sessions,omitzero"`
	LockDuration         Duration `json:"lockDuration,omitzero"`
	MaxDeliveryCount     int      `json:"maxDeliveryCount,omitzero"`
	TimeToLive           Duration `json:"timeToLive,omitzero"`
	DeadLetterOnExpiry   *bool    `json:"deadLetterOnExpiry,omitzero"`
	DuplicateDetection   *bool    `json:"duplicateDetection,omitzero"`
	DuplicateWindow      Duration `json:"duplicateWindow,omitzero"`
	ForwardTo            string   `json:"forwardTo,omitzero"`
	ForwardDeadLettersTo string   `json:"forwardDeadLettersTo,omitzero"`
	Rules                []Rule   `json:"rules,omitzero"`
	RetryQueue           *Entry   `json:"retryQueue,omitzero"`
	Listen               *bool    `json:"listen,omitzero"`
	Create               *bool    `json:"create,omitzero"`
}

// Rule is a rule of a subscription.
type Rule struct {
	Name        string                     `json:"name"`
	SQL         string                     `json:"sql,omitzero"`
	Correlation localbus.CorrelationFilter `json:"correlation,omitzero"`
	Action      string                     `json:"action,omitzero"`
}

// Duration is a duration in ISO 8601, the one spelling that Azure takes.
type Duration string

// UnmarshalText refuses any other spelling.
func (d *Duration) UnmarshalText(text []byte) error {
	if _, err := duration.Parse(string(text)); err != nil || !strings.HasPrefix(strings.ToUpper(string(text)), "P") {
		return fmt.Errorf("%.40q is not a duration in ISO 8601: write it like PT1M30S", text)
	}
	*d = Duration(text)
	return nil
}

// Length returns 0 for a duration that is not set.
func (d Duration) Length() time.Duration {
	length, _ := duration.Parse(string(d)) // it was checked when it was read
	return length
}

// Read reads a file of parameters. After a value of the wrong type, it also returns the others.
func Read(path string) (Parameters, error) {
	text, err := jsonc.ReadFile(path)
	if err != nil {
		return Parameters{}, err
	}
	var lists struct {
		Parameters struct{ Queues, Subscriptions json.RawMessage }
	}
	if json.Unmarshal(text, &lists) == nil && lists.Parameters.Queues == nil && lists.Parameters.Subscriptions == nil {
		return Parameters{}, ErrOtherTemplate
	}
	var file struct{ Parameters Parameters }
	err = json.Unmarshal(text, &file)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.Replace(strings.TrimPrefix(wrong.Field, "Parameters."), ".value", "", 1)
		err = fmt.Errorf("%s has a JSON %s where the template takes %s: correct it", field, wrong.Value, kindNames[wrong.Type.Kind()])
	}
	return file.Parameters, cmp.Or(err, file.Parameters.checkNames())
}

func (p Parameters) checkNames() error {
	lists := []struct {
		name    string
		entries []Entry
	}{{"queues", p.Queues.Value}, {"subscriptions", p.Subscriptions.Value}, {"topics", p.Topics.Value}, {"replyEntities", p.ReplyEntities.Value}, {"sendsTo", p.SendsTo.Value}}
	for _, list := range lists {
		if i := slices.IndexFunc(list.entries, func(e Entry) bool { return e.Name == "" }); i >= 0 {
			return fmt.Errorf(`entry %d of %s has no "name": give it one`, i+1, list.name)
		}
	}
	return nil
}

var kindNames = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.String: "a string",
	reflect.Slice: "a list", reflect.Struct: "an object", reflect.Map: "an object",
}
