# Clicks on each page in each minute, from a Kinesis data stream. docs/connectors/kinesis.md has the IAM policy.
apiVersion: rtq.dev/v1alpha1
kind: RealTimeQuery
metadata:
  name: kinesis-clicks
spec:
  kafka:
    bootstrapServers: kafka:9092
  sources:
    - name: clicks
      kinesis:
        streamName: clicks
        region: eu-west-1
        maxPartitions: 4
      format: json
      schema: page STRING, user STRING, ts TIMESTAMP
      watermark:
        column: ts
        delay: 10 seconds
  sql: |
    SELECT page, window.start AS minute, count(*) AS clicks
    FROM clicks
    GROUP BY page, window(ts, '1 minute')
  sink:
    kafka:
      topic: clicks-by-page
    format: json
  pod:
    # Bound to an IAM role, by EKS Pod Identity or IAM roles for service accounts.
    serviceAccountName: clicks-reader
  checkpointLocation: s3://checkpoints/kinesis-clicks
