assert settingsAreDerived = derivedSettings == {
  SBFUNC_LOCK_DURATION: 'PT1M'
  SBFUNC_REPLY_ALLOW: 'replies,results'
}
assert queuesHaveTheirDefaults = ownQueues == [
  { name: 'requests', lockDuration: 'PT1M', maxDeliveryCount: 10, deadLetterOnExpiry: true }
  { name: 'replies', sessions: true, timeToLive: 'PT1H', duplicateDetection: true }
]
assert unreadRepliesExpire = replies[1].timeToLive == 'PT1H'
assert noAlertWatchesNothing = map(alerts, alert => alert.name) == ['dead-letters', 'backlog']
assert eachTopicIsWrittenOnce = map(ownTopics, entity => entity.name) == ['results', 'events']
assert subscriptionsAreListenedOn = armPathsOf(listenedSubscriptions) == ['events/a', 'events/b']
