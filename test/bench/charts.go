package main

import (
	"bytes"
	"fmt"

	"github.com/providerhelm/provider-helm/test/charthost"
)

// The chart of the scenarios in which the chart does not matter. Every generated
// chart has this version.
const smallChart, smallVersion = "small", "1.0.0"

const deploymentTemplate = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      containers:
      - {name: app, image: example.invalid/app}
`

const configMapsTemplate = `{{ range until (int .Values.configMaps) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ . }}
data: {{ toJson $.Values.podAnnotations }}
{{ end }}
`

// workloadChart has a Deployment, and ConfigMaps for the rest of its objects.
// A new stamp changes them all.
func workloadChart(name string, objects int) charthost.Chart {
	return charthost.Chart{
		Name: name, Version: smallVersion,
		Values:    fmt.Sprintf("configMaps: %d\n", objects-1),
		Templates: map[string]string{"deployment.yaml": deploymentTemplate, "configmaps.yaml": configMapsTemplate},
	}
}

// indexEntry is about as long, and as nested, as those of large public repositories.
const indexEntry = `  - annotations:
      category: Infrastructure
      images: |
        - name: %[1]s
          image: example.invalid/%[1]s:%[2]s
    apiVersion: v2
    appVersion: %[2]s
    created: "2025-01-01T00:00:00Z"
    dependencies:
    - name: common
      repository: https://example.invalid/charts
      version: 2.x.x
    description: One of many versions of one of many charts, which together make an
      index as large as that of a busy public repository.
    digest: %[4]s
    home: https://example.invalid/%[1]s
    keywords:
    - benchmark
    - %[1]s
    maintainers:
    - name: example
      url: https://example.invalid
    name: %[1]s
    urls:
    - %[3]s
    version: %[2]s
`

func indexedChart(i int) string { return fmt.Sprintf("chart-%03d", i) }

// publishIndex serves an index of at least size bytes, spread evenly over 120
// charts, and returns its length. The first few have an archive, at smallVersion.
func publishIndex(host *charthost.Host, served, size int) int {
	const charts = 120
	digest := func(b []byte) string { return charthost.Digest(b)[len("sha256:"):] }
	index := bytes.NewBufferString("apiVersion: v1\nentries:\n")
	for i := range charts {
		name := indexedChart(i)
		fmt.Fprintf(index, "  %s:\n", name)
		if i < served {
			chart := workloadChart(name, 2)
			fmt.Fprintf(index, indexEntry, name, smallVersion, host.Add(chart), digest(chart.Archive()))
		}
		for minor := 0; index.Len() < size*(i+1)/charts; minor++ {
			version := fmt.Sprintf("0.%d.0", minor)
			file := name + "-" + version + ".tgz"
			fmt.Fprintf(index, indexEntry, name, version, file, digest([]byte(file)))
		}
	}
	host.Serve("/index.yaml", index.Bytes())
	return index.Len()
}
