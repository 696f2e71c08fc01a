# Drops payments that were sent twice, looks up each merchant's category, and sums each card's
# spending in it over a sliding minute. The watermark bounds both kinds of state.
apiVersion: rtq.dev/v1alpha1
kind: RealTimeQuery
metadata:
  name: category-trend
spec:
  kafka:
    bootstrapServers: kafka:9092
  sources:
    - name: payments
      kafka:
        subscribe: payments
        maxPartitions: 4
      format: json
      schema: id BIGINT, card STRING, merchant STRING, amount DECIMAL(10,2), ts TIMESTAMP
      watermark:
        column: ts
        delay: 10 seconds
  tables:
    - name: merchants
      schema: merchant STRING, category STRING
      rows:
        - {merchant: bakery, category: food}
        - {merchant: grocer, category: food}
        - {merchant: airline, category: travel}
        - {merchant: hotel, category: travel}
        - {merchant: cinema, category: leisure}
  steps:
    - name: distinct_payments
      dropDuplicates:
        keys: [id]
        withinWatermark: true
  sql: |
    SELECT p.card, m.category, window.start AS since, count(*) AS n, sum(p.amount) AS total
    FROM distinct_payments p
    JOIN merchants m ON p.merchant = m.merchant
    GROUP BY p.card, m.category, window(p.ts, '1 minute', '20 seconds')
  shufflePartitions: 4
  compute:
    slotsPerWorker: 4
  sink:
    kafka:
      topic: category-trend
    format: json
  checkpointLocation: s3://checkpoints/category-trend
