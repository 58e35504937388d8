// The app's own names and values are in main.parameters.json.
targetScope = 'subscription'

import { armNamesOf, armPathsOf, firstOfEachName, keysOf, namesOf, owned } from 'lists.bicep'
import { destination, instanceCounts, requestQueue, requestSubscription, settings, topic } from 'types.bicep'

@description('The azd environment. It names the resource group.')
@minLength(1)
@maxLength(64)
param environmentName string

@description('A region that offers Flex Consumption.')
@minLength(1)
param location string

@description('Who may send requests, read replies and resubmit dead letters. azd passes the deploying user.')
param principalId string = ''

@description('The resource id of a Standard or Premium namespace in this subscription. Empty makes a new one.')
param existingNamespaceId string = ''

@description('The resource id of a subnet for the app to join, so that it can reach private addresses. It must be delegated to Microsoft.App/environments.')
param subnetId string = ''

@description('The queues that the functions listen on.')
param queues requestQueue[]

@description('The topic subscriptions that the functions listen on.')
param subscriptions requestSubscription[]

@description('The properties of topics. A topic that only a subscription names is created with none.')
param topics topic[] = []

@description('The queues and topics that replies may go to. By default they detect duplicates, and keep a reply for an hour, so that unread ones cannot fill them.')
param replyEntities destination[]

@description('The queues and topics that the app may send to, by handler.Send or from a command or an endpoint. One that is also listed above needs only its name.')
param sendsTo destination[] = []

@description('The lock on a request, in ISO 8601, from PT5S to PT5M. An entry may have its own.')
param lockDuration string

@description('The delivery on which the broker gives up. Every restart of the app can spend one, so keep it far above SBFUNC_MAX_ATTEMPTS. An entry may have its own.')
@minValue(1)
param maxDeliveryCount int

@description('Settings of the function app. They win over those that the template derives.')
param appSettings settings

@description('Who is told of the alerts. If empty, they show only in the portal.')
param alertEmail string = ''

@description('An alert fires when more messages than this have been waiting in a queue or topic for 15 minutes on end.')
@minValue(0)
param backlogThreshold int = 1000

@description('An alert fires when more retries than this have been waiting in a retry queue for 15 minutes on end.')
@minValue(0)
param waitingRetriesThreshold int = 0

@description('The limit on scaling out.')
@minValue(1)
@maxValue(1000)
param maximumInstanceCount int = 40

@description('The instances that stay running, and are billed, while the app is idle. They spare a caller the cold start.')
param alwaysReady instanceCounts = {}

@allowed([512, 2048, 4096])
param instanceMemoryMB int = 2048

var ownsNamespace = empty(existingNamespaceId)

// An entry wins over the defaults that it is merged with.
var requestDefaults = { lockDuration: lockDuration, maxDeliveryCount: maxDeliveryCount, deadLetterOnExpiry: true }
var requestQueues = map(queues, queue => union(requestDefaults, queue))
var requestSubscriptions = map(subscriptions, entry => union(requestDefaults, entry))
var triggers = filter(concat(requestQueues, requestSubscriptions), entry => entry.?listen ?? empty(entry.?forwardTo))

// Duplicate detection drops the second copy of a retry, or the second reply, after a crash.
var retryQueues = map(
  filter(triggers, owner => owner.?retryQueue != null),
  owner => union(requestDefaults, { lockDuration: owner.lockDuration, duplicateDetection: true }, owner.retryQueue)
)
var replies = map(replyEntities, entity => union({ timeToLive: 'PT1H', duplicateDetection: true }, entity))

var subscribedTopics = map(subscriptions, entry => { name: entry.topic })
var destinations = concat(replies, sendsTo)
var topicKeys = keysOf(concat(topics, subscribedTopics, filter(destinations, entity => entity.?kind == 'topic')))
var destinationTopics = filter(destinations, entity => contains(topicKeys, toLower(entity.name)))
var destinationQueues = filter(destinations, entity => !contains(topicKeys, toLower(entity.name)))
var replyTopics = filter(replies, entity => contains(topicKeys, toLower(entity.name)))
var replyQueues = filter(replies, entity => !contains(topicKeys, toLower(entity.name)))

// Writing an entity resets each property that the template does not name, such as its forwarding.
// So in someone else's namespace it writes only the entities that ask for it.
var ownQueues = firstOfEachName(owned(concat(requestQueues, retryQueues, destinationQueues), ownsNamespace))
var ownTopics = firstOfEachName(owned(concat(topics, destinationTopics, subscribedTopics), ownsNamespace))
var ownSubscriptions = owned(requestSubscriptions, ownsNamespace)

var listenedOn = concat(triggers, retryQueues)
var listenedQueues = filter(listenedOn, entry => !contains(entry, 'topic'))
var listenedSubscriptions = filter(listenedOn, entry => contains(entry, 'topic'))

// One setting serves every function, so it is given only where it is true of them all.
var locks = union(map(listenedOn, entry => entry.lockDuration), []) // union drops repeats
var knowsTheLock = length(locks) == 1 && length(owned(listenedOn, ownsNamespace)) == length(listenedOn)

var derivedSettings = union(
  // Without this, the handler asks the broker.
  knowsTheLock ? { SBFUNC_LOCK_DURATION: locks[0] } : {},
  // A reply that the identity may not send is then refused before the process runs, not after.
  empty(replyEntities) ? {} : { SBFUNC_REPLY_ALLOW: join(namesOf(replyEntities), ',') }
)

// Service Bus counts a subscription's messages under its topic.
var listenedTopics = map(listenedSubscriptions, entry => { name: entry.topic })
var alerts = filter(
  [
    {
      name: 'dead-letters'
      description: 'Messages were dead-lettered. "sbfunc dlq list" shows why.'
      entities: concat(queues, retryQueues, subscribedTopics)
      metric: 'DeadletteredMessages'
      threshold: 0
      lasting: false
    }
    {
      name: 'backlog'
      description: 'The app is not keeping up with its messages. "sbfunc status" shows where they wait.'
      entities: concat(listenedQueues, listenedTopics)
      metric: 'ActiveMessages'
      threshold: backlogThreshold
      lasting: true
    }
    {
      name: 'waiting-retries'
      description: 'Failed messages are waiting for another attempt, which the portal counts as success. "sbfunc status" shows them.'
      entities: retryQueues
      metric: 'ScheduledMessages'
      threshold: waitingRetriesThreshold
      lasting: true
    }
  ],
  alert => !empty(alert.entities)
)

var suffix = uniqueString(subscription().id, environmentName, location)
var tags = { 'azd-env-name': environmentName }

var namespaceId = ownsNamespace
  ? resourceId(subscription().subscriptionId, group.name, 'Microsoft.ServiceBus/namespaces', 'sb-${suffix}')
  : existingNamespaceId
var namespaceGroup = split(namespaceId, '/')[4]
var namespaceName = split(namespaceId, '/')[8]

var dataOwner = '090c5cfd-751d-490a-894a-3ce6f1109419'
var dataReceiver = '4f6d3b9b-027b-4f4c-9142-0e5a2a2247e0'
var dataSender = '69a216fc-b8fb-44d8-bc22-1f3c2cd27a39'

resource group 'Microsoft.Resources/resourceGroups@2024-03-01' = {
  name: 'rg-${environmentName}'
  location: location
  tags: tags
}

module identity 'modules/identity.bicep' = {
  name: 'identity'
  scope: group
  params: { name: 'id-${suffix}', location: location, tags: tags }
}

module storage 'modules/storage.bicep' = {
  name: 'storage'
  scope: group
  params: { name: 'st${suffix}', location: location, tags: tags, appPrincipalId: identity.outputs.principalId }
}

module monitoring 'modules/monitoring.bicep' = {
  name: 'monitoring'
  scope: group
  params: { suffix: suffix, location: location, tags: tags, appPrincipalId: identity.outputs.principalId }
}

module namespace 'modules/namespace.bicep' = if (ownsNamespace) {
  name: 'namespace'
  scope: group
  params: { name: namespaceName, location: location, tags: tags }
}

// Deployments into the namespace's group carry the suffix, because other apps may share that group.
module entities 'modules/entities.bicep' = {
  name: 'entities-${suffix}'
  scope: resourceGroup(namespaceGroup)
  dependsOn: [namespace]
  params: {
    namespaceName: namespaceName
    queues: ownQueues
    topics: ownTopics
    subscriptions: ownSubscriptions
  }
}

// The host scales by the length of the backlog only if it may manage the entity.
// An owner may also send, which a retry queue needs.
module appReceives 'modules/bus-role.bicep' = {
  name: 'app-receives-${suffix}'
  scope: resourceGroup(namespaceGroup)
  dependsOn: [entities]
  params: {
    namespaceName: namespaceName
    roleId: dataOwner
    principalId: identity.outputs.principalId
    principalType: 'ServicePrincipal'
    queueNames: armNamesOf(listenedQueues)
    subscriptionPaths: armPathsOf(listenedSubscriptions)
  }
}

module appSends 'modules/bus-role.bicep' = {
  name: 'app-sends-${suffix}'
  scope: resourceGroup(namespaceGroup)
  dependsOn: [entities]
  params: {
    namespaceName: namespaceName
    roleId: dataSender
    principalId: identity.outputs.principalId
    principalType: 'ServicePrincipal'
    queueNames: armNamesOf(destinationQueues)
    topicNames: armNamesOf(destinationTopics)
  }
}

// A dead-letter queue has no roles of its own: reading it takes the right to receive from its parent.
module userReceives 'modules/bus-role.bicep' = if (!empty(principalId)) {
  name: 'user-receives-${suffix}'
  scope: resourceGroup(namespaceGroup)
  dependsOn: [entities]
  params: {
    namespaceName: namespaceName
    roleId: dataReceiver
    principalId: principalId
    queueNames: armNamesOf(concat(queues, retryQueues, replyQueues))
    topicNames: armNamesOf(replyTopics)
    subscriptionPaths: armPathsOf(subscriptions)
  }
}

module userSends 'modules/bus-role.bicep' = if (!empty(principalId)) {
  name: 'user-sends-${suffix}'
  scope: resourceGroup(namespaceGroup)
  dependsOn: [entities]
  params: {
    namespaceName: namespaceName
    roleId: dataSender
    principalId: principalId
    queueNames: armNamesOf(concat(queues, retryQueues))
    topicNames: armNamesOf(subscribedTopics)
  }
}

module app 'modules/app.bicep' = {
  name: 'app'
  scope: group
  dependsOn: [appReceives, appSends]
  params: {
    suffix: suffix
    location: location
    tags: tags
    identityId: identity.outputs.id
    subnetId: subnetId
    maximumInstanceCount: maximumInstanceCount
    instanceMemoryMB: instanceMemoryMB
    alwaysReady: alwaysReady
    packageContainerUrl: storage.outputs.packageContainerUrl
    appSettings: union(
      {
        AzureWebJobsStorage__accountName: storage.outputs.name
        AzureWebJobsStorage__credential: 'managedidentity'
        AzureWebJobsStorage__clientId: identity.outputs.clientId
        ServiceBusConnection__fullyQualifiedNamespace: entities.outputs.fullyQualifiedNamespace
        ServiceBusConnection__credential: 'managedidentity'
        ServiceBusConnection__clientId: identity.outputs.clientId
        APPLICATIONINSIGHTS_CONNECTION_STRING: monitoring.outputs.connectionString
        APPLICATIONINSIGHTS_AUTHENTICATION_STRING: 'ClientId=${identity.outputs.clientId};Authorization=AAD'
      },
      derivedSettings,
      appSettings
    )
  }
}

module alerting 'modules/alerts.bicep' = {
  name: 'alerts'
  scope: group
  dependsOn: [entities]
  params: {
    suffix: suffix
    tags: tags
    namespaceId: namespaceId
    alerts: alerts
    email: alertEmail
  }
}

output AZURE_RESOURCE_GROUP string = group.name
output AZURE_FUNCTION_APP_NAME string = app.outputs.name
output AZURE_FUNCTION_APP_PRINCIPAL_ID string = identity.outputs.principalId
output SERVICEBUS_NAMESPACE string = entities.outputs.fullyQualifiedNamespace
