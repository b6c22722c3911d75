package storage

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	helmstorage "helm.sh/helm/v3/pkg/storage"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A fixture is one release, seen through a Store and through Helm's own driver.
type fixture struct {
	*Store
	target *harness.Cluster
	proxy  *harness.Proxy
	helm   *helmstorage.Storage
}

func TestStore(t *testing.T) {
	t.Parallel()
	target := harness.NewCluster(t, local.Options{})
	for name, test := range map[string]func(*testing.T, fixture){
		"reads-what-helm-wrote":           readsWhatHelmWrote,
		"writes-what-helm-reads":          writesWhatHelmReads,
		"writes-only-over-what-it-read":   writesOnlyOverWhatItRead,
		"names-a-corrupt-secret":          namesACorruptSecret,
		"takes-no-error-for-absent":       takesNoErrorForAbsent,
		"fetches-a-summary-once":          fetchesASummaryOnce,
		"is-told-when-its-history-is-old": isToldWhenItsHistoryIsOld,
		"lists-again-after-a-reconnect":   listsAgainAfterAReconnect,
		"names-what-holds-a-record":       namesWhatHoldsARecord,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn, proxy := direct.Connect(t, target)
			test(t, fixture{New(conn, direct.Workers, "default", name), target, proxy, target.HelmStorage("default")})
		})
	}
}

func (f fixture) list(t *testing.T) revision.History {
	t.Helper()
	h, err := f.List(t.Context())
	harness.Must(t, err)
	return h
}

func (f fixture) plantSecret(t *testing.T, name string, data []byte) {
	t.Helper()
	harness.Must(t, f.target.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"owner": "helm", "name": f.name, "status": "deployed"}},
		Data:       map[string][]byte{dataKey: data},
	}))
}

func expect[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(chart.Chart{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s: -want +got\n%s", what, diff)
	}
}

func readsWhatHelmWrote(t *testing.T, f fixture) {
	want := sample(f.name, 10, release.StatusDeployed)
	for _, rel := range []*release.Release{want, sample(f.name, 9, release.StatusSuperseded), sample(f.name+"-too", 1, release.StatusDeployed)} {
		harness.Must(t, f.helm.Create(rel))
	}
	f.plantSecret(t, secretName(f.name, 10)+"-backup", nil)

	h := f.list(t)
	if len(h) != 2 || h[0].Number != 9 || h[0].State != revision.Superseded || h[1].Number != 10 {
		t.Fatalf("got %+v, want revisions 9 and 10", h)
	}
	got, err := f.Load(t.Context(), h.Last())
	harness.Must(t, err)
	encoded, err := json.Marshal(got)
	harness.Must(t, err)
	read := &release.Release{Labels: got.Labels}
	harness.Must(t, json.Unmarshal(encoded, read))
	expect(t, "the record", want, read)
	summary, err := f.Summary(t.Context(), h.Last())
	harness.Must(t, err)
	expect(t, "its summary", &Summary{
		Chart: "web", Version: "1.2.3", AppVersion: "4", Description: want.Info.Description, Notes: want.Info.Notes,
		Values: want.Config, ValuesHash: values.Hash(want.Config), Digits: values.Digits(nil), Started: want.Info.LastDeployed.Time,
	}, summary)
}

func writesWhatHelmReads(t *testing.T, f fixture) {
	want := sample(f.name, 1, release.StatusPendingInstall)
	check := func(step string, r revision.Revision, facts revision.Facts) {
		t.Helper()
		// A query goes by the labels, as most of Helm's commands do.
		found, err := f.helm.Query(map[string]string{"owner": "helm", "name": f.name, "version": "1", "status": want.Info.Status.String()})
		harness.Must(t, err)
		found[0].Labels = usersLabels(found[0].Labels)
		expect(t, step, []*release.Release{want}, found)
		expect(t, step+", its facts", facts, r.Facts)
		expect(t, step+", the history kept", f.Known(), f.list(t))
	}

	facts := revision.Facts{Owner: "us", Process: "p", Heartbeat: time.UnixMilli(1), Reason: "why"}
	r, err := f.Create(t.Context(), asRecord(t, want), facts)
	harness.Must(t, err)
	check("Create", r, facts)

	want.SetStatus(release.StatusDeployed, "done")
	facts = revision.Facts{Owner: "us", Test: revision.TestPending}
	r, err = f.Write(t.Context(), r, asRecord(t, want), facts)
	harness.Must(t, err)
	check("Write", r, facts)

	facts.Test = revision.TestPassed
	r, err = f.Label(t.Context(), r, facts)
	harness.Must(t, err)
	check("Label", r, facts)

	want.Info.Status = release.StatusSuperseded
	r, err = f.SetState(t.Context(), r, revision.Superseded, "", nil)
	harness.Must(t, err)
	check("SetState", r, facts)

	for range 2 {
		harness.Must(t, f.Delete(t.Context(), revision.History{r}))
	}
	expect(t, "after Delete", nil, append(f.Known(), f.list(t)...))
}

func writesOnlyOverWhatItRead(t *testing.T, f fixture) {
	rel := sample(f.name, 1, release.StatusDeployed)
	old, err := f.Create(t.Context(), asRecord(t, rel), revision.Facts{})
	harness.Must(t, err)
	if _, err := f.Create(t.Context(), asRecord(t, rel), revision.Facts{}); !kerrors.IsAlreadyExists(err) {
		t.Errorf("Create over a revision: got %v", err)
	}
	_, err = f.helm.Delete(f.name, 1)
	harness.Must(t, err)
	harness.Must(t, f.helm.Create(rel))
	theirs := f.list(t)

	_, write := f.Write(t.Context(), old, asRecord(t, rel), revision.Facts{Owner: "us"})
	_, label := f.Label(t.Context(), old, revision.Facts{Owner: "us"})
	_, setState := f.SetState(t.Context(), old, revision.Failed, "", nil)
	for name, err := range map[string]error{"Write": write, "Label": label, "SetState": setState, "Delete": f.Delete(t.Context(), revision.History{old})} {
		if !kerrors.IsConflict(err) {
			t.Errorf("%s: got %v, want a conflict", name, err)
		}
	}
	expect(t, "the other's revision", theirs, f.list(t))
}

func namesACorruptSecret(t *testing.T, f fixture) {
	name := secretName(f.name, 1)
	f.plantSecret(t, name, []byte("damaged"))
	r := f.list(t).Last()
	if s, err := f.Summary(t.Context(), r); err != nil || !strings.Contains(s.Corrupt, name) {
		t.Errorf("Summary: got %+v, %v", s, err)
	}
	if _, err := f.Load(t.Context(), r); err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("Load: got %v", err)
	}
	r, err := f.SetState(t.Context(), r, revision.Superseded, "", nil)
	harness.Must(t, err)
	expect(t, "it can still be superseded", revision.Superseded, r.State)
}

func takesNoErrorForAbsent(t *testing.T, f fixture) {
	harness.Must(t, f.helm.Create(sample(f.name, 1, release.StatusDeployed)))
	want := f.list(t)
	for _, status := range []int{401, 403, 404, 500} {
		fault := f.proxy.Inject(harness.Fault{Status: status})
		if h, err := f.List(t.Context()); err == nil {
			t.Errorf("status %d gave the history %v", status, h)
		}
		expect(t, "the history kept", want, f.Known())
		fault.Remove()
		f.list(t)
	}
}

func fetchesASummaryOnce(t *testing.T, f fixture) {
	rel := sample(f.name, 1, release.StatusDeployed)
	harness.Must(t, f.helm.Create(rel))
	describes := func(want string) {
		t.Helper()
		s, err := f.Summary(t.Context(), f.list(t).Last())
		harness.Must(t, err)
		expect(t, "the description", want, s.Description)
	}
	describes(rel.Info.Description)

	fault := f.proxy.Inject(harness.Fault{Match: harness.Matching("GET", secretPrefix)})
	_, err := f.Label(t.Context(), f.Known().Last(), revision.Facts{Owner: "us"})
	harness.Must(t, err)
	describes(rel.Info.Description)
	fault.Remove()

	rel.Info.Description = "by Helm"
	harness.Must(t, f.helm.Update(rel))
	describes("by Helm")
	_, err = f.SetState(t.Context(), f.Known().Last(), revision.Failed, "by us", nil)
	harness.Must(t, err)
	describes("by us")
}

func isToldWhenItsHistoryIsOld(t *testing.T, f fixture) {
	var watches Watches
	var calls atomic.Int64
	sub := watches.Subscribe(f.Store, func() { calls.Add(1) })
	other := watches.Subscribe(New(f.conn, direct.Workers, "default", "another"), func() {})
	expect(t, "whether two releases on a cluster share a watch", true, sub.watcher == other.watcher)
	other.Close()

	rel := sample(f.name, 1, release.StatusDeployed)
	var old revision.History
	for i, change := range []func() error{
		func() error { return nil },
		func() error { return f.helm.Create(rel) },
		func() error { rel.Info.Status = release.StatusFailed; return f.helm.Update(rel) },
		func() error { _, err := f.helm.Delete(f.name, 1); return err },
	} {
		before := calls.Load()
		harness.Must(t, change())
		h := f.list(t)
		harness.Eventually(t, func() error {
			if !sub.Current(h) {
				return errors.Errorf("step %d: the watch does not confirm the history", i)
			}
			return nil
		})
		if i > 0 && (sub.Current(old) || calls.Load() == before) {
			t.Errorf("step %d: the change went unnoticed", i)
		}
		old = h
	}
	sub.Close()
	later := watches.Subscribe(f.Store, func() {})
	defer later.Close()
	expect(t, "whether a watch outlives its subscribers", false, sub.watcher == later.watcher)
}

func listsAgainAfterAReconnect(t *testing.T, f fixture) {
	harness.Must(t, f.helm.Create(sample(f.name, 1, release.StatusDeployed)))
	h := f.list(t)
	// The first watch reports nothing, and then ends cleanly.
	end := make(chan struct{})
	f.proxy.Inject(harness.Fault{Match: harness.IsWatch, Nth: 1, Respond: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.(http.Flusher).Flush()
		select {
		case <-end:
		case <-r.Context().Done():
		}
	}})
	var watches Watches
	var calls, otherCalls atomic.Int64
	sub := watches.Subscribe(f.Store, func() { calls.Add(1) })
	defer sub.Close()
	defer watches.Subscribe(New(f.conn, direct.Workers, "default", "unchanged"), func() { otherCalls.Add(1) }).Close()
	confirms := func(h revision.History) {
		t.Helper()
		harness.Eventually(t, func() error {
			if !sub.Current(h) {
				return errors.Errorf("the watch does not confirm %v", h)
			}
			return nil
		})
	}
	confirms(h)
	elsewhere := slices.Clone(h)
	elsewhere[0].UID = "another"
	expect(t, "a record of another cluster with the same version is current", false, sub.Current(elsewhere))

	_, err := f.helm.Delete(f.name, 1)
	harness.Must(t, err)
	before := calls.Load()
	close(end)
	confirms(nil)
	expect(t, "who was told", []bool{true, false}, []bool{calls.Load() > before, otherCalls.Load() > 0})
	var watched []bool
	for _, r := range f.proxy.Requests(harness.Matching(http.MethodGet, "/api/v1/secrets")) {
		watched = append(watched, harness.IsWatch(r))
	}
	expect(t, "which requests were watches", []bool{false, true, false, true}, watched)
}

func namesWhatHoldsARecord(t *testing.T, f fixture) {
	harness.Must(t, f.helm.Create(sample(f.name, 1, release.StatusDeployed)))
	f.target.Patch(t, harness.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "default", Name: secretName(f.name, 1)}, "metadata: {finalizers: [example.org/hold]}")
	expect(t, "before the deletion", nil, f.list(t).Last().Finalizers)
	harness.Must(t, f.Delete(t.Context(), f.Known()))
	expect(t, "after it", []string{"example.org/hold"}, f.list(t).Last().Finalizers)
}
