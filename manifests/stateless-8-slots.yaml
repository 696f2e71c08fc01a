# Kafka to Kafka with no shuffle: one stage of 8 tasks needs 8 slots, on one worker.
apiVersion: rtq.dev/v1alpha1
kind: RealTimeQuery
metadata:
  name: stateless-8-slots
spec:
  kafka:
    bootstrapServers: kafka:9092
  sources:
    - name: payments
      kafka:
        subscribe: payments
        maxPartitions: 8
      format: json
      schema: id BIGINT, card STRING, merchant STRING, amount DECIMAL(10,2), ts TIMESTAMP
  sql: SELECT id, upper(card) AS card, amount FROM payments WHERE amount >= 100
  sink:
    kafka:
      topic: stateless-8-slots
    format: json
  checkpointLocation: s3://checkpoints/stateless-8-slots
