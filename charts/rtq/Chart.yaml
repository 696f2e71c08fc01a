apiVersion: v2
name: rtq
description: The operator that runs a RealTimeQuery, streaming Spark SQL from Kafka to Kafka
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
