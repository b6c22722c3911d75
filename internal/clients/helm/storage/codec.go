package storage

import (
	"bytes"
	helmgzip "compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/revision"
)

const (
	// maxDecoded bounds what a record may unpack to.
	maxDecoded = 128 << 20
	// headroom is kept free in a new record for what its outcome adds, so that a
	// revision that could be begun can also be ended.
	headroom = 8 << 10
)

// A Summary is what a record says, without the chart's files and the manifest.
// It is shared and must not be changed.
type Summary struct {
	Chart, Version, AppVersion string
	Description                string
	Values                     values.Values
	ValuesHash                 string
	// Started is when the last operation on the revision began.
	Started time.Time
	// Corrupt says why the record cannot be read; nothing else is then set.
	Corrupt string
}

func summarize(rel *release.Release) *Summary {
	m := rel.Chart.Metadata
	s := &Summary{
		Chart: m.Name, Version: m.Version, AppVersion: m.AppVersion,
		Description: rel.Info.Description,
		Values:      rel.Config, ValuesHash: values.Hash(rel.Config),
		Started: rel.Info.LastDeployed.Time,
	}
	if rel.Info.Deleted.After(rel.Info.LastDeployed) {
		s.Started = rel.Info.Deleted.Time
	}
	return s
}

func decodeSummary(data []byte) (*Summary, error) {
	var r struct {
		Info  *release.Info `json:"info"`
		Chart struct {
			Metadata *chart.Metadata `json:"metadata"`
		} `json:"chart"`
		Config values.Values `json:"config"`
	}
	if err := decode(data, &r); err != nil {
		return nil, err
	}
	rel := &release.Release{Info: r.Info, Chart: &chart.Chart{Metadata: r.Chart.Metadata}, Config: r.Config}
	if err := check(rel); err != nil {
		return nil, err
	}
	return summarize(rel), nil
}

func decodeRelease(data []byte) (*release.Release, error) {
	rel := &release.Release{}
	if err := decode(data, rel); err != nil {
		return nil, err
	}
	return rel, check(rel)
}

// check refuses a record that would make Helm dereference nil.
func check(rel *release.Release) error {
	if rel.Info == nil || rel.Chart == nil || rel.Chart.Metadata == nil || slices.Contains(rel.Hooks, nil) {
		return errors.New("parts of it are missing")
	}
	return nil
}

// restate returns the record with another state and, if given, description.
func restate(data []byte, state revision.State, description string) ([]byte, error) {
	var record, info map[string]json.RawMessage
	if err := decode(data, &record); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(record["info"], &info); err != nil || info == nil {
		return nil, errors.New("it has no info")
	}
	// Strings and raw messages that were just decoded always encode.
	info["status"], _ = json.Marshal(state)
	if description != "" {
		info["description"], _ = json.Marshal(description)
	}
	record["info"], _ = json.Marshal(info)
	return pack(record)
}

func encode(rel *release.Release) ([]byte, error) {
	data, err := pack(rel)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the Helm record")
	}
	limit := corev1.MaxSecretSize
	if rel.Info.Status.IsPending() {
		limit -= headroom
	}
	if len(data) > limit {
		return nil, errors.Errorf("the Helm record is past the limit of 1 MiB that a Secret holds (%d KiB packed): split the chart, or move large files out of it and its values", len(data)>>10)
	}
	return data, nil
}

// A gzip.Writer is large, and most records are small.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// pack encodes as Helm does: JSON, gzip, base64. Helm's own, slow compressor
// is used only where the record might not fit otherwise.
func pack[T any](record T) ([]byte, error) {
	w := writers.Get().(*gzip.Writer)
	defer writers.Put(w)
	data, err := packWith(w, record)
	if err != nil || len(data) <= corev1.MaxSecretSize-headroom {
		return data, err
	}
	best, _ := helmgzip.NewWriterLevel(nil, helmgzip.BestCompression) // The level is a valid one.
	return packWith(best, record)
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func packWith[T any](w compressor, record T) ([]byte, error) {
	var packed bytes.Buffer
	w.Reset(&packed)
	if err := json.NewEncoder(w).Encode(record); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes()), nil
}

// decode's errors do not quote the record, which holds Secrets' values.
func decode[T any](data []byte, into *T) error {
	r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	if err != nil {
		return errors.New("it is not base64 of gzip")
	}
	plain, err := io.ReadAll(io.LimitReader(r, maxDecoded+1))
	switch {
	case err != nil:
		return errors.New("it is damaged or cut short")
	case len(plain) > maxDecoded:
		return errors.Errorf("it unpacks past the limit of %d MiB", maxDecoded>>20)
	case json.Unmarshal(plain, into) != nil:
		return errors.New("it is not a release in JSON")
	}
	return nil
}
