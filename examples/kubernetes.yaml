# Runs the handler with no Functions host, and scales it with KEDA. See docs/standalone.md.
#
# It signs in with Microsoft Entra Workload ID. The service account "orders" stands for an identity with
# Azure Service Bus Data Receiver and Data Sender, and KEDA's own identity needs Data Owner.
# The readiness probe halts a rollout whose new pods cannot receive, so the old ones keep working.
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders}
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders, azure.workload.identity/use: "true"}
    spec:
      serviceAccountName: orders
      containers:
        - name: handler
          image: IMAGE
          env:
            - {name: RequestQueue, value: requests}
            - {name: ServiceBusConnection__fullyQualifiedNamespace, value: shop.servicebus.windows.net}
            - {name: ServiceBusConnection__credential, value: workloadidentity}
          livenessProbe:
            httpGet: {path: /healthz, port: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: 8080}
          securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: tmp, mountPath: /tmp} # for a command's SEND_FILE
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: orders}
spec:
  podIdentity: {provider: azure-workload}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: orders}
spec:
  scaleTargetRef: {name: orders}
  maxReplicaCount: 10
  triggers:
    - type: azure-servicebus
      authenticationRef: {name: orders}
      metadata: {namespace: shop, queueName: requests, messageCount: "32"}
