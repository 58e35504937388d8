// Creates or overwrites every entity that it is given. A property that is null takes Azure's default.

import { armName, armPathOf } from '../lists.bicep'

param namespaceName string
param queues array
param topics array
param subscriptions array

func hopsFrom(name string?, known object) int => known[?toLower(name ?? '')] ?? 0

// How far each queue is from the end of its chain of forwarding. Each round learns one more hop.
var hops = reduce(
  range(0, length(queues)),
  {},
  (known, round) =>
    toObject(
      queues,
      queue => toLower(queue.name),
      queue => 1 + max(hopsFrom(queue.?forwardTo, any(known)), hopsFrom(queue.?forwardDeadLettersTo, any(known)))
    )
)
var targetsFirst = sort(queues, (a, b) => hops[toLower(a.name)] < hops[toLower(b.name)])

var ruled = filter(subscriptions, entry => entry.?rules != null)
var rules = flatten(map(ruled, entry => map(entry.rules, rule => union(rule, { path: armPathOf(entry) }))))

// A template cannot delete a rule, so one that must accept nothing is overwritten. Azure gives a new
// subscription $Default, which accepts every message, and may remove it whenever a rule is written.
// So no message depends on that rule, and accept-all does its work for an empty list.
var builtInRules = flatten(map(
  ruled,
  entry =>
    empty(entry.rules)
      ? [{ path: armPathOf(entry), name: 'accept-all', sql: '1=1' }]
      : [{ path: armPathOf(entry), name: 'accept-all', sql: '1=0' }, { path: armPathOf(entry), name: '$Default', sql: '1=0' }]
))

resource namespace 'Microsoft.ServiceBus/namespaces@2021-11-01' existing = {
  name: namespaceName
}

resource allTopics 'Microsoft.ServiceBus/namespaces/topics@2021-11-01' = [
  for topic in topics: {
    parent: namespace
    name: armName(topic.name)
    properties: {
      defaultMessageTimeToLive: topic.?timeToLive
      requiresDuplicateDetection: topic.?duplicateDetection ?? false
      duplicateDetectionHistoryTimeWindow: topic.?duplicateWindow
    }
  }
]

// One at a time, because a queue can forward only to an entity that exists.
@batchSize(1)
resource allQueues 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' = [
  for queue in targetsFirst: {
    parent: namespace
    name: armName(queue.name)
    dependsOn: [allTopics]
    properties: {
      lockDuration: queue.?lockDuration
      maxDeliveryCount: queue.?maxDeliveryCount
      requiresSession: queue.?sessions ?? false
      defaultMessageTimeToLive: queue.?timeToLive
      deadLetteringOnMessageExpiration: queue.?deadLetterOnExpiry ?? false
      requiresDuplicateDetection: queue.?duplicateDetection ?? false
      duplicateDetectionHistoryTimeWindow: queue.?duplicateWindow
      forwardTo: queue.?forwardTo
      forwardDeadLetteredMessagesTo: queue.?forwardDeadLettersTo
    }
  }
]

resource allSubscriptions 'Microsoft.ServiceBus/namespaces/topics/subscriptions@2021-11-01' = [
  for entry in subscriptions: {
    name: '${namespaceName}/${armPathOf(entry)}'
    dependsOn: [allTopics, allQueues]
    properties: {
      lockDuration: entry.lockDuration
      maxDeliveryCount: entry.maxDeliveryCount
      requiresSession: entry.?sessions ?? false
      defaultMessageTimeToLive: entry.?timeToLive
      deadLetteringOnMessageExpiration: entry.deadLetterOnExpiry
      deadLetteringOnFilterEvaluationExceptions: true
      forwardTo: entry.?forwardTo
      forwardDeadLetteredMessagesTo: entry.?forwardDeadLettersTo
    }
  }
]

resource namedRules 'Microsoft.ServiceBus/namespaces/topics/subscriptions/rules@2021-11-01' = [
  for rule in rules: {
    name: '${namespaceName}/${rule.path}/${rule.name}'
    dependsOn: [allSubscriptions]
    properties: {
      filterType: rule.?correlation != null ? 'CorrelationFilter' : 'SqlFilter'
      correlationFilter: rule.?correlation
      // A rule with neither filter fails the deployment here, rather than accept every message.
      sqlFilter: rule.?correlation != null ? null : { sqlExpression: rule.sql }
      action: rule.?action != null ? { sqlExpression: rule.action } : {}
    }
  }
]

// After the named rules, so that there is no moment at which a wanted message matches nothing.
@batchSize(1)
resource overwrittenRules 'Microsoft.ServiceBus/namespaces/topics/subscriptions/rules@2021-11-01' = [
  for rule in builtInRules: {
    name: '${namespaceName}/${rule.path}/${rule.name}'
    dependsOn: [allSubscriptions, namedRules]
    properties: {
      filterType: 'SqlFilter'
      sqlFilter: { sqlExpression: rule.sql }
    }
  }
]

// The endpoint is https://HOST:443/, and the domain differs from cloud to cloud.
output fullyQualifiedNamespace string = split(split(namespace.properties.serviceBusEndpoint, '/')[2], ':')[0]
