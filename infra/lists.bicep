// Functions on lists of entities. Service Bus ignores the case of a name, so these do too.

@export()
func keysOf(entities array) string[] => map(entities, entity => toLower(entity.name))

@export()
@description('Drops each entity whose name came earlier, since a deployment may write a resource only once.')
func firstOfEachName(entities array) array =>
  map(union(keysOf(entities), []), key => first(filter(entities, entity => toLower(entity.name) == key)))

@export()
func namesOf(entities array) string[] => map(firstOfEachName(entities), entity => entity.name)

@export()
@description('A name as Resource Manager spells it, since a slash there would start the name of a child resource.')
func armName(name string) string => replace(name, '/', '~')

@export()
func armNamesOf(entities array) string[] => map(namesOf(entities), name => armName(name))

@export()
func armPathOf(entry object) string => '${armName(entry.topic)}/${entry.name}'

@export()
func armPathsOf(subscriptions array) string[] => map(subscriptions, entry => armPathOf(entry))

@export()
@description('The entities that the template writes.')
func owned(entities array, byDefault bool) array => filter(entities, entity => entity.?create ?? byDefault)
