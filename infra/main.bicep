// The app's own names and values are in main.parameters.json.
targetScope = 'subscription'

import { replyEntity, requestQueue, requestSubscription, settings } from 'types.bicep'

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

@description('The queues that the functions listen on.')
param queues requestQueue[]

@description('The topic subscriptions that the functions listen on.')
param subscriptions requestSubscription[]

@description('The queues and topics that replies may go to.')
param replyEntities replyEntity[]

@description('The lock on a request, in ISO 8601, from PT5S to PT5M.')
param lockDuration string

@description('The delivery on which the broker gives up. The handler stops at half of it, which leaves room for crashes.')
@minValue(1)
param maxDeliveryCount int

@description('Settings of the function app. They win over those that the template derives.')
param appSettings settings

@description('Who is told of dead letters. If empty, the alert shows only in the portal.')
param alertEmail string = ''

@description('The limit on scaling out.')
@minValue(1)
@maxValue(1000)
param maximumInstanceCount int = 40

@allowed([512, 2048, 4096])
param instanceMemoryMB int = 2048

var suffix = uniqueString(subscription().id, environmentName, location)
var tags = { 'azd-env-name': environmentName }

var ownsNamespace = empty(existingNamespaceId)
var namespaceId = ownsNamespace
  ? resourceId(subscription().subscriptionId, group.name, 'Microsoft.ServiceBus/namespaces', 'sb-${suffix}')
  : existingNamespaceId
var namespaceGroup = split(namespaceId, '/')[4]
var namespaceName = split(namespaceId, '/')[8]

// Writing an entity resets each property that the template does not name, such as its forwarding.
// So in someone else's namespace it writes only the entities that ask for it.
var ownQueues = filter(queues, queue => queue.?create ?? ownsNamespace)
var ownSubscriptions = filter(subscriptions, entry => entry.?create ?? ownsNamespace)
var ownTopics = map(filter(subscriptions, entry => entry.?createTopic ?? ownsNamespace), entry => entry.topic)
var ownReplyEntities = filter(replyEntities, entity => entity.?create ?? ownsNamespace)
var ownsEveryLock = length(ownQueues) == length(queues) && length(ownSubscriptions) == length(subscriptions)

var queueNames = map(queues, queue => queue.name)
var topicNames = union(map(subscriptions, entry => entry.topic), []) // union drops repeats
var subscriptionPaths = map(subscriptions, entry => '${entry.topic}/${entry.name}')
var replyQueueNames = map(filter(replyEntities, entity => entity.?kind != 'topic'), entity => entity.name)
var replyTopicNames = map(filter(replyEntities, entity => entity.?kind == 'topic'), entity => entity.name)

var derivedSettings = union(
  { SBFUNC_MAX_ATTEMPTS: string(max(1, maxDeliveryCount / 2)) },
  // Where the template did not set the lock, the handler asks the broker.
  ownsEveryLock ? { SBFUNC_LOCK_DURATION: lockDuration } : {},
  // A reply that the identity may not send is then refused before the process runs, not after.
  empty(replyEntities) ? {} : { SBFUNC_REPLY_ALLOW: join(map(replyEntities, entity => entity.name), ',') }
)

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
    topics: union(ownTopics, [])
    subscriptions: ownSubscriptions
    replyEntities: ownReplyEntities
    lockDuration: lockDuration
    maxDeliveryCount: maxDeliveryCount
  }
}

module appReceives 'modules/bus-role.bicep' = {
  name: 'app-receives-${suffix}'
  scope: resourceGroup(namespaceGroup)
  dependsOn: [entities]
  params: {
    namespaceName: namespaceName
    roleId: dataReceiver
    principalId: identity.outputs.principalId
    principalType: 'ServicePrincipal'
    queueNames: queueNames
    subscriptionPaths: subscriptionPaths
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
    queueNames: replyQueueNames
    topicNames: replyTopicNames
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
    queueNames: union(queueNames, replyQueueNames)
    topicNames: replyTopicNames
    subscriptionPaths: subscriptionPaths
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
    queueNames: queueNames
    topicNames: topicNames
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
    maximumInstanceCount: maximumInstanceCount
    instanceMemoryMB: instanceMemoryMB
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

module alert 'modules/alert.bicep' = {
  name: 'alert'
  scope: group
  dependsOn: [entities]
  params: {
    suffix: suffix
    tags: tags
    namespaceId: namespaceId
    // Service Bus counts a subscription's dead letters under its topic.
    entityNames: union(queueNames, topicNames)
    email: alertEmail
  }
}

output AZURE_RESOURCE_GROUP string = group.name
output AZURE_FUNCTION_APP_NAME string = app.outputs.name
output SERVICEBUS_NAMESPACE string = entities.outputs.fullyQualifiedNamespace
