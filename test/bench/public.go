package main

import (
	"context"
	"fmt"

	"github.com/providerhelm/provider-helm/test/harness"
)

// A publicChart has values that stamp a workload, and that leave out hooks which need a node.
type publicChart struct{ name, version, values string }

var stackChart = publicChart{"kube-prometheus-stack", "88.5.3", stackBatch().values}

var publicCharts = []publicChart{
	{"podinfo", "6.14.0", `{"podAnnotations": {"stamp": %q}}`},
	{"external-dns", "1.21.1", `{"policy": "sync", "podAnnotations": {"stamp": %q}}`},
	{"ingress-nginx", "4.15.1", `{"controller": {"admissionWebhooks": {"enabled": false}, "podAnnotations": {"stamp": %q}}}`},
	{"redis", "23.1.1", `{"auth": {"password": "benchmark"}, "master": {"podAnnotations": {"stamp": %q}}}`},
	{"keda", "2.20.2", `{"podAnnotations": {"keda": {"stamp": %q}}}`},
	stackChart,
}

func publicArchives() (files []string) {
	for _, c := range publicCharts {
		files = append(files, fmt.Sprintf("%s-%s.tgz", c.name, c.version))
	}
	return files
}

func eachChart(ctx context.Context, b *bench) error { return b.besideCLIs(ctx, publicCharts...) }

func stackBesideCLIs(ctx context.Context, b *bench) error { return b.besideCLIs(ctx, stackChart) }

// besideCLIs gives each chart and program an empty cluster, so that all create the same CRDs.
func (b *bench) besideCLIs(ctx context.Context, charts ...publicChart) error {
	for _, c := range charts {
		for _, cli := range []harness.CLI{"", harness.Helm3, harness.Helm4} {
			w := newBatch(c.name, 1, c.name, c.version)
			w.values = c.values
			err := b.newTarget(ctx, &w)
			for _, step := range []batch{w, w.next()} {
				switch work := step.verb() + " " + c.name; {
				case err != nil:
				case cli == "":
					_, err = b.byProvider(ctx, work, step)
				default:
					_, err = b.byCLI(ctx, cli, work, step)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
