// The parameters for each file of assertions in this folder. .ci/bicep runs them.

test plain 'main-plain.bicep' = {
  params: {
    environmentName: 'test'
    location: 'test'
    lockDuration: 'PT1M'
    maxDeliveryCount: 10
    appSettings: {}
    queues: [{ name: 'requests' }]
    subscriptions: [{ topic: 'events', name: 'a' }, { topic: 'events', name: 'b', sessions: true }]
    replyEntities: [{ name: 'replies', sessions: true, timeToLive: 'PT1H' }, { name: 'results', kind: 'topic' }]
  }
}

test everything 'main-everything.bicep' = {
  params: {
    environmentName: 'test'
    location: 'test'
    lockDuration: 'PT1M'
    maxDeliveryCount: 10
    appSettings: {}
    queues: [
      { name: 'orders', lockDuration: 'PT5M', maxDeliveryCount: 2, retryQueue: { name: 'orders-retry' } }
      { name: 'inbox', forwardTo: 'orders', maxDeliveryCount: 1 }
    ]
    subscriptions: [
      { topic: 'events', name: 'ledger', sessions: true, maxDeliveryCount: 8, retryQueue: { name: 'ledger-retry' } }
      { topic: 'events', name: 'audit', listen: false, maxDeliveryCount: 1 }
    ]
    topics: [{ name: 'Events', duplicateDetection: true }]
    replyEntities: [{ name: 'replies' }]
    sendsTo: [{ name: 'ORDERS' }, { name: 'events' }, { name: 'mail' }]
  }
}

test existing 'main-existing.bicep' = {
  params: {
    environmentName: 'test'
    location: 'test'
    existingNamespaceId: 'any'
    lockDuration: 'PT1M'
    maxDeliveryCount: 10
    appSettings: {}
    queues: [{ name: 'orders', retryQueue: { name: 'orders-retry', create: true } }]
    subscriptions: [{ topic: 'events', name: 'a', create: true }]
    replyEntities: []
    sendsTo: [{ name: 'mail' }]
  }
}

test slashes 'main-slashes.bicep' = {
  params: {
    environmentName: 'test'
    location: 'test'
    lockDuration: 'PT1M'
    maxDeliveryCount: 10
    appSettings: {}
    queues: [{ name: 'shop/orders' }]
    subscriptions: [{ topic: 'Shop.Contracts/OrderPlaced', name: 'billing' }]
    replyEntities: [{ name: 'shop/replies' }]
  }
}

test shared 'main-shared.bicep' = {
  params: {
    environmentName: 'test'
    location: 'test'
    appSettings: {}
  }
}

test alerts 'alerts.bicep' = {
  params: {
    suffix: 'test'
    tags: {}
    namespaceId: 'any'
    email: ''
    alerts: []
  }
}

test entities 'entities.bicep' = {
  params: {
    namespaceName: 'test'
    topics: []
    queues: [
      { name: 'a', forwardTo: 'B' }
      { name: 'b', forwardTo: 'events', forwardDeadLettersTo: 'c' }
      { name: 'c', forwardTo: 'd' }
      { name: 'd' }
    ]
    subscriptions: [
      { topic: 't', name: 'untouched' }
      { topic: 't', name: 'all', rules: [] }
      { topic: 'Shop/Placed', name: 'some', rules: [{ name: 'big', sql: 'total > 9' }] }
    ]
  }
}
