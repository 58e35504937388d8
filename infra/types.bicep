// The entries of main.parameters.json. Durations are in ISO 8601, such as PT30S or P14D.

@export()
@sealed()
@description('A queue. It dead-letters what expires, and has the lock and delivery count of the parameters, unless it says otherwise.')
type requestQueue = {
  name: string
  sessions: bool?
  lockDuration: string?
  maxDeliveryCount: int?
  timeToLive: string?
  deadLetterOnExpiry: bool?
  forwardTo: string?
  forwardDeadLettersTo: string?
  duplicateDetection: bool?
  duplicateWindow: string?
  retryQueue: retryQueue?

  @description('Whether a function listens on it. Default: unless it forwards.')
  listen: bool?

  @description('Whether the template writes the queue. Default: only in a namespace that the template made.')
  create: bool?
}

@export()
@sealed()
@description('A topic subscription, with the same defaults as a queue.')
type requestSubscription = {
  topic: string
  name: string
  sessions: bool?
  lockDuration: string?
  maxDeliveryCount: int?
  timeToLive: string?
  deadLetterOnExpiry: bool?
  forwardTo: string?
  forwardDeadLettersTo: string?
  retryQueue: retryQueue?

  @description('A message must match one rule. An empty list accepts every message. Default: the rules are left as they are.')
  rules: rule[]?

  @description('Whether a function listens on it. Default: unless it forwards.')
  listen: bool?

  @description('Whether the template writes the subscription. Default: only in a namespace that the template made.')
  create: bool?
}

@export()
@sealed()
@description('Where the retries of one function wait. It detects duplicates, and has no sessions and no expiry of its own.')
type retryQueue = {
  name: string

  @description('Default: the lock of the entity that it serves.')
  lockDuration: string?

  maxDeliveryCount: int?
  duplicateWindow: string?

  @description('Whether the template writes the queue. Default: only in a namespace that the template made.')
  create: bool?
}

@export()
@sealed()
@description('A rule of a subscription. Give it either sql or correlation. The names $Default and accept-all are taken.')
type rule = {
  name: string
  sql: string?
  correlation: correlationFilter?

  @description('A SQL action, such as: SET priority = 1')
  action: string?
}

@export()
@sealed()
@description('Matches a message that equals it in every field that is set.')
type correlationFilter = {
  contentType: string?
  correlationId: string?
  label: string?
  messageId: string?
  replyTo: string?
  replyToSessionId: string?
  sessionId: string?
  to: string?

  @description('A template can give only strings here. To match a number or a boolean, use sql.')
  properties: { *: string }?
}

@export()
@sealed()
@description('The properties of a topic.')
type topic = {
  name: string
  timeToLive: string?
  duplicateDetection: bool?
  duplicateWindow: string?

  @description('Whether the template writes the topic. Default: only in a namespace that the template made.')
  create: bool?
}

@export()
@sealed()
@description('A queue or topic that the app sends to. A topic has only a time to live and duplicate detection.')
type destination = {
  name: string

  @description('Default: queue, unless topics or subscriptions name it as a topic.')
  kind: ('queue' | 'topic')?

  sessions: bool?
  lockDuration: string?
  maxDeliveryCount: int?
  timeToLive: string?
  deadLetterOnExpiry: bool?
  forwardTo: string?
  forwardDeadLettersTo: string?
  duplicateDetection: bool?
  duplicateWindow: string?

  @description('Whether the template writes the entity. Default: only in a namespace that the template made.')
  create: bool?
}

@export()
@description('App settings by name.')
type settings = {
  *: string
}

@export()
@description('Numbers of instances by scale group: "function:NAME" for one function, or "http" for all HTTP functions.')
type instanceCounts = {
  *: int
}
