// Package storage reads and writes Helm's records, the Secrets that hold one
// revision each. It lists only their metadata and decodes only the one that is
// asked for, and every write is conditional on what was last read.
package storage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/metadata"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	secretType   = "helm.sh/release.v1"
	secretPrefix = "sh.helm.release.v1."
	dataKey      = "release"
)

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// A Store holds the records of one Helm release. It is safe for concurrent use.
type Store struct {
	conn            *cluster.Connection
	workers         *worker.Pool
	namespace, name string

	mu sync.Mutex
	// known is the history as last read or written. It is never changed in place.
	known     revision.History
	summaries map[string]summaryAt // by UID
	writtenAt time.Time
}

type summaryAt struct {
	resourceVersion string
	summary         *Summary
}

// New returns the Store of a release, whose name must be a valid one. The workers
// check each large record before it is decoded.
func New(conn *cluster.Connection, workers *worker.Pool, namespace, name string) *Store {
	return &Store{conn: conn, workers: workers, namespace: namespace, name: name, summaries: map[string]summaryAt{}}
}

// Known returns the history as last read or written, without a request.
func (s *Store) Known() revision.History {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known
}

func (s *Store) writtenWithin(d time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.writtenAt) < d
}

// List reads the history. It is empty only if the server said so.
func (s *Store) List(ctx context.Context) (revision.History, error) {
	selector := labels.Set{"owner": "helm", "name": s.name}.String()
	var (
		h    revision.History
		size int64
	)
	_, err := s.conn.Collection(secrets, s.namespace).ListMetadata(ctx, metav1.ListOptions{LabelSelector: selector}, func(m *metav1.ObjectMeta) error {
		r, ok := revisionOf(m)
		if !ok {
			return nil
		}
		h = append(h, r)
		size += metadataSize(m)
		if size > s.maxRecord() {
			return errors.Errorf("the labels and annotations of its records are past the limit of %d MiB: delete the Secrets of old revisions on the target, or raise the provider's flag --render-memory", s.maxRecord()>>20)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read the Helm history of %s/%s", s.namespace, s.name)
	}
	slices.SortFunc(h, byNumber)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.known = h
	return h, nil
}

// Releases lists the Helm releases in a namespace, or in all if it is empty.
func Releases(ctx context.Context, conn *cluster.Connection, namespace string) ([]manifest.Release, error) {
	var all []manifest.Release
	_, err := conn.Collection(secrets, namespace).ListMetadata(ctx, metav1.ListOptions{LabelSelector: "owner=helm"}, func(m *metav1.ObjectMeta) error {
		if _, ok := revisionOf(m); ok {
			all = append(all, manifest.Release{Namespace: m.Namespace, Name: m.Labels["name"]})
		}
		return nil
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot list Helm's records")
	}
	slices.SortFunc(all, func(a, b manifest.Release) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(all), nil
}

// Summary returns what a revision's record says, decoding each version of it once.
func (s *Store) Summary(ctx context.Context, r revision.Revision) (*Summary, error) {
	if cached := s.cachedSummary(r.UID, r.ResourceVersion); cached != nil {
		return cached, nil
	}
	var summary *Summary
	record, err := s.Load(ctx, r)
	if err == nil {
		summary, err = summarize(record)
		err = s.withRemedy(r, err)
	}
	if unreadable(err) {
		summary = &Summary{Corrupt: err.Error()}
	} else if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cacheSummary(r, summary)
	return summary, nil
}

// cachedSummary returns that of one version of a record, or nil.
func (s *Store) cachedSummary(uid, resourceVersion string) *Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cached := s.summaries[uid]; cached.resourceVersion == resourceVersion {
		return cached.summary
	}
	return nil
}

// Load returns a revision's whole record, with the labels that users put on it. For one that is
// too large it returns a worker.LimitError.
func (s *Store) Load(ctx context.Context, r revision.Revision) (*Record, error) {
	secret, err := s.get(ctx, r)
	if err != nil {
		return nil, err
	}
	summary := s.cachedSummary(string(secret.UID), secret.ResourceVersion)
	rel, err := s.decode(ctx, secret.Data[dataKey], summary != nil && summary.Corrupt == "")
	if err != nil {
		return nil, s.withRemedy(r, err)
	}
	// The Secret's place and labels say what the revision is, whatever it holds.
	rel.Name, rel.Namespace, rel.Version, rel.Info.Status = s.name, s.namespace, r.Number, r.State
	rel.Labels, rel.storedAt = usersLabels(secret.Labels), version{string(secret.UID), secret.ResourceVersion}
	return rel, nil
}

func (s *Store) get(ctx context.Context, r revision.Revision) (*corev1.Secret, error) {
	secret, err := s.conn.Kubernetes().CoreV1().Secrets(s.namespace).Get(ctx, r.Secret, metav1.GetOptions{})
	return secret, errors.Wrapf(err, "cannot read Helm revision %d", r.Number)
}

// withRemedy says what to do about an error that lies in a record. err may be nil.
func (s *Store) withRemedy(r revision.Revision, err error) error {
	if !unreadable(err) {
		return errors.Wrapf(err, "cannot decode Helm revision %d", r.Number)
	}
	return fmt.Errorf("cannot decode Helm revision %d (%w): restore or delete the Secret %s/%s on the target", r.Number, err, s.namespace, r.Secret)
}

func (s *Store) metadata() metadata.ResourceInterface {
	return s.conn.Metadata().Resource(secrets).Namespace(s.namespace)
}

// afterWrite updates the known history. A nil summary means that the record's data did
// not change since the version that old names.
func (s *Store) afterWrite(old revision.Revision, m *metav1.ObjectMeta, summary *Summary) revision.Revision {
	r, _ := revisionOf(m)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known, s.writtenAt = append(without(s.known, r.Number), r), time.Now()
	slices.SortFunc(s.known, byNumber)
	if cached := s.summaries[r.UID]; summary == nil && cached.resourceVersion == old.ResourceVersion {
		summary = cached.summary
	}
	s.cacheSummary(r, summary)
	return r
}

// cacheSummary caches a summary, and drops those that no decision needs any more.
func (s *Store) cacheSummary(r revision.Revision, summary *Summary) {
	deployed, _ := s.known.Deployed()
	for uid := range s.summaries {
		if uid != s.known.Last().UID && uid != deployed.UID {
			delete(s.summaries, uid)
		}
	}
	s.summaries[r.UID] = summaryAt{resourceVersion: r.ResourceVersion, summary: summary}
}

func secretName(name string, number int) string {
	return fmt.Sprintf("%s%s.v%d", secretPrefix, name, number)
}

// numberOf returns a record's number. A copy under another name is no record.
func numberOf(m *metav1.ObjectMeta) (number int, isRecord bool) {
	suffix, ok := strings.CutPrefix(m.Name, secretPrefix+m.Labels["name"]+".v")
	number, err := strconv.Atoi(suffix)
	return number, ok && err == nil && number >= 1
}

// revisionOf reads a record's metadata.
func revisionOf(m *metav1.ObjectMeta) (revision.Revision, bool) {
	number, isRecord := numberOf(m)
	if !isRecord {
		return revision.Revision{}, false
	}
	r := revision.Revision{
		Number:          number,
		State:           revision.State(m.Labels["status"]),
		Secret:          m.Name,
		UID:             string(m.UID),
		ResourceVersion: m.ResourceVersion,
		Created:         m.CreationTimestamp.Time,
		Facts:           revision.Decode(number, m.Labels, m.Annotations),
	}
	if m.DeletionTimestamp != nil {
		r.Finalizers = m.Finalizers
	}
	return r, true
}

func byNumber(a, b revision.Revision) int { return cmp.Compare(a.Number, b.Number) }

func without(h revision.History, number int) revision.History {
	return slices.DeleteFunc(slices.Clone(h), func(r revision.Revision) bool { return r.Number == number })
}
