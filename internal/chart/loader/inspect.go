// Package loader reads what a chart says of itself, with Helm's own loader. The provider calls it in a worker.
package loader

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	archive4 "helm.sh/helm/v4/pkg/chart/loader/archive"
)

func init() {
	// Helm's limits are package variables, and the one on a single file is lower than
	// the CRDs of some real charts. Inspect applies the provider's limit instead.
	loader.MaxDecompressedFileSize, loader.MaxDecompressedChartSize = math.MaxInt64, math.MaxInt64
	archive4.MaxDecompressedChartSize = math.MaxInt64
}

// Info describes a chart archive.
type Info struct {
	// Name, Version and AppVersion are from its Chart.yaml.
	Name, Version, AppVersion string
	// Content is a hexadecimal SHA-256 of the names and contents of its files,
	// which repacking does not change. It is stored on Helm revisions, so the way
	// it is computed must never change.
	Content string
	// HasCRDs is true if it or a subchart has files in a crds folder.
	HasCRDs bool
	// Unusable says why it can be neither installed nor upgraded to, if that is so.
	Unusable string
}

// Inspect unpacks an archive, within limits on its size, its number of files and
// the depth of its subcharts. Helm 4's loader has only the first, so every archive
// passes through Helm 3's here.
func Inspect(archive []byte, maxUnpacked int64) (Info, error) {
	if !bytes.HasPrefix(archive, []byte("\x1f\x8b")) {
		return Info{}, errors.New("the download is not a chart archive (.tgz): check that the URL leads to the file, not to a web page or a repository")
	}
	budget := loader.NewBudgetedReader(maxUnpacked, loader.MaxChartTarEntryCount)
	files, err := loader.LoadArchiveFilesWithBudget(bytes.NewReader(archive), budget)
	var c *chart.Chart
	if err == nil {
		c, err = loader.LoadFilesWithBudget(files, budget)
	}
	// Helm has no error type for this.
	if err != nil && strings.Contains(err.Error(), "exceeds maximum decompressed size") {
		return Info{}, errors.Errorf("the unpacked chart is larger than the limit of %s (the provider's flag --max-unpacked-size)", ByteSize(maxUnpacked))
	}
	if err != nil {
		return Info{}, errors.Errorf("the archive is not a valid chart: %.300s", err)
	}
	return Info{
		Name: c.Name(), Version: c.Metadata.Version, AppVersion: c.Metadata.AppVersion,
		Content: contentHash(c.Raw), HasCRDs: len(c.CRDObjects()) > 0, Unusable: unusable(c),
	}, nil
}

// unusable gives the reasons for which the Helm CLIs refuse a chart.
func unusable(c *chart.Chart) string {
	// Helm 3 would render it by the rules of v2.
	if c.Metadata.APIVersion == "v3" {
		return "its Chart.yaml has apiVersion v3, which no Helm installs yet; use a version of the chart that has v2"
	}
	if c.Metadata.Type == "library" {
		return "it is a library chart; use a chart that depends on it"
	}
	var missing []string
	for _, want := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(d *chart.Chart) bool { return d.Name() == want.Name }) {
			missing = append(missing, want.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Sprintf("its archive lacks the dependencies %s; package it with helm package --dependency-update", strings.Join(missing, ", "))
	}
	return ""
}

func contentHash(files []*chart.File) string {
	// The sort is stable because, of two files with one name, the later one counts.
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b *chart.File) int { return strings.Compare(a.Name, b.Name) })
	h := sha256.New()
	for _, f := range files {
		h.Write(fmt.Appendf(nil, "%d %d %s", len(f.Name), len(f.Data), f.Name))
		h.Write(f.Data)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// ByteSize writes a limit for people.
func ByteSize(n int64) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
