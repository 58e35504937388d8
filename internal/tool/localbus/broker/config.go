package broker

import (
	"cmp"
	"iter"
	"time"
)

// Config lists a namespace's entities. Fields have Azure's names, and zero values mean Azure's defaults.
type Config struct {
	Queues []Queue
	Topics []Topic

	// Warnings name what the entities' file asks for and the bus ignores.
	Warnings []string
}

// Queue describes a queue.
type Queue struct {
	Name                                string
	LockDuration                        time.Duration // default 1 minute
	MaxDeliveryCount                    int           // default 10
	RequiresSession                     bool
	DefaultMessageTimeToLive            time.Duration // default for ever
	DeadLetteringOnMessageExpiration    bool
	RequiresDuplicateDetection          bool
	DuplicateDetectionHistoryTimeWindow time.Duration // default 10 minutes
	ForwardTo                           string        // a queue or topic
	ForwardDeadLetteredMessagesTo       string        // a queue or topic
	MaxSizeInMegabytes                  int           // default 80 GB; sends are refused once it is reached
	EnablePartitioning                  bool          // 16 partitions, each with sequence numbers of its own
}

// Topic describes a topic. Its fields mean what a Queue's do.
type Topic struct {
	Name                                string
	DefaultMessageTimeToLive            time.Duration
	RequiresDuplicateDetection          bool
	DuplicateDetectionHistoryTimeWindow time.Duration
	MaxSizeInMegabytes                  int
	EnablePartitioning                  bool // for its subscriptions too
	Subscriptions                       []Subscription
}

// Subscription describes a subscription. Its fields mean what a Queue's do.
type Subscription struct {
	Name                             string
	LockDuration                     time.Duration
	MaxDeliveryCount                 int
	RequiresSession                  bool
	DefaultMessageTimeToLive         time.Duration
	DeadLetteringOnMessageExpiration bool
	ForwardTo                        string
	ForwardDeadLetteredMessagesTo    string
	Rules                            []Rule // a message must match one; with none, all messages do
	DropOnRuleError                  bool   // the opposite of Azure's DeadLetteringOnFilterEvaluationExceptions
}

func (q Queue) withDefaults() Queue {
	q.LockDuration = cmp.Or(q.LockDuration, time.Minute)
	q.MaxDeliveryCount = cmp.Or(q.MaxDeliveryCount, 10)
	q.DuplicateDetectionHistoryTimeWindow = cmp.Or(q.DuplicateDetectionHistoryTimeWindow, 10*time.Minute)
	q.MaxSizeInMegabytes = cmp.Or(q.MaxSizeInMegabytes, largestSize)
	return q
}

func (t Topic) settings() Queue {
	return Queue{
		Name:                                t.Name,
		DefaultMessageTimeToLive:            t.DefaultMessageTimeToLive,
		RequiresDuplicateDetection:          t.RequiresDuplicateDetection,
		DuplicateDetectionHistoryTimeWindow: t.DuplicateDetectionHistoryTimeWindow,
		MaxSizeInMegabytes:                  t.MaxSizeInMegabytes,
		EnablePartitioning:                  t.EnablePartitioning,
	}
}

func (s Subscription) settings(parent Topic) Queue {
	return Queue{
		Name:                             parent.Name + "/Subscriptions/" + s.Name,
		LockDuration:                     s.LockDuration,
		MaxDeliveryCount:                 s.MaxDeliveryCount,
		RequiresSession:                  s.RequiresSession,
		DefaultMessageTimeToLive:         s.DefaultMessageTimeToLive,
		DeadLetteringOnMessageExpiration: s.DeadLetteringOnMessageExpiration,
		ForwardTo:                        s.ForwardTo,
		ForwardDeadLetteredMessagesTo:    s.ForwardDeadLetteredMessagesTo,
		EnablePartitioning:               parent.EnablePartitioning,
	}
}

// all yields every entity's settings, named by its path.
func (c Config) all() iter.Seq2[Kind, Queue] {
	return func(yield func(Kind, Queue) bool) {
		for _, q := range c.Queues {
			if !yield(KindQueue, q) {
				return
			}
		}
		for _, t := range c.Topics {
			if !yield(KindTopic, t.settings()) {
				return
			}
			for _, s := range t.Subscriptions {
				if !yield(KindSubscription, s.settings(t)) {
					return
				}
			}
		}
	}
}

// Find returns the settings of a queue, a topic or a "topic/Subscriptions/name",
// in any letter case, with the defaults filled in.
func (c Config) Find(path string) (Queue, bool) {
	for _, q := range c.all() {
		if key(q.Name) == key(path) {
			return q.withDefaults(), true
		}
	}
	return Queue{}, false
}

// Rules returns the rules of a "topic/Subscriptions/name", in any letter case.
func (c Config) Rules(path string) []Rule {
	for _, t := range c.Topics {
		for _, s := range t.Subscriptions {
			if key(s.settings(t).Name) == key(path) {
				return s.Rules
			}
		}
	}
	return nil
}
