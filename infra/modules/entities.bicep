// Creates or overwrites every entity that it is given.

import { replyEntity, requestQueue, requestSubscription } from '../types.bicep'

param namespaceName string
param queues requestQueue[]
param topics string[]
param subscriptions requestSubscription[]
param replyEntities replyEntity[]
param lockDuration string
param maxDeliveryCount int

var defaultReplyTimeToLive = 'P14D'

resource namespace 'Microsoft.ServiceBus/namespaces@2021-11-01' existing = {
  name: namespaceName
}

resource requestQueues 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' = [
  for queue in queues: {
    parent: namespace
    name: queue.name
    properties: {
      lockDuration: lockDuration
      maxDeliveryCount: maxDeliveryCount
      requiresSession: queue.?sessions ?? false
      deadLetteringOnMessageExpiration: true
    }
  }
]

resource requestTopics 'Microsoft.ServiceBus/namespaces/topics@2021-11-01' = [
  for topic in topics: {
    parent: namespace
    name: topic
  }
]

resource requestSubscriptions 'Microsoft.ServiceBus/namespaces/topics/subscriptions@2021-11-01' = [
  for entry in subscriptions: {
    name: '${namespaceName}/${entry.topic}/${entry.name}'
    dependsOn: [requestTopics, replyTopics]
    properties: {
      lockDuration: lockDuration
      maxDeliveryCount: maxDeliveryCount
      requiresSession: entry.?sessions ?? false
      deadLetteringOnMessageExpiration: true
      deadLetteringOnFilterEvaluationExceptions: true
    }
  }
]

// Duplicate detection drops the second reply of a request that ran twice.
resource replyQueues 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' = [
  for entity in filter(replyEntities, entity => entity.?kind != 'topic'): {
    parent: namespace
    name: entity.name
    properties: {
      requiresSession: entity.?sessions ?? false
      defaultMessageTimeToLive: entity.?timeToLive ?? defaultReplyTimeToLive
      requiresDuplicateDetection: true
    }
  }
]

resource replyTopics 'Microsoft.ServiceBus/namespaces/topics@2021-11-01' = [
  for entity in filter(replyEntities, entity => entity.?kind == 'topic'): {
    parent: namespace
    name: entity.name
    properties: {
      defaultMessageTimeToLive: entity.?timeToLive ?? defaultReplyTimeToLive
      requiresDuplicateDetection: true
    }
  }
]

// The endpoint is https://HOST:443/, and the domain differs from cloud to cloud.
output fullyQualifiedNamespace string = split(split(namespace.properties.serviceBusEndpoint, '/')[2], ':')[0]
