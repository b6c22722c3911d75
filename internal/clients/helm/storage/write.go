package storage

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// Create stores a new revision. It fails if that number is taken.
func (s *Store) Create(ctx context.Context, rel *Record, f revision.Facts) (revision.Revision, error) {
	summary, err := summarize(rel)
	if err != nil {
		return revision.Revision{}, err
	}
	secret, err := s.create(ctx, rel, f, metav1.CreateOptions{})
	if err != nil {
		return revision.Revision{}, err
	}
	return s.afterWrite(revision.Revision{}, &secret.ObjectMeta, summary), nil
}

// DryRunCreate returns the error that Create would, and stores nothing.
func (s *Store) DryRunCreate(ctx context.Context, rel *Record, f revision.Facts) error {
	_, err := s.create(ctx, rel, f, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func (s *Store) create(ctx context.Context, rel *Record, f revision.Facts, opts metav1.CreateOptions) (*corev1.Secret, error) {
	data, err := encode(rel, s.maxRecord())
	if err != nil {
		return nil, err
	}
	if err := s.checkNew(ctx, rel, data); err != nil {
		return nil, err
	}
	labels, annotations := f.Encode(rel.Version)
	for _, m := range []map[string]string{labels, annotations} {
		maps.DeleteFunc(m, func(_, v string) bool { return v == "" })
	}
	maps.Copy(labels, usersLabels(rel.Labels))
	maps.Copy(labels, map[string]string{
		"owner": "helm", "name": s.name, "version": strconv.Itoa(rel.Version),
		"status": string(rel.Info.Status), "createdAt": unixNow(),
	})
	secret, err := s.conn.Kubernetes().CoreV1().Secrets(s.namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: secretName(s.name, rel.Version), Labels: labels, Annotations: annotations},
		Type:       secretType,
		Data:       map[string][]byte{dataKey: data},
	}, opts)
	return secret, errors.Wrapf(err, "cannot create Helm revision %d", rel.Version)
}

// Write replaces a revision's record and facts.
func (s *Store) Write(ctx context.Context, r revision.Revision, rel *Record, f revision.Facts) (revision.Revision, error) {
	data, err := encode(rel, s.maxRecord())
	if err != nil {
		return r, err
	}
	summary, err := summarize(rel)
	if err != nil {
		return r, err
	}
	return s.patch(ctx, r, change{facts: &f, state: rel.Info.Status, data: data, summary: summary})
}

// Label replaces a revision's facts and leaves its record alone.
func (s *Store) Label(ctx context.Context, r revision.Revision, f revision.Facts) (revision.Revision, error) {
	return s.patch(ctx, r, change{facts: &f})
}

// SetState changes a revision's state and, where given, its description and
// facts. The rest of the record stays as it is, fields of newer Helms included.
func (s *Store) SetState(ctx context.Context, r revision.Revision, state revision.State, description string, f *revision.Facts) (revision.Revision, error) {
	// Helm selects records by their labels, so for one that cannot be decoded the label is enough.
	var data []byte
	loaded, err := s.Load(ctx, r)
	if err == nil {
		data, err = loaded.stored.restate(state, description)
	}
	if err != nil && !unreadable(err) {
		return r, err
	}
	return s.patch(ctx, r, change{facts: f, state: state, data: data, forget: true})
}

// Supersede marks a revision as superseded. loaded, which may be nil, saves reading its record
// again if that has not changed.
func (s *Store) Supersede(ctx context.Context, r revision.Revision, loaded *Record) (revision.Revision, error) {
	if !loaded.IsOf(r) || loaded.stored.rest == nil {
		return s.SetState(ctx, r, revision.Superseded, "", nil)
	}
	data, err := loaded.stored.restate(revision.Superseded, "")
	if err != nil {
		return r, err
	}
	return s.patch(ctx, r, change{state: revision.Superseded, data: data, forget: true})
}

// Refresh reads a revision's metadata again.
func (s *Store) Refresh(ctx context.Context, r revision.Revision) (revision.Revision, error) {
	m, err := s.metadata().Get(ctx, r.Secret, metav1.GetOptions{})
	if err != nil {
		return r, errors.Wrapf(err, "cannot read Helm revision %d", r.Number)
	}
	fresh, _ := revisionOf(&m.ObjectMeta)
	return fresh, nil
}

// Delete removes revisions, in the order given.
func (s *Store) Delete(ctx context.Context, h revision.History) error {
	deleted := sets.New[int]()
	// Once for all, as a history can be long.
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.known = slices.DeleteFunc(slices.Clone(s.known), func(r revision.Revision) bool { return deleted.Has(r.Number) })
	}()
	for _, r := range h {
		err := s.metadata().Delete(ctx, r.Secret, *metav1.NewPreconditionDeleteOptions(r.UID))
		if err != nil && !kerrors.IsNotFound(err) {
			return errors.Wrapf(err, "cannot delete Helm revision %d", r.Number)
		}
		deleted.Insert(r.Number)
	}
	return nil
}

// A change is what to write to a record. Zero fields are left alone.
type change struct {
	facts   *revision.Facts
	state   revision.State
	data    []byte
	summary *Summary
	// forget drops the cached summary, as the data changed and none is given.
	forget bool
}

// A mergePatch is a JSON merge patch of a Secret; nil removes a key.
type mergePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Data map[string][]byte `json:"data,omitempty"`
}

func (s *Store) patch(ctx context.Context, r revision.Revision, c change) (revision.Revision, error) {
	labels, annotations := map[string]string{}, map[string]string{}
	if c.facts != nil {
		labels, annotations = c.facts.Encode(r.Number)
	}
	if c.state != "" {
		labels["status"], labels["modifiedAt"] = string(c.state), unixNow()
	}
	var p mergePatch
	p.Metadata.ResourceVersion = r.ResourceVersion
	p.Metadata.Labels, p.Metadata.Annotations = nullable(labels), nullable(annotations)
	if c.data != nil {
		p.Data = map[string][]byte{dataKey: c.data}
	}
	body, err := json.Marshal(p)
	if err != nil {
		return r, errors.Wrap(err, "cannot encode a patch")
	}
	m, err := s.metadata().Patch(ctx, r.Secret, types.MergePatchType, body, metav1.PatchOptions{})
	if err != nil {
		return r, errors.Wrapf(err, "cannot update Helm revision %d", r.Number)
	}
	old := r
	if c.forget {
		old = revision.Revision{}
	}
	return s.afterWrite(old, &m.ObjectMeta, c.summary), nil
}

func nullable(in map[string]string) map[string]*string {
	out := make(map[string]*string, len(in))
	for k, v := range in {
		out[k] = nil
		if v != "" {
			out[k] = &v
		}
	}
	return out
}

// helmLabels are those that Helm itself puts on a record.
var helmLabels = []string{"name", "owner", "status", "version", "createdAt", "modifiedAt"}

// usersLabels returns the labels that are neither Helm's nor ours.
func usersLabels(in map[string]string) map[string]string {
	out := maps.Clone(in)
	maps.DeleteFunc(out, func(k, _ string) bool {
		return strings.HasPrefix(k, revision.Prefix) || slices.Contains(helmLabels, k)
	})
	return out
}

func unixNow() string { return strconv.FormatInt(time.Now().Unix(), 10) }
