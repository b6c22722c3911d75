package decide

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

func TestIsUpToDate(t *testing.T) {
	const owner, repo, registry = "owner", "https://charts.example", "oci://registry.example/sample"
	digestA, digestB := "sha256:"+strings.Repeat("a", 64), "sha256:"+strings.Repeat("b", 64)

	parse := func(s reference.Spec) reference.Reference {
		ref, err := reference.Parse(s)
		if err != nil {
			t.Fatal(err)
		}
		return ref
	}
	url := func(u string) reference.Spec { return reference.Spec{URL: u} }
	version := func(v string) reference.Spec { return reference.Spec{Repository: repo, Name: "sample", Version: v} }
	chart := func(v string) *Chart {
		return &Chart{Name: "sample", Version: v, Content: "files of " + v}
	}
	pushed := func(v, digest string) *Chart {
		a := chart(v)
		a.Digest = digest
		return a
	}
	refreshed := func(c *Chart) *Chart {
		c.Refreshed = true
		return c
	}
	// theirs is a revision by the Helm CLI or upstream, and ours one that we made.
	theirs := func(a *Chart) Deployed {
		return Deployed{Foreign: true, Facts: revision.Facts{Digest: a.Digest}, Chart: a.Name, Version: a.Version, Values: StoredValues{Hash: values.Hash(nil)}, Engine: revision.Engine{Helm: 3}}
	}
	ours := func(s reference.Spec, a *Chart) Deployed {
		ref := parse(s)
		d := theirs(a)
		d.Foreign, d.Facts = false, revision.Facts{Owner: owner, Source: ref.ID(), Origin: ref.Origin(), Content: a.Content, Digest: a.Digest}
		return d
	}
	with := func(d Deployed, edit func(*Deployed)) Deployed {
		edit(&d)
		return d
	}
	withValues := func(v values.Values) Deployed {
		return with(ours(version("1.0.0"), chart("1.0.0")), func(d *Deployed) { d.Values.Hash = values.Hash(v) })
	}
	archive1, archive2 := url(repo+"/sample-1.0.0.tgz"), url(repo+"/sample-2.0.0.tgz")

	type verdict string
	const (
		upToDate verdict = "up to date"
		relabel  verdict = "relabel"
		download verdict = "download"
		upgrade  verdict = "upgrade"
		held     verdict = "held"
	)
	cases := map[string]struct {
		reason string
		spec   reference.Spec
		// rest is what is wanted besides the reference.
		rest Wanted
		have Deployed
		want verdict
	}{
		"SameURL": {
			reason: "A steady release needs no download.",
			spec:   archive1, have: ours(archive1, chart("1.0.0")), want: upToDate,
		},
		"StaleFieldsBesideURL": {
			reason: "Name and version are ignored beside an archive URL.",
			spec:   reference.Spec{URL: archive2.URL, Name: "old", Version: "1.0.0"}, have: ours(archive2, chart("2.0.0")), want: upToDate,
		},
		"NewURL": {
			reason: "Nothing is guessed from a file name, even one that names the deployed version.",
			spec:   url(repo + "/other/sample-1.0.0.tgz"), have: ours(archive1, chart("1.0.0")), want: download,
		},
		"NewURLNewChart": {
			reason: "A URL bump is an upgrade.",
			spec:   archive2, rest: Wanted{Chart: chart("2.0.0")}, have: ours(archive1, chart("1.0.0")), want: upgrade,
		},
		"NewURLSameContent": {
			reason: "A mirror makes no revision.",
			spec:   archive2, rest: Wanted{Chart: chart("1.0.0")}, have: ours(archive1, chart("1.0.0")), want: relabel,
		},
		"NewURLSameVersion": {
			reason: "Content decides, not the version.",
			spec:   archive2, rest: Wanted{Chart: &Chart{Name: "sample", Version: "1.0.0", Content: "other files"}},
			have: ours(archive1, chart("1.0.0")), want: upgrade,
		},
		"AdoptedThenAnotherRepository": {
			reason: "With no content to compare, a namesake elsewhere is another chart.",
			spec:   reference.Spec{Repository: repo + "/fork", Name: "sample", Version: "1.0.0"}, rest: Wanted{Chart: chart("1.0.0")},
			have: with(ours(version("1.0.0"), chart("1.0.0")), func(d *Deployed) { d.Content = "" }), want: upgrade,
		},
		"OwnDowngrade": {
			reason: "Only adoption is held from lowering the version.",
			spec:   archive1, rest: Wanted{Chart: chart("1.0.0")}, have: ours(archive2, chart("2.0.0")), want: upgrade,
		},
		"MovedTag": {
			reason: "A tag is not followed unasked.",
			spec:   url(registry + ":latest"), rest: Wanted{Chart: pushed("2.0.0", digestB)},
			have: ours(url(registry+":latest"), pushed("1.0.0", digestA)), want: upToDate,
		},
		"RefreshedTag": {
			reason: "A refresh follows a tag.",
			spec:   url(registry + ":latest"), rest: Wanted{Chart: refreshed(pushed("2.0.0", digestB))},
			have: ours(url(registry+":latest"), pushed("1.0.0", digestA)), want: upgrade,
		},
		"NewTag": {
			reason: "A stale version does not vouch for a new tag.",
			spec:   reference.Spec{URL: registry + ":2.0.0", Version: "1.0.0"}, have: ours(url(registry+":1.0.0"), chart("1.0.0")), want: download,
		},
		"DigestBeatsTag": {
			reason: "Beside a digest, the tag does not count.",
			spec:   reference.Spec{URL: registry + ":2.0.0", Digest: digestA}, have: ours(url(registry+"@"+digestA), pushed("1.0.0", digestA)), want: upToDate,
		},
		"NewDigest": {
			reason: "A digest is verified even if the version matches.",
			spec:   reference.Spec{Repository: repo, Name: "sample", Version: "1.0.0", Digest: digestB}, have: ours(version("1.0.0"), chart("1.0.0")), want: download,
		},
		"LeadingV": {
			reason: "v1.0.0 equals 1.0.0.",
			spec:   version("1.0.0"), have: ours(version("1.x"), chart("v1.0.0")), want: upToDate,
		},
		"UnderscoreInTag": {
			reason: "An underscore in an OCI version is a plus.",
			spec:   reference.Spec{URL: registry, Version: "1.0.0_b1"}, have: ours(url(registry), chart("1.0.0+b1")), want: upToDate,
		},
		"NewVersion": {
			reason: "An exact version is a pin.",
			spec:   version("2.0.0"), rest: Wanted{Chart: chart("2.0.0")}, have: ours(version("1.0.0"), chart("1.0.0")), want: upgrade,
		},
		"NewRepository": {
			reason: "Two repositories may hold different charts of one name and version.",
			spec:   reference.Spec{Repository: repo + "/other", Name: "sample", Version: "1.0.0"}, have: ours(version("1.0.0"), chart("1.0.0")), want: download,
		},
		"RangeSatisfied": {
			reason: "The deployed version is kept while it satisfies the range.",
			spec:   version("1.x"), rest: Wanted{Chart: chart("1.1.0")}, have: ours(version("1.0.0"), chart("1.0.0")), want: upToDate,
		},
		"NoVersion": {
			reason: "Removing the version keeps what is deployed.",
			spec:   version(""), have: ours(version("1.0.0"), chart("1.0.0")), want: upToDate,
		},
		"RangeLeft": {
			reason: "A range that excludes the deployed version is resolved again.",
			spec:   version("2.x"), have: ours(version("1.x"), chart("1.0.0")), want: download,
		},
		"RangeRefreshed": {
			reason: "A refresh moves to the newest match.",
			spec:   version("1.x"), rest: Wanted{Chart: refreshed(chart("1.1.0"))}, have: ours(version("1.x"), chart("1.0.0")), want: upgrade,
		},
		"RefreshFindsNothing": {
			reason: "A refresh that gives the same chart changes nothing.",
			spec:   version("1.x"), rest: Wanted{Chart: refreshed(chart("1.0.0"))}, have: ours(version("1.x"), chart("1.0.0")), want: upToDate,
		},
		"SameValues": {
			reason: "Values are compared by meaning, as Helm stores every number as a float.",
			spec:   version("1.0.0"), rest: Wanted{Values: WantedValues{Hash: values.Hash(values.Values{"n": int64(1)})}}, have: withValues(values.Values{"n": 1.0}), want: upToDate,
		},
		"NewValues": {
			reason: "A string is not the number that it spells.",
			spec:   version("1.0.0"), rest: Wanted{Values: WantedValues{Hash: values.Hash(values.Values{"n": "1"})}}, have: withValues(values.Values{"n": 1.0}), want: upgrade,
		},
		"NewPatches": {
			reason: "Patches are an input.",
			spec:   archive1, rest: Wanted{Patches: "sha"}, have: ours(archive1, chart("1.0.0")), want: upgrade,
		},
		"NewCommonMetadata": {
			reason: "So is commonMetadata.",
			spec:   archive1, rest: Wanted{Metadata: "hash"}, have: ours(archive1, chart("1.0.0")), want: upgrade,
		},
		"NewHelmVersion": {
			reason: "A helmVersion that is not the revision's makes an upgrade.",
			spec:   archive1, rest: Wanted{Engine: EngineChoice{Helm: 4}}, have: ours(archive1, chart("1.0.0")), want: upgrade,
		},
		"NewDefaultHelm": {
			reason: "The provider's flag never does.",
			spec:   archive1, rest: Wanted{Engine: EngineChoice{DefaultHelm: 4}}, have: ours(archive1, chart("1.0.0")), want: upToDate,
		},
		"NewNamespaceMetadata": {
			reason: "Namespace metadata makes no revision.",
			spec:   archive1, rest: Wanted{Namespace: "hash"}, have: ours(archive1, chart("1.0.0")), want: relabel,
		},
		"ForceSpent": {
			reason: "A force token acts once.",
			spec:   archive1, rest: Wanted{Force: "1"}, have: with(ours(archive1, chart("1.0.0")), func(d *Deployed) { d.Force = "1" }), want: upToDate,
		},
		"UpgradedByHand": {
			reason: "What the Helm CLI did to our release is corrected, even downwards.",
			spec:   version("1.0.0"), rest: Wanted{Chart: chart("1.0.0")},
			have: with(theirs(chart("2.0.0")), func(d *Deployed) { d.Owner, d.Foreign = owner, false }), want: upgrade,
		},
		"AdoptByVersion": {
			reason: "A matching name, version and patchesSha need no download.",
			spec:   version("1.0.0"), rest: Wanted{Patches: "sha"}, have: with(theirs(chart("1.0.0")), func(d *Deployed) { d.Patches = "sha" }), want: relabel,
		},
		"AdoptOtherChart": {
			reason: "A matching version alone is not enough.",
			spec:   reference.Spec{Repository: repo, Name: "other", Version: "1.0.0"}, have: theirs(chart("1.0.0")), want: download,
		},
		"AdoptUnreadURL": {
			reason: "Upstream's stale version does not say what a URL holds.",
			spec:   reference.Spec{URL: archive2.URL, Name: "sample", Version: "1.0.0"}, have: theirs(chart("1.0.0")), want: download,
		},
		"AdoptByURL": {
			reason: "A URL that gives the deployed name and version is adopted.",
			spec:   archive1, rest: Wanted{Chart: chart("1.0.0")}, have: theirs(chart("1.0.0")), want: relabel,
		},
		"AdoptIgnoredURL": {
			reason: "A URL edit that upstream ignored is applied.",
			spec:   archive2, rest: Wanted{Chart: chart("2.0.0")}, have: theirs(chart("1.0.0")), want: upgrade,
		},
		"AdoptOtherDigest": {
			reason: "Digests must match where both are known.",
			spec:   url(registry + "@" + digestB), rest: Wanted{Chart: pushed("1.0.0", digestB)}, have: theirs(pushed("1.0.0", digestA)), want: upgrade,
		},
		"AdoptLower": {
			reason: "Adoption never lowers the version.",
			spec:   archive1, rest: Wanted{Chart: chart("1.0.0")}, have: theirs(chart("2.0.0")), want: held,
		},
		"AdoptLatest": {
			reason: "Adoption never follows a floating tag.",
			spec:   url(registry + ":latest"), rest: Wanted{Chart: chart("2.0.0")}, have: theirs(chart("1.0.0")), want: held,
		},
		"AdoptForced": {
			reason: "A forced upgrade ends the hold.",
			spec:   archive1, rest: Wanted{Chart: chart("1.0.0"), Force: "1"}, have: theirs(chart("2.0.0")), want: upgrade,
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w := tc.rest
			w.Reference, w.Owner = parse(tc.spec), owner
			w.Source, w.Origin = w.Reference.ID(), w.Reference.Origin()
			if w.Values.Hash == "" {
				w.Values.Hash = values.Hash(nil)
			}
			c, got := IsUpToDate(w, tc.have), upToDate
			switch {
			case c.AdoptionRefusal != "":
				got = held
			case len(c.Changes) > 0:
				got = upgrade
			case c.NeedsChart:
				got = download
			case c.Relabel:
				got = relabel
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("%s\nIsUpToDate() = %+v (-want +got):\n%s", tc.reason, c, diff)
			}
		})
	}
}
