package source

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
)

func init() {
	// Helm's limit on one file is a package variable, and lower than the CRDs of
	// some real charts. The limit on the whole chart bounds each file instead.
	loader.MaxDecompressedFileSize = math.MaxInt64
}

// An Archive is a packaged chart that has passed every check its Reference and
// Access asked for.
type Archive struct {
	// Data is shared with other callers, and must not be changed.
	Data []byte
	// Name, Version and AppVersion are what its Chart.yaml says.
	Name, Version, AppVersion string
	// Content is a hexadecimal SHA-256 of the names and contents of its files,
	// which repacking does not change. It is stored on Helm revisions, so the way
	// it is computed must never change.
	Content string
	// Digest is that of the OCI manifest or of the image index above it, or the
	// one that the spec pins, or empty.
	Digest string

	sum         string // the digest of Data
	maxUnpacked int64
}

func newArchive(data []byte, maxUnpacked int64) (*Archive, error) {
	a := &Archive{Data: data, sum: digestOf(data), maxUnpacked: maxUnpacked}
	c, err := a.unpack()
	if err != nil {
		return nil, err
	}
	a.Name, a.Version, a.AppVersion = c.Name(), c.Metadata.Version, c.Metadata.AppVersion
	a.Content = contentHash(c.Raw)
	return a, nil
}

// Load returns a fresh chart, which Helm's actions are free to change. As the
// Helm CLI does, it refuses library charts and charts that lack a dependency.
func (a *Archive) Load() (*chart.Chart, error) {
	c, err := a.unpack()
	if err != nil {
		return nil, err
	}
	if c.Metadata.Type == "library" {
		return nil, errors.Errorf("cannot install %s: it is a library chart; use a chart that depends on it", c.Name())
	}
	var missing []string
	for _, want := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(d *chart.Chart) bool { return d.Name() == want.Name }) {
			missing = append(missing, want.Name)
		}
	}
	if len(missing) > 0 {
		return nil, errors.Errorf("cannot install %s: its archive lacks the dependencies %s; package it with helm package --dependency-update", c.Name(), strings.Join(missing, ", "))
	}
	return c, nil
}

func (a *Archive) unpack() (*chart.Chart, error) {
	if !bytes.HasPrefix(a.Data, []byte("\x1f\x8b")) {
		return nil, errors.New("the download is not a chart archive (.tgz): check that the URL leads to the file, not to a web page or a repository")
	}
	limit := cmp.Or(a.maxUnpacked, DefaultMaxUnpackedBytes)
	budget := loader.NewBudgetedReader(limit, loader.MaxChartTarEntryCount)
	files, err := loader.LoadArchiveFilesWithBudget(bytes.NewReader(a.Data), budget)
	if err != nil {
		return nil, loadFailure(err, limit)
	}
	c, err := loader.LoadFilesWithBudget(files, budget)
	if err != nil {
		return nil, loadFailure(err, limit)
	}
	return c, nil
}

func loadFailure(err error, limit int64) error {
	// Helm has no error type for this.
	if strings.Contains(err.Error(), "exceeds maximum decompressed size") {
		return tooLarge("the unpacked chart", limit, "--max-unpacked-size")
	}
	return errors.Errorf("the archive is not a valid chart: %.300s", err)
}

func (a *Archive) size() int64 { return int64(cap(a.Data)) }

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

func digestOf(data []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

func checkDigest(got, want, whose string) error {
	if want == "" || got == want {
		return nil
	}
	return &failure{text: fmt.Sprintf("the archive's digest is %s, but %s says %s", got, whose, want), is: errDigestMismatch}
}
