package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

const emulatorFile = "emulator.json"

// Each is the most that Microsoft's emulator allows.
const (
	deliveryCount   = 10
	duplicateWindow = "PT5M"
	replyTimeToLive = "PT1H"
)

// ruleName is the name of the rule that holds a subscription's filter.
const ruleName = "filter"

type emulatedEntity struct {
	Name       string
	Properties emulatedProperties
	Rules      []emulatedRule `json:",omitempty"`
}

type emulatedProperties struct {
	LockDuration                        string `json:",omitempty"`
	MaxDeliveryCount                    int    `json:",omitempty"`
	DefaultMessageTimeToLive            string `json:",omitempty"`
	RequiresSession                     bool   `json:",omitempty"`
	DeadLetteringOnMessageExpiration    bool   `json:",omitempty"`
	RequiresDuplicateDetection          bool   `json:",omitempty"`
	DuplicateDetectionHistoryTimeWindow string `json:",omitempty"`
}

type emulatedRule struct {
	Name       string
	Properties struct {
		FilterType string
		Filter     struct {
			Expression string `json:"SqlExpression"`
		} `json:"SqlFilter"`
	}
}

// addToEmulator adds the entities that emulator.json lacks.
func (c *changes) addToEmulator(f Function, n needs) error {
	if !f.onBus() {
		return nil
	}
	config, err := localbus.LoadConfig(c.path(emulatorFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil && n.newConnection {
		if err := c.render(emulatorFile, emulatorFile, nil); err != nil {
			return err
		}
	}
	defaults := c.requestDefaults()
	return c.editJSON(emulatorFile, func(file *jsonFile) {
		namespace := jsonPath{"UserConfig", "Namespaces", having{}}
		queues, topics := namespace.to("Queues"), namespace.to("Topics")
		topic := topics.to(having{"Name": f.Topic})

		entity := emulatedEntity{Name: cmp.Or(f.Queue, f.Subscription), Properties: defaults}
		entity.Properties.RequiresSession = f.Sessions
		if f.Filter != "" {
			rule := emulatedRule{Name: ruleName}
			rule.Properties.FilterType, rule.Properties.Filter.Expression = "Sql", f.Filter
			entity.Rules = []emulatedRule{rule}
		}

		existing, exists := config.Find(f.entity().String())
		switch {
		case f.Queue != "" && file.has(topics.to(having{"Name": f.Queue})):
			file.err = fmt.Errorf("%q is a topic: give it as --topic, with --subscription", f.Queue)
		case f.Topic != "" && file.has(queues.to(having{"Name": f.Topic})):
			file.err = fmt.Errorf("%q is a queue: give it as --queue, or choose another name for the topic", f.Topic)
		case exists && existing.RequiresSession != f.Sessions:
			file.err = fmt.Errorf("%q exists, and its RequiresSession is %t: give --sessions only if that is true", existing.Name, existing.RequiresSession)
		case exists && existing.ForwardTo != "":
			file.err = fmt.Errorf("%q forwards its messages, so nothing can receive from it: listen on %q", existing.Name, existing.ForwardTo)
		case exists && f.Filter != "":
			file.err = fmt.Errorf("%q exists: leave out --filter to keep its rules, or choose another subscription", existing.Name)
		case exists:
		case f.Queue != "":
			file.push(queues, indented(entity))
		default:
			if !file.has(topic) {
				file.push(topics, indented(emulatedEntity{Name: f.Topic}))
			}
			file.push(topic.to("Subscriptions"), indented(entity))
		}

		if f.RetryQueue {
			if _, taken := config.Find(f.retryName()); taken {
				file.err = fmt.Errorf("%q exists, and a retry queue must be the function's own: give the function another name", f.retryName())
			}
			retries := emulatedEntity{Name: f.retryName(), Properties: defaults}
			retries.Properties.RequiresDuplicateDetection, retries.Properties.DuplicateDetectionHistoryTimeWindow = true, duplicateWindow
			file.push(queues, indented(retries))
		}
		for _, name := range n.replyQueueNames() {
			if _, exists := config.Find(name); !exists {
				file.push(queues, indented(emulatedEntity{Name: name, Properties: emulatedProperties{
					RequiresSession: name == callerReplies, DefaultMessageTimeToLive: replyTimeToLive,
					RequiresDuplicateDetection: true, DuplicateDetectionHistoryTimeWindow: duplicateWindow,
				}}))
			}
		}
	})
}
