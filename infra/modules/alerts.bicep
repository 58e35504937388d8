// Each alert fires for each of its entities that is over the threshold, and resolves by itself.

import { armNamesOf, namesOf } from '../lists.bicep'

param suffix string
param tags object
param namespaceId string
param email string

param alerts {
  name: string
  description: string
  entities: array
  metric: string
  threshold: int

  @description('Whether the count must stay over the threshold for 15 minutes, so that a burst fires nothing.')
  lasting: bool
}[]

// A name with a slash is given in both spellings. One that the metrics do not use matches nothing.
func spellingsOf(entities array) string[] => union(armNamesOf(entities), namesOf(entities))

resource operators 'Microsoft.Insights/actionGroups@2023-01-01' = if (!empty(email)) {
  name: 'ag-${suffix}'
  location: 'global'
  tags: tags
  properties: {
    groupShortName: 'servicebus'
    enabled: true
    emailReceivers: [{ name: 'operator', emailAddress: email, useCommonAlertSchema: true }]
  }
}

resource allAlerts 'Microsoft.Insights/metricAlerts@2018-03-01' = [
  for alert in alerts: {
    name: '${alert.name}-${suffix}'
    location: 'global'
    tags: tags
    properties: {
      description: alert.description
      enabled: true
      severity: 2
      scopes: [namespaceId]
      evaluationFrequency: 'PT1M'
      windowSize: alert.lasting ? 'PT15M' : 'PT5M'
      autoMitigate: true
      criteria: {
        'odata.type': 'Microsoft.Azure.Monitor.SingleResourceMultipleMetricCriteria'
        allOf: [
          {
            name: alert.name
            criterionType: 'StaticThresholdCriterion'
            metricNamespace: 'Microsoft.ServiceBus/namespaces'
            metricName: alert.metric
            dimensions: [{ name: 'EntityName', operator: 'Include', values: spellingsOf(alert.entities) }]
            timeAggregation: alert.lasting ? 'Minimum' : 'Maximum'
            operator: 'GreaterThan'
            threshold: alert.threshold
          }
        ]
      }
      actions: empty(email) ? [] : [{ actionGroupId: operators.id }]
    }
  }
]
