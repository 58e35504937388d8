var shared = loadJsonContent('shared.json')
func sorted(names array) array => sort(union(names, []), (a, b) => a < b)

assert queuesAreWritten = ownQueues == shared.written.queues
assert topicsAreWritten = ownTopics == shared.written.topics
assert subscriptionsAreWritten = ownSubscriptions == shared.written.subscriptions
assert appMayReceive = sorted(concat(keysOf(listenedQueues), map(listenedSubscriptions, entry => '${entry.topic}/subscriptions/${entry.name}'))) == shared.listensOn
assert appMaySend = sorted(keysOf(concat(listenedQueues, destinationQueues, destinationTopics))) == shared.maySendTo
