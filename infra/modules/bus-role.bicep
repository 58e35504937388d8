// Gives one principal one role on each entity named, and none on the namespace.
// The names are spelled as Resource Manager spells them.

param namespaceName string
param roleId string
param principalId string

@description('Needed for a new identity, which the directory may not know yet. Left out, Azure looks it up.')
param principalType 'ServicePrincipal'?

param queueNames string[] = []
param topicNames string[] = []

@description('Each is TOPIC/SUBSCRIPTION.')
param subscriptionPaths string[] = []

var grant = {
  roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', roleId)
  principalId: principalId
  principalType: principalType
}

resource queues 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' existing = [
  for name in queueNames: { name: '${namespaceName}/${name}' }
]

resource topics 'Microsoft.ServiceBus/namespaces/topics@2021-11-01' existing = [
  for name in topicNames: { name: '${namespaceName}/${name}' }
]

resource subscriptions 'Microsoft.ServiceBus/namespaces/topics/subscriptions@2021-11-01' existing = [
  for path in subscriptionPaths: { name: '${namespaceName}/${path}' }
]

resource onQueues 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for (name, i) in queueNames: {
    name: guid(queues[i].id, principalId, roleId)
    scope: queues[i]
    properties: grant
  }
]

resource onTopics 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for (name, i) in topicNames: {
    name: guid(topics[i].id, principalId, roleId)
    scope: topics[i]
    properties: grant
  }
]

resource onSubscriptions 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for (path, i) in subscriptionPaths: {
    name: guid(subscriptions[i].id, principalId, roleId)
    scope: subscriptions[i]
    properties: grant
  }
]
