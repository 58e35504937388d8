assert onlyWhatAsksIsWritten = namesOf(ownQueues) == ['orders-retry'] && empty(ownTopics) && armPathsOf(ownSubscriptions) == ['events/a']
assert lockIsLeftToTheBroker = empty(derivedSettings)
assert rolesAreStillGiven = namesOf(listenedQueues) == ['orders', 'orders-retry'] && namesOf(destinationQueues) == ['mail']
