# Two publishers and a Service for their page. docs/deploying.md has the image and the Secret that they need.
apiVersion: v1
kind: ConfigMap
metadata:
  name: outbox
data:
  outbox.conf: |
    kafka = { brokers = "kafka:9092"; };
    admin = { listen = "0.0.0.0:9464"; };
    log = { format = "json"; };
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: outbox
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: outbox
  template:
    metadata:
      labels:
        app.kubernetes.io/name: outbox
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service below adds OUTBOX_PORT and its like, and each draws a warning.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: outbox
          image: outbox-publisher:0.1.0
          command: [outbox, run]
          envFrom:
            - secretRef:
                name: outbox
          env:
            - name: OUTBOX_CONFIG
              value: /etc/outbox/outbox.conf
            - name: OUTBOX_PUBLISHER_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: admin
              containerPort: 9464
          # Both probes ask /healthz. /readyz fails while the broker is away, which would take every pod out
          # of the Service just when the page is needed.
          livenessProbe:
            httpGet:
              path: /healthz
              port: admin
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /healthz
              port: admin
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: configuration
              mountPath: /etc/outbox
              readOnly: true
      volumes:
        - name: configuration
          configMap:
            name: outbox
---
apiVersion: v1
kind: Service
metadata:
  name: outbox
spec:
  selector:
    app.kubernetes.io/name: outbox
  ports:
    - name: admin
      port: 9464
      targetPort: admin
