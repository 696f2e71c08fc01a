# What the demo needs inside kind: a checkpoint volume, and a broker that pods reach as kafka:9092
# and the host as 127.0.0.1:19292.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: checkpoints
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: kafka
spec:
  type: NodePort
  selector: {app: kafka}
  ports:
    - {name: pods, port: 9092}
    - {name: host, port: 9094, nodePort: 30092}
---
apiVersion: v1
kind: Pod
metadata:
  name: kafka
  labels: {app: kafka}
spec:
  # The image reads every KAFKA_ variable as a setting, and Kubernetes would add KAFKA_PORT.
  enableServiceLinks: false
  containers:
    - name: kafka
      image: apache/kafka:4.2.0
      readinessProbe:
        tcpSocket: {port: 9092}
        periodSeconds: 1
      env:
        - {name: KAFKA_NODE_ID, value: "1"}
        - {name: KAFKA_PROCESS_ROLES, value: "broker,controller"}
        - {name: KAFKA_LISTENERS, value: "PODS://:9092,CONTROLLER://:9093,HOST://:9094"}
        - {name: KAFKA_ADVERTISED_LISTENERS, value: "PODS://kafka:9092,HOST://127.0.0.1:19292"}
        - {name: KAFKA_LISTENER_SECURITY_PROTOCOL_MAP, value: "PODS:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT"}
        - {name: KAFKA_INTER_BROKER_LISTENER_NAME, value: PODS}
        - {name: KAFKA_CONTROLLER_LISTENER_NAMES, value: CONTROLLER}
        - {name: KAFKA_CONTROLLER_QUORUM_VOTERS, value: "1@localhost:9093"}
        - {name: KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR, value: "1"}
        - {name: KAFKA_AUTO_CREATE_TOPICS_ENABLE, value: "false"}
