apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: orders-flat
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: orders-flat}
  # Never none: a merge's groups expire only while a worker runs.
  minReplicaCount: 1
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each change moves partitions, and their open groups.
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: kafka.kafka.svc:9092
        # One trigger for each input topic. With none named, KEDA takes every topic that the group has offsets
        # for, and may hold the workers at their maximum for one that they no longer read.
        topic: orders
        consumerGroup: orders-flat
        lagThreshold: "100000"
        offsetResetPolicy: earliest
