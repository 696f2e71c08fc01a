# A shuffle and a repartition: 8 + 20 + 20 tasks need 48 slots, on six workers.
apiVersion: rtq.dev/v1alpha1
kind: RealTimeQuery
metadata:
  name: repartition-48-slots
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
  steps:
    - name: totals
      sql: SELECT card, count(*) AS n, sum(amount) AS total FROM payments GROUP BY card
    - name: spread
      repartition:
        partitions: 20
        by: [card]
  shufflePartitions: 20
  sink:
    kafka:
      topic: repartition-48-slots
    format: json
  checkpointLocation: s3://checkpoints/repartition-48-slots
