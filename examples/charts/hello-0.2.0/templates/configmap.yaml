apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  greeting: {{ printf "Hello, %s" .Values.name | quote }}
  farewell: {{ printf "Goodbye, %s" .Values.name | quote }}
