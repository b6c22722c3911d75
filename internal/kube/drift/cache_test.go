package drift

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestCache(t *testing.T) {
	f := setUp(t)
	objs := f.create(deployment, configMap, strings.Replace(configMap, "settings", "second", 1), strings.Replace(configMap, "settings", "third", 1))
	cache := &Cache{}
	f.edit(objs[1], remove("/data/size"))
	want := driftOf(objs[1], "/data/size")
	f.wantDrift("The first check judges all.", objs, nil, cache, want)

	f.Proxy.Reset()
	f.wantDrift("Drift is remembered too.", objs, nil, cache, want)
	if all := f.Proxy.Requests(); len(all) != 2 || len(f.Proxy.Requests(harness.Matching(http.MethodGet, ""))) != 2 {
		t.Errorf("want one read for each kind, got %v", all)
	}

	f.PatchStatus(t, harness.RefTo(objs[0]), `status: {replicas: 1}`)
	f.Proxy.Inject(harness.Fault{Match: func(r harness.Request) bool { return r.Query.Has("limit") }, Status: http.StatusForbidden})
	f.wantDrift("Neither a new status nor a refused list matters.", objs, nil, cache, want)
	if dryRuns := f.Proxy.Requests(harness.Matching(http.MethodPatch, "")); len(dryRuns) > 0 {
		t.Errorf("want no dry run, got %v", dryRuns)
	}

	got, err := Detect(t.Context(), f.Conn, objs, []manifest.Ignore{{Paths: []string{"/data"}}}, Shortcuts{Cache: cache, Basis: "2"})
	if err != nil || len(got) > 0 {
		t.Errorf("a new version must be judged afresh, got %v, %v", got, err)
	}
}

func TestFirstCheckListsWhatItCan(t *testing.T) {
	f := setUp(t)
	var docs []string
	for _, name := range []string{"same", "edited", "unlabelled", "deleted"} {
		docs = append(docs, strings.Replace(configMap, "settings", name, 1))
	}
	objs := f.create(docs...)
	f.edit(objs[1], remove("/data/size"))
	f.edit(objs[2], add("/metadata/labels/a.io~1b", "other"))
	f.Delete(t, harness.RefTo(objs[3]))
	want := slices.Concat(driftOf(objs[1], "/data/size"), driftOf(objs[2], "/metadata/labels/a.io~1b"), driftOf(objs[3]))

	f.wantDrift("What a list lacks is read by name.", objs, nil, nil, want)
	if reads := f.Proxy.Requests(harness.Matching(http.MethodGet, "/configmaps")); len(reads) != 3 {
		t.Errorf("want one list and two reads, got %v", reads)
	}

	f.Proxy.Inject(harness.Fault{Match: func(r harness.Request) bool { return r.Query.Has("limit") }, Status: http.StatusForbidden})
	f.wantDrift("The right to list is not needed.", objs, nil, nil, want)
}

func TestFailedCheckIsNotRemembered(t *testing.T) {
	f := setUp(t)
	objs, cache := f.create(configMap), &Cache{}
	f.edit(objs[0], remove("/data/size"))
	f.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPatch, ""), Nth: 1})
	if _, err := Detect(t.Context(), f.Conn, objs, nil, Shortcuts{Cache: cache, Basis: "1"}); err == nil {
		t.Error("a server error was swallowed")
	}
	f.wantDrift("The next check sees the drift.", objs, nil, cache, driftOf(objs[0], "/data/size"))
}
