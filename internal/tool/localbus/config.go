package localbus

import (
	"errors"
	"fmt"

	"github.com/sbfunc/sbfunc/internal/format/jsonc"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

type (
	// Config lists a bus's entities.
	Config = broker.Config
	// Queue describes a queue.
	Queue = broker.Queue
	// Topic describes a topic.
	Topic = broker.Topic
	// Subscription describes a topic's subscription.
	Subscription = broker.Subscription
	// Rule selects messages for a subscription.
	Rule = broker.Rule
	// Message is a message, as Config.Subscribers takes it.
	Message = broker.Message
	// CorrelationFilter is a rule's list of values to match.
	CorrelationFilter = broker.CorrelationFilter
)

// LoadConfig reads a file in the format of Microsoft's Service Bus emulator.
// Its error names the entity and key of every problem.
func LoadConfig(path string) (Config, error) {
	text, err := jsonc.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	var found findings
	cfg := readConfig(newObject(text, "", &found))
	cfg.Warnings = found.warnings
	if err := errors.Join(append(found.problems, cfg.Validate())...); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

func readConfig(file object) Config {
	namespaces := file.object("UserConfig").list("Namespaces", "namespace")
	if len(namespaces) != 1 {
		file.fail("UserConfig.Namespaces", fmt.Sprintf("must list one namespace, not %d", len(namespaces)))
		return Config{}
	}
	namespace := namespaces[0]
	namespace.where = "" // there is only one
	var cfg Config
	for _, q := range namespace.list("Queues", "queue") {
		cfg.Queues = append(cfg.Queues, readEntity(q, q.object("Properties")))
		q.refuseUnread()
	}
	for _, t := range namespace.list("Topics", "topic") {
		cfg.Topics = append(cfg.Topics, readTopic(t))
	}
	namespace.refuseUnread()
	return cfg
}

// unmodelled are the properties that Azure's entities have and the local bus's do not.
var unmodelled = []string{
	"AuthorizationRules", "AutoDeleteOnIdle", "ClientAffineProperties", "EnableBatchedOperations", "EnableExpress",
	"EnableFilteringMessagesBeforePublishing", "EnableSubscriptionPartitioning",
	"FilteringMessagesBeforePublishing", "IsAnonymousAccessible", "IsClientAffine", "MaxMessageSizeInKilobytes",
	"Status", "SupportOrdering", "UserMetadata",
}

// readEntity reads the properties p of any kind of entity. A queue has them all.
func readEntity(entity, p object) Queue {
	defer entity.refuseMisplaced(p, "Properties")
	defer p.refuseUnread()
	p.ignore(unmodelled...)
	return Queue{
		Name:                                entity.text("Name"),
		LockDuration:                        p.duration("LockDuration"),
		MaxDeliveryCount:                    p.count("MaxDeliveryCount"),
		RequiresSession:                     p.flag("RequiresSession", false),
		DefaultMessageTimeToLive:            p.duration("DefaultMessageTimeToLive"),
		DeadLetteringOnMessageExpiration:    p.flag("DeadLetteringOnMessageExpiration", false),
		RequiresDuplicateDetection:          p.flag("RequiresDuplicateDetection", false),
		DuplicateDetectionHistoryTimeWindow: p.duration("DuplicateDetectionHistoryTimeWindow"),
		ForwardTo:                           p.text("ForwardTo"),
		ForwardDeadLetteredMessagesTo:       p.text("ForwardDeadLetteredMessagesTo"),
		MaxSizeInMegabytes:                  p.count("MaxSizeInMegabytes"),
		EnablePartitioning:                  p.flag("EnablePartitioning", false),
	}
}

func readTopic(entity object) Topic {
	defer entity.refuseUnread()
	q := readEntity(entity, entity.object("Properties"))
	if q.LockDuration != 0 || q.MaxDeliveryCount != 0 || q.RequiresSession || q.DeadLetteringOnMessageExpiration || q.ForwardTo+q.ForwardDeadLetteredMessagesTo != "" {
		entity.fail("Properties", "cannot set LockDuration, MaxDeliveryCount, RequiresSession, DeadLetteringOnMessageExpiration or a forward on a topic: move them to its subscriptions")
	}
	t := Topic{
		Name:                                q.Name,
		DefaultMessageTimeToLive:            q.DefaultMessageTimeToLive,
		RequiresDuplicateDetection:          q.RequiresDuplicateDetection,
		DuplicateDetectionHistoryTimeWindow: q.DuplicateDetectionHistoryTimeWindow,
		MaxSizeInMegabytes:                  q.MaxSizeInMegabytes,
		EnablePartitioning:                  q.EnablePartitioning,
	}
	for _, s := range entity.list("Subscriptions", "subscription") {
		t.Subscriptions = append(t.Subscriptions, readSubscription(s))
	}
	return t
}

func readSubscription(entity object) Subscription {
	defer entity.refuseUnread()
	p := entity.object("Properties")
	keepOnRuleError := p.flag("DeadLetteringOnFilterEvaluationExceptions", true)
	q := readEntity(entity, p)
	if q.RequiresDuplicateDetection {
		entity.fail("RequiresDuplicateDetection", "belongs on the topic")
	}
	if q.MaxSizeInMegabytes != 0 {
		entity.fail("MaxSizeInMegabytes", "belongs on the topic")
	}
	if q.EnablePartitioning {
		entity.fail("EnablePartitioning", "belongs on the topic")
	}
	s := Subscription{
		Name:                             q.Name,
		LockDuration:                     q.LockDuration,
		MaxDeliveryCount:                 q.MaxDeliveryCount,
		RequiresSession:                  q.RequiresSession,
		DefaultMessageTimeToLive:         q.DefaultMessageTimeToLive,
		DeadLetteringOnMessageExpiration: q.DeadLetteringOnMessageExpiration,
		ForwardTo:                        q.ForwardTo,
		ForwardDeadLetteredMessagesTo:    q.ForwardDeadLetteredMessagesTo,
		DropOnRuleError:                  !keepOnRuleError,
	}
	for _, rule := range entity.list("Rules", "rule") {
		s.Rules = append(s.Rules, readRule(rule))
	}
	return s
}
