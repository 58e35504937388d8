// The locks differ.
assert settingsFitEveryFunction = derivedSettings == { SBFUNC_REPLY_ALLOW: 'replies' }
assert retryQueueHasItsOwnersLockAndNoExpiry = retryQueues[0] == {
  name: 'orders-retry'
  lockDuration: 'PT5M'
  maxDeliveryCount: 10
  deadLetterOnExpiry: true
  duplicateDetection: true
}
assert eachQueueIsWrittenOnce = map(ownQueues, entity => entity.name) == ['orders', 'inbox', 'orders-retry', 'ledger-retry', 'replies', 'mail']
assert topicKeepsItsProperties = ownTopics == [{ name: 'Events', duplicateDetection: true }]
assert appOwnsWhatItListensOn = namesOf(listenedQueues) == ['orders', 'orders-retry', 'ledger-retry'] && armPathsOf(listenedSubscriptions) == ['events/ledger']
assert appSendsToEachDestination = namesOf(destinationQueues) == ['replies', 'ORDERS', 'mail'] && namesOf(destinationTopics) == ['events']
assert eachAlertHasItsEntities = toObject(alerts, alert => alert.metric, alert => namesOf(alert.entities)) == {
  DeadletteredMessages: ['orders', 'inbox', 'orders-retry', 'ledger-retry', 'events']
  ActiveMessages: ['orders', 'orders-retry', 'ledger-retry', 'events']
  ScheduledMessages: ['orders-retry', 'ledger-retry']
}
