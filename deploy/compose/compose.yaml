# A playground: `docker compose up --build`, then open Grafana at http://localhost:3000.
# Nothing here has a login, so its ports are bound to loopback.
name: flatmill

services:
  kafka:
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 10s
      retries: 12

  topics:
    image: apache/kafka:4.1.1
    depends_on:
      kafka: {condition: service_healthy}
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic orders --partitions 6

  orders:
    image: apache/kafka:4.1.1
    depends_on:
      topics: {condition: service_completed_successfully}
    init: true
    volumes: ["./orders.sh:/orders.sh:ro"]
    command:
      - bash
      - -c
      - bash /orders.sh | /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:19092 --topic orders

  registry:
    image: apicurio/apicurio-registry-mem:2.6.13.Final
    ports: ["127.0.0.1:8081:8080"]

  worker:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    deploy: {replicas: 2}
    depends_on:
      topics: {condition: service_completed_successfully}
      registry: {condition: service_started}
    read_only: true
    restart: on-failure
    environment:
      BROKERS: kafka:19092
      REGISTRY: http://registry:8080/apis/ccompat/v7
    volumes: ["./pipeline.yaml:/etc/flatmill/pipeline.yaml:ro"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yaml:/etc/monitoring/alerts.yaml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/monitoring/dashboard.json
    volumes:
      - ./grafana.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ../monitoring/dashboard.json:/etc/monitoring/dashboard.json:ro
