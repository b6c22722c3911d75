package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart/loader"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/apis/common"
)

// releasesPerConfig is how many Releases of the scenario corpus share a ProviderConfig.
const releasesPerConfig = 10

// oncePerCluster are the charts that cannot be installed many times on one API server, or that need an operator.
var oncePerCluster = []string{
	"argo--argo-events", "argo--argo-workflows", "argo--argocd-image-updater",
	"cnpg--cluster", "otel--opentelemetry-operator", "prom--prometheus-adapter",
}

// corpusValues are what the old version of a chart needs beside base.yaml.
var corpusValues = map[string]string{
	"bitnami--mariadb":       "auth: {rootPassword: fixed}",
	"elastic--elasticsearch": "maxUnavailable: 0",
}

// A corpusChart is on the chart host in two versions.
type corpusChart struct {
	name, old, current string
	// values is JSON.
	values []byte
}

// corpus takes the charts in turn.
func corpus(ctx context.Context, b *bench) error {
	charts, err := b.publishCorpus()
	if err != nil {
		return err
	}
	clusters, err := startPartition(b.target.Config())
	if err != nil {
		return err
	}
	defer clusters.Listener.Close() //nolint:errcheck // Closing the whole server would wait for the provider's watches.

	chartOf := func(i int) corpusChart { return charts[i%len(charts)] }
	install := newBatch("app", b.count(1000), "", "")
	install.chart = func(i int) string { return chartOf(i).name }
	install.version = func(i int) string { return chartOf(i).old }
	install.config = func(i int) string { return fmt.Sprintf("cluster-%d", i/releasesPerConfig) }
	install.unstamped = true
	install.tune = func(i int, p *common.Parameters) {
		withChecks(i, p)
		p.Values = &runtime.RawExtension{Raw: chartOf(i).values}
		p.SkipHooks, p.OnImmutable = true, common.ImmutableRecreate
		p.CommonMetadata = &common.Metadata{Labels: map[string]string{labelCluster: install.config(i)}}
	}
	upgrade := install.next()
	upgrade.version = func(i int) string { return chartOf(i).current }

	configs := 0
	for i := 0; i < install.n; i += releasesPerConfig {
		if err := b.addShare(ctx, clusters, clusters.Listener.Addr().String(), install, i); err != nil {
			return err
		}
		configs++
	}
	for _, w := range []batch{install, upgrade} {
		work := fmt.Sprintf("%s %d Releases of %d charts on %d ProviderConfigs, with both checks", w.verb(), w.n, min(len(charts), w.n), configs)
		if err := b.deployChecked(ctx, work, w); err != nil {
			return err
		}
	}
	return b.restartChecked(ctx, upgrade)
}

// publishCorpus puts the charts of TEST_CORPUS/corpus that have an old version on the chart host.
func (b *bench) publishCorpus() (charts []corpusChart, err error) {
	archives, _ := filepath.Glob(filepath.Join(b.corpus, "corpus", "*", "old.tgz")) // A bad pattern matches nothing.
	for _, old := range archives {
		dir := filepath.Dir(old)
		if slices.Contains(oncePerCluster, filepath.Base(dir)) {
			continue
		}
		var c corpusChart
		if _, c.old, err = b.publishArchive(old); err != nil {
			return nil, err
		}
		if c.name, c.current, err = b.publishArchive(filepath.Join(dir, "chart.tgz")); err != nil {
			return nil, err
		}
		if c.values, err = baseValues(dir); err != nil {
			return nil, errors.Wrapf(err, "cannot read the values of %s", dir)
		}
		charts = append(charts, c)
	}
	if len(charts) == 0 {
		return nil, errors.New("TEST_CORPUS has no corpus/*/old.tgz")
	}
	return charts, nil
}

func (b *bench) publishArchive(path string) (name, version string, err error) {
	archive, err := os.ReadFile(path)
	if err != nil {
		return "", "", errors.Wrap(err, "cannot read a chart under TEST_CORPUS")
	}
	c, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return "", "", errors.Wrapf(err, "cannot load %s", path)
	}
	b.charts.AddArchive(c.Name(), c.Metadata.Version, archive)
	return c.Name(), c.Metadata.Version, nil
}

func baseValues(dir string) ([]byte, error) {
	text, err := os.ReadFile(filepath.Join(dir, "base.yaml"))
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("{"+corpusValues[filepath.Base(dir)]+"}"), nil
	}
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}
