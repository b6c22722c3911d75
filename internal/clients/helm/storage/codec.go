package storage

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/redact"
)

const (
	// headroom is kept free in a pending record, so that the final status and
	// description still fit when the operation ends.
	headroom = 8 << 10
	// maxChartID bounds a chart's name and versions together. Status shows them whole.
	maxChartID = 16 << 10
)

// A Summary is what a record says, without the chart's files and the manifest.
// It is shared and must not be changed.
type Summary struct {
	Chart, Version, AppVersion string
	Description, Notes         string
	Values                     values.Values
	ValuesHash, Digits         string
	ApplyMethod                string
	// Secrets is as in Record.
	Secrets *redact.Found
	// Started is when the last operation on the revision began.
	Started time.Time
	// Corrupt says why the record cannot be read; nothing else is then set.
	Corrupt string
}

func summarize(r *Record) (*Summary, error) {
	m := r.Chart.metadata
	if len(m.Name)+len(m.Version)+len(m.AppVersion) > maxChartID {
		return nil, corruptError{errors.Errorf("the chart's name, version and appVersion are past the limit of %d KiB", maxChartID>>10)}
	}
	s := &Summary{
		Chart: m.Name, Version: m.Version, AppVersion: m.AppVersion,
		Description: r.Info.Description, Notes: r.Info.Notes, ApplyMethod: r.ApplyMethod, Started: r.Info.LastDeployed.Time,
		Secrets: r.Secrets,
	}
	if r.Info.Deleted.After(r.Info.LastDeployed) {
		s.Started = r.Info.Deleted.Time
	}
	if len(r.Config) > 0 && json.Unmarshal(r.Config, &s.Values) != nil {
		return nil, corruptError{errors.New("its values are not a map")}
	}
	s.ValuesHash, s.Digits = values.Hash(s.Values), values.Digits(r.Config)
	return s, nil
}

var errNotJSON = errors.New("it is not a release in JSON")

func (d document) record() (*Record, error) {
	r := &Record{stored: d}
	if json.Unmarshal(d.rest, r) != nil {
		return nil, errNotJSON
	}
	if r.Chart = cmp.Or(r.Chart, d.chart); r.Info == nil || r.Chart == nil || slices.Contains(r.Hooks, nil) {
		return nil, errors.New("parts of it are missing")
	}
	return r, nil
}

// fields holds the fields of a JSON object undecoded, so that unknown ones survive.
type fields map[string]json.RawMessage

// amend returns the document with info merged into its "info" field, and the top-level fields in
// others replaced. A nil field is removed.
func (d document) amend(info *Info, others fields) (document, error) {
	var record, merged fields
	if json.Unmarshal(d.rest, &record) != nil {
		return d, errNotJSON
	}
	if err := json.Unmarshal(record["info"], &merged); err != nil || merged == nil {
		return d, errors.New("it has no info")
	}
	changes, err := json.Marshal(info)
	if err != nil {
		return d, err
	}
	// Neither call can fail: both work on JSON that is known to be valid.
	_ = json.Unmarshal(changes, &merged)
	record["info"], _ = json.Marshal(merged)
	for name, value := range others {
		if record[name] = value; value == nil {
			delete(record, name)
		}
	}
	d.rest, err = json.Marshal(record)
	return d, err
}

// restate returns the packed record with another state and, if given, description.
func (d document) restate(state revision.State, description string) ([]byte, error) {
	d, err := d.amend(&Info{Status: state, Description: description}, nil)
	if err != nil {
		return nil, corruptError{err}
	}
	return d.pack(), nil
}

func (r *Record) marshal() (d document, err error) {
	if r.stored.rest == nil {
		rest := *r
		rest.Chart, d.chart = nil, r.Chart
		d.rest, err = json.Marshal(rest)
		return d, err
	}
	others := fields{"chart": nil}
	if len(r.Hooks) > 0 {
		if others["hooks"], err = json.Marshal(r.Hooks); err != nil {
			return d, err
		}
	}
	return document{chart: r.Chart, rest: r.stored.rest}.amend(r.Info, others)
}

// encode returns a record as Helm stores it, or an error if it is too large to store
// or to read again. It drops the chart's templates and files, and then the list of secrets, if that
// makes it fit.
func encode(r *Record, maxUnpacked int64) ([]byte, error) {
	spare := 0
	if r.Info.Status.Pending() {
		spare = headroom
	}
	for stripped := false; ; stripped = true {
		doc, err := r.marshal()
		if err != nil {
			return nil, errors.Wrap(err, "cannot encode the Helm record")
		}
		data, err := doc.packWithin(maxUnpacked, spare)
		switch {
		case err != nil && !stripped:
			r.Chart = r.Chart.withoutFiles()
		case err != nil && r.Secrets != nil:
			r.Secrets = nil
		default:
			return data, err
		}
	}
}

// packWithin refuses a document that leaves fewer than spare bytes free, packed or unpacked.
func (d document) packWithin(maxUnpacked int64, spare int) ([]byte, error) {
	if int64(d.size()+spare) > maxUnpacked {
		return nil, errors.Errorf("the Helm record is past the limit of %d MiB unpacked: split the chart, or raise the provider's flag --render-memory", maxUnpacked>>20)
	}
	data := d.pack()
	if len(data)+spare > corev1.MaxSecretSize {
		return nil, errors.Errorf("the Helm record is past the limit of 1 MiB that a Secret holds (%d KiB packed, without the chart's files): split the chart, or move large data out of its objects and values", len(data)>>10)
	}
	return data, nil
}
