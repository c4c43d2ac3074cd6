name: orders-flat
kafka:
  brokers: ${BROKERS:-localhost:9092}
schema_registry:
  url: ${REGISTRY:-http://localhost:8081/apis/ccompat/v7}
input:
  topics: orders
stages:
  - filter: {drop: /test}
  - merge: {group_by: /id, complete_when: groupSize() == 2}
  - pivot: {field: /lines, name_target: /line}
  - flatten: {separator: _}
output:
  topic: orders.flat
  format: avro
  key: /id
http:
  listen: 0.0.0.0:9464
