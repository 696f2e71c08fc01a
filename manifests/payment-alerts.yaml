# Reads payments once, and writes two results: each large payment, and each merchant's totals by the minute.
apiVersion: rtq.dev/v1alpha1
kind: RealTimeQuery
metadata:
  name: payment-alerts
spec:
  kafka:
    bootstrapServers: kafka:9092
  sources:
    - name: payments
      kafka:
        subscribe: payments
        maxPartitions: 2
      format: json
      schema: id BIGINT, card STRING, merchant STRING, amount DECIMAL(10,2), ts TIMESTAMP
      watermark:
        column: ts
        delay: 1 minute
  steps:
    - name: large
      sql: SELECT id, card, amount FROM payments WHERE amount >= 1000
    - name: per_minute
      sql: |
        SELECT merchant, window.start AS minute, sum(amount) AS total
        FROM payments
        GROUP BY merchant, window(ts, '1 minute')
  sinks:
    - name: alerts
      from: large
      kafka:
        topic: large-payments
      format: json
    - name: totals
      from: per_minute
      kafka:
        topic: merchant-totals
      format: json
  checkpointLocation: s3://checkpoints/payment-alerts
