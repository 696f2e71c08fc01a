# One shuffle: 8 source tasks and 20 aggregating tasks need 28 slots, on four workers.
apiVersion: rtq.dev/v1alpha1
kind: RealTimeQuery
metadata:
  name: aggregate-28-slots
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
  sql: SELECT card, count(*) AS n, sum(amount) AS total FROM payments GROUP BY card
  shufflePartitions: 20
  sink:
    kafka:
      topic: aggregate-28-slots
    format: json
  checkpointLocation: s3://checkpoints/aggregate-28-slots
