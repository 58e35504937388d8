// A throwaway namespace with the entities of emulator.json, for make test-live.

param location string = resourceGroup().location

var entities = loadJsonContent('emulator.json').UserConfig.Namespaces[0]
var events = entities.Topics[0]

resource namespace 'Microsoft.ServiceBus/namespaces@2021-11-01' = {
  name: 'sbfunc-test-${uniqueString(resourceGroup().id)}'
  location: location
  sku: { name: 'Standard' } // Basic has no sessions or topics
}

resource queues 'Microsoft.ServiceBus/namespaces/queues@2021-11-01' = [
  for queue in entities.Queues: {
    parent: namespace
    name: queue.Name
    properties: {
      lockDuration: queue.Properties.LockDuration
      maxDeliveryCount: queue.Properties.MaxDeliveryCount
      requiresSession: queue.Properties.RequiresSession
    }
  }
]

resource topic 'Microsoft.ServiceBus/namespaces/topics@2021-11-01' = {
  parent: namespace
  name: events.Name
}

resource subscriptions 'Microsoft.ServiceBus/namespaces/topics/subscriptions@2021-11-01' = [
  for subscription in events.Subscriptions: {
    parent: topic
    name: subscription.Name
    properties: {
      lockDuration: subscription.Properties.LockDuration
      maxDeliveryCount: subscription.Properties.MaxDeliveryCount
    }
  }
]

// No Manage right, since the handler must not need it.
resource key 'Microsoft.ServiceBus/namespaces/AuthorizationRules@2021-11-01' = {
  parent: namespace
  name: 'test'
  properties: { rights: ['Listen', 'Send'] }
}

output namespaceName string = namespace.name
