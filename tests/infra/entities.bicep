assert targetsComeFirst = map(targetsFirst, queue => queue.name) == ['d', 'c', 'b', 'a']
assert rulesKnowTheirSubscription = map(rules, rule => '${rule.path}/${rule.name}') == ['Shop~Placed/some/big']
assert onlyAnEmptyListAcceptsAll = builtInRules == [
  { path: 't/all', name: 'accept-all', sql: '1=1' }
  { path: 'Shop~Placed/some', name: 'accept-all', sql: '1=0' }
  { path: 'Shop~Placed/some', name: '$Default', sql: '1=0' }
]
