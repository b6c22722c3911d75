package render

import (
	"bytes"
	"sync"

	"github.com/mitchellh/copystructure"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

// lastLoaded is the chart that was loaded last. The next job often has the same one, and loading is
// a large part of rendering.
var lastLoaded struct {
	sync.Mutex
	archive []byte
	chart   *chart.Chart
}

// loadArchive returns a chart in Helm 3's types, which the caller may change.
func loadArchive(archive []byte) (*chart.Chart, error) {
	lastLoaded.Lock()
	defer lastLoaded.Unlock()
	if lastLoaded.chart == nil || !bytes.Equal(archive, lastLoaded.archive) {
		// The old chart must not count against the new one's memory.
		lastLoaded.archive, lastLoaded.chart = nil, nil
		c, err := loader.LoadArchive(bytes.NewReader(archive))
		if err != nil || unpackedSize(c) > maxKeptSize {
			return c, err
		}
		lastLoaded.archive, lastLoaded.chart = archive, c
	}
	return copyChart(lastLoaded.chart)
}

// maxKeptSize bounds the files of a chart that is kept. It holds the largest public charts.
const maxKeptSize = 16 << 20

func unpackedSize(c *chart.Chart) (size int) {
	for _, f := range c.Raw {
		size += len(f.Data)
	}
	for _, sub := range c.Dependencies() {
		size += unpackedSize(sub)
	}
	return size
}

// copyChart copies all that Helm or a template can change, which is all but the files.
func copyChart(c *chart.Chart) (*chart.Chart, error) {
	out := &chart.Chart{Raw: c.Raw, Lock: c.Lock, Templates: c.Templates, Schema: c.Schema, Files: c.Files}
	if c.Values != nil {
		out.Values = values.Copy(c.Values)
	}
	metadata, err := copystructure.Copy(c.Metadata)
	if err != nil {
		return nil, err
	}
	out.Metadata = metadata.(*chart.Metadata)
	for _, sub := range c.Dependencies() {
		if sub, err = copyChart(sub); err != nil {
			return nil, err
		}
		out.AddDependency(sub)
	}
	return out, nil
}
