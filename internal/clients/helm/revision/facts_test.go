package revision_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// emptySum is the SHA-256 of nothing.
const emptySum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

var allFacts = revision.Facts{
	Owner: "o", Force: "f", TookOwnership: true,
	Source: "s", Origin: "or", Content: "c", Digest: "sha256:" + emptySum, Patches: emptySum, Namespace: "n",
	Metadata: "m", Objects: "ob", Helm: 4, Conflict: "x", Commit: "4f1c2e9",
	Inputs: "i", InputChecks: 1, Approved: "a", Base: 6, FirstInstall: true, Rollback: true, Interrupted: true, Test: revision.TestFailed,
	ValuesFiles: "v", Address: "oci://mirror/web", Dependencies: "db 1.0.0",
	Process: "p", Heartbeat: time.UnixMilli(1767225600123),
	Reason: "values changed: a.b", TestError: "pod failed", Adopted: []string{"ConfigMap/ns/a", "Deployment.apps/ns/b"},
	IgnoredValues: []string{"replicaz", "image.tga"},
	Retained:      []revision.Retained{{Object: revision.Object{APIVersion: "v1", Kind: "Namespace", Name: "a"}, Reason: "why"}},
}

// Clusters hold these. A change here needs code that still reads the old form.
func TestStoredFormat(t *testing.T) {
	labels := map[string]string{
		"helm.crossplane.io/revision":       "7",
		"helm.crossplane.io/owner":          "o",
		"helm.crossplane.io/force":          "f",
		"helm.crossplane.io/took-ownership": "true",
		"helm.crossplane.io/source":         "s",
		"helm.crossplane.io/origin":         "or",
		"helm.crossplane.io/content":        "c",
		"helm.crossplane.io/digest":         "4OYMIQUY7QOBJGX36TEJS35ZEQT24QPEMSNZGTFESWMRW6CSXBKQ",
		"helm.crossplane.io/commit":         "4f1c2e9",
		"helm.crossplane.io/patches":        "4OYMIQUY7QOBJGX36TEJS35ZEQT24QPEMSNZGTFESWMRW6CSXBKQ",
		"helm.crossplane.io/namespace":      "n",
		"helm.crossplane.io/metadata":       "m",
		"helm.crossplane.io/objects":        "ob",
		"helm.crossplane.io/values-files":   "v",
		"helm.crossplane.io/helm-version":   "4",
		"helm.crossplane.io/conflict":       "x",
		"helm.crossplane.io/inputs":         "i",
		"helm.crossplane.io/input-checks":   "1",
		"helm.crossplane.io/approved":       "a",
		"helm.crossplane.io/base":           "6",
		"helm.crossplane.io/first-install":  "true",
		"helm.crossplane.io/rollback":       "true",
		"helm.crossplane.io/interrupted":    "true",
		"helm.crossplane.io/test":           "failed",
		"helm.crossplane.io/process":        "p",
		"helm.crossplane.io/heartbeat":      "1767225600123",
	}
	annotations := map[string]string{
		"helm.crossplane.io/reason":         "values changed: a.b",
		"helm.crossplane.io/test-error":     "pod failed",
		"helm.crossplane.io/address":        "oci://mirror/web",
		"helm.crossplane.io/dependencies":   "db 1.0.0",
		"helm.crossplane.io/ignored-values": "replicaz\nimage.tga",
		"helm.crossplane.io/retained":       `{"apiVersion":"v1","kind":"Namespace","name":"a","reason":"why"}` + "\n",
		"helm.crossplane.io/adopted":        "ConfigMap/ns/a\nDeployment.apps/ns/b",
	}
	gotLabels, gotAnnotations := allFacts.Encode(7)
	if diff := cmp.Diff(labels, gotLabels) + cmp.Diff(annotations, gotAnnotations); diff != "" {
		t.Errorf("Encode: -want +got\n%s", diff)
	}
	if diff := cmp.Diff(allFacts, revision.Decode(7, labels, annotations)); diff != "" {
		t.Errorf("Decode: -want +got\n%s", diff)
	}
	if got, want := revision.Hash("a", "bc"), "5310a58788781ab25d5ad7c3f8503582"; got != want {
		t.Errorf("Hash: got %s, want %s", got, want)
	}
}

func TestHashKeepsPartsApart(t *testing.T) {
	seen := map[string][]string{}
	for _, parts := range [][]string{nil, {""}, {"", ""}, {"ab"}, {"a", "b"}, {"b", "a"}, {"ab", ""}, {"1:a1:b"}, {"a1:b"}} {
		h := revision.Hash(parts...)
		if other, ok := seen[h]; ok {
			t.Errorf("%q and %q have one hash", other, parts)
		}
		seen[h] = parts
	}
}

func TestDecode(t *testing.T) {
	inherited, annotations := allFacts.Encode(7)
	cases := map[string]struct {
		reason              string
		labels, annotations map[string]string
		want                revision.Facts
	}{
		"Foreign": {reason: "A revision that we never touched has no facts."},
		"MadeByHand": {
			reason: "Helm copies labels to the next revision, of which only those about the release are true.",
			labels: inherited, annotations: annotations,
			want: revision.Facts{Owner: "o", Force: "f", TookOwnership: true},
		},
		"Damaged": {
			reason: "What cannot be read is unknown, and spoils nothing else.",
			labels: map[string]string{
				revision.Prefix + "revision": "8", revision.Prefix + "source": "s", revision.Prefix + "base": "-1",
				revision.Prefix + "heartbeat": "soon", revision.Prefix + "digest": "MFRGG", revision.Prefix + "patches": "!",
			},
			want: revision.Facts{Source: "s"},
		},
	}
	for name, tc := range cases {
		if diff := cmp.Diff(tc.want, revision.Decode(8, tc.labels, tc.annotations)); diff != "" {
			t.Errorf("%s: %s\n-want +got\n%s", name, tc.reason, diff)
		}
	}
}

func TestFactsSurviveARoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	set := func() bool { return r.IntN(2) == 0 }
	maybe := func(s string) string {
		if set() {
			return s
		}
		return ""
	}
	hash := func() string { return maybe(revision.Hash(fmt.Sprint(r.Int()))) }
	sum := func() string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, r.Int()))) }
	for range 2000 {
		want := revision.Facts{
			Owner: hash(), Force: hash(), Source: hash(), Origin: hash(), Content: hash(), Namespace: hash(),
			Inputs: hash(), Approved: hash(), Process: hash(), Digest: maybe("sha256:" + sum()), Patches: maybe(sum()),
			TookOwnership: set(), FirstInstall: set(), Rollback: set(), Interrupted: set(), Base: r.IntN(3),
			Test: revision.TestResult(maybe(string(revision.TestPassed))), Reason: maybe("a → b\nc"), TestError: maybe("é"),
		}
		if set() {
			want.Heartbeat, want.Adopted = time.UnixMilli(1+r.Int64N(1<<42)), allFacts.Adopted[:1+r.IntN(2)]
		}
		number := 1 + r.IntN(1000)
		labels, annotations := want.Encode(number)
		for _, stored := range []map[string]string{labels, annotations} {
			maps.DeleteFunc(stored, func(_, v string) bool { return v == "" })
		}
		if diff := cmp.Diff(want, revision.Decode(number, labels, annotations)); diff != "" {
			t.Fatalf("-want +got\n%s", diff)
		}
	}
}

// An invalid label would make the API server refuse the revision.
func FuzzEncodeGivesValidLabels(f *testing.F) {
	f.Add("", "", 1, 0, int64(0))
	f.Add("oci://registry.example/chart:1.0.0+build", "sha256:"+emptySum, 7, 6, int64(1767225600123))
	f.Add("a,b=c\n\xff", emptySum, 1<<30, -1, int64(-1))
	f.Add("-", "sha512:"+emptySum+emptySum, 1, 1<<30, int64(1<<62))
	f.Fuzz(func(t *testing.T, text, digest string, number, base int, heartbeat int64) {
		h := revision.Hash(text)
		labels, annotations := revision.Facts{
			Owner: h, Force: h, Source: h, Origin: h, Content: h, Namespace: h, Inputs: h, Approved: h,
			Digest: digest, Patches: digest, Base: base, Heartbeat: time.UnixMilli(heartbeat),
			Reason: text[:min(len(text), 4096)],
		}.Encode(max(number, 1))
		if errs := append(metavalidation.ValidateLabels(labels, nil), validation.ValidateAnnotations(annotations, nil)...); len(errs) > 0 {
			t.Error(errs)
		}
	})
}
