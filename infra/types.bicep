@export()
@sealed()
@description('A queue that a function listens on.')
type requestQueue = {
  name: string
  sessions: bool?

  @description('Whether the template writes the queue. Default: only in a namespace that the template made.')
  create: bool?
}

@export()
@sealed()
@description('A topic subscription that a function listens on.')
type requestSubscription = {
  topic: string
  name: string
  sessions: bool?

  @description('Whether the template writes the subscription. Default: only in a namespace that the template made.')
  create: bool?

  @description('Whether the template writes the topic. Default: only in a namespace that the template made.')
  createTopic: bool?
}

@export()
@sealed()
@description('A queue or topic that replies may go to.')
type replyEntity = {
  name: string

  @description('Default: queue.')
  kind: ('queue' | 'topic')?

  @description('For a queue: whether each caller reads a session of its own.')
  sessions: bool?

  @description('How long an unread reply is kept, in ISO 8601. Default: P14D.')
  timeToLive: string?

  @description('Whether the template writes the entity. Default: only in a namespace that the template made.')
  create: bool?
}

@export()
@description('App settings by name.')
type settings = {
  *: string
}
