package scaffold

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/sbfunc/sbfunc/internal/tool/infra"
)

// sessionDeliveries replaces the template's count where the broker alone can dead-letter, as in a session
// with no retry queue. A message that has failed for good keeps its session waiting through each delivery.
const sessionDeliveries = 20

// parameterFiles returns the template's parameters for each environment.
func (c *changes) parameterFiles() []string {
	names, _ := fs.Glob(os.DirFS(c.dir), infra.AllParameters) // the pattern is well formed
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := infra.Read(c.path(name))
		return errors.Is(err, infra.ErrOtherTemplate)
	})
}

// addToParameters adds the function's entities and settings to each deployment.
func (c *changes) addToParameters(f Function, n needs) error {
	if !f.onBus() {
		return nil
	}
	entity := infra.Entry{Topic: f.Topic, Name: cmp.Or(f.Queue, f.Subscription), Sessions: f.Sessions}
	parameter, same := "queues", having{"name": entity.Name}
	if f.Topic != "" {
		parameter, same["topic"] = "subscriptions", f.Topic
	}
	if f.Filter != "" {
		entity.Rules = []infra.Rule{{Name: ruleName, SQL: f.Filter}}
	}
	if f.RetryQueue {
		entity.RetryQueue = &infra.Entry{Name: f.retryName(), DuplicateWindow: duplicateWindow}
	} else if f.Sessions {
		entity.MaxDeliveryCount = sessionDeliveries
	}

	edit := func(file *jsonFile) {
		entities := jsonPath{"parameters", parameter, "value"}
		if entry := entities.to(same); !file.has(entry) {
			file.push(entities, oneLine(entity))
		} else {
			if file.has(entry.to("listen")) {
				file.set(entry.to("listen"), "true")
			}
			if f.RetryQueue {
				file.set(entry.to("retryQueue"), oneLine(entity.RetryQueue))
			}
		}
		for _, name := range n.replyQueueNames() {
			if replies := (jsonPath{"parameters", "replyEntities", "value"}); !file.has(replies.to(having{"name": name})) {
				file.push(replies, oneLine(infra.Entry{Name: name, Sessions: name == callerReplies, TimeToLive: replyTimeToLive}))
			}
		}
		file.addSettings(jsonPath{"parameters", "appSettings", "value"}, n.settings)
	}
	var errs []error
	for _, name := range c.parameterFiles() {
		errs = append(errs, c.editJSON(name, edit))
	}
	return errors.Join(errs...)
}

// requestDefaults returns the properties that the template gives a new entity, as far as the emulator allows.
func (c *changes) requestDefaults() emulatedProperties {
	p, _ := infra.Read(c.path(infra.MainParameters)) // what it does not give is left to Azure's defaults
	return emulatedProperties{
		LockDuration:                     cmp.Or(string(p.LockDuration.Value), "PT1M"),
		MaxDeliveryCount:                 min(cmp.Or(p.MaxDeliveryCount.Value, deliveryCount), deliveryCount),
		DeadLetteringOnMessageExpiration: true,
	}
}
