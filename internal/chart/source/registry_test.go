package source

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/pkg/errors"
	"oras.land/oras-go/v2"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/registryhost"
)

// The cases that the other tests run against charthost, with what the Helm CLIs really push and a
// registry really answers.
func TestRealRegistry(t *testing.T) {
	t.Parallel()
	r := registryhost.New(t, registryhost.Options{Username: "me", Password: "hunter2"})
	access := Access{Credentials: withPassword(t, "hunter2").Credentials, CABundle: r.CABundle}
	keyring, privateKey := newKey(t)
	signed, provenance := signWithHelm(t, t.TempDir(), privateKey)

	for _, cli := range []string{"helm3", "helm4"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			var url string
			digests := map[string]string{}
			for i, version := range []string{"v1.0.0", "1.5.0+build", "1.10.0", "3.0.0-rc.1"} {
				c := charthost.Sample("demo", version)
				c.Published = time.Now().Add(time.Duration(i-4) * 24 * time.Hour)
				url, digests[version] = r.Push(t, cli, cli, c)
			}
			r.Tag(t, url, "1.5.0_build", "latest")
			r.Tag(t, url, "1.5.0_build", "1")
			r.Tag(t, url, "1.10.0", "20240101")

			f := NewFetcher(Options{})
			for spec, want := range map[reference.Spec]string{
				{URL: url}: "1.10.0", {URL: url, Version: "1.x"}: "1.10.0", {URL: url, Version: "v1.10.0"}: "1.10.0",
				{URL: url, Version: "1.0.0"}: "v1.0.0", {URL: url, Version: "<1.1"}: "v1.0.0", {URL: url, Version: ">0.0.0-0"}: "3.0.0-rc.1",
				{URL: url, Version: "1.5.0"}: "1.5.0+build", {URL: url + ":1.5.0+build"}: "1.5.0+build", {URL: url + ":latest"}: "1.5.0+build",
				{URL: url, Version: "1"}: "1.5.0+build", {URL: url + ":latest@" + digests["v1.0.0"]}: "v1.0.0",
				{URL: url, MinAge: 60 * time.Hour}: "1.5.0+build",

				{Repository: "oci://" + r.Address + "/" + cli, Name: "demo", Version: "1.10.0"}: "1.10.0",
			} {
				if got := mustFetch(t, f, spec, access, anyAge); got.Version != want || got.Digest != digests[want] {
					t.Errorf("%+v: want %s, got %s with the digest %s", spec, want, got.Version, got.Digest)
				}
			}
			for _, spec := range []reference.Spec{{URL: url + "-missing"}, {URL: url + ":missing"}, {URL: url, Version: "2.0.0"}, {URL: url, Version: "2.x"}, {URL: url, Digest: digestA}} {
				if err := mustFail(t, f, spec, access, ""); !errors.Is(err, reference.ErrNotFound) {
					t.Errorf("want ErrNotFound, got %v", err)
				}
			}

			latest := reference.Spec{URL: url + ":latest"}
			mustFetch(t, f, latest, Access{Credentials: withSecret(t, map[string]string{dockerConfigKey: dockerConfig(r.Address, authEntry)}).Credentials, InsecureSkipTLSVerify: true}, anyAge)
			_ = mustFail(t, f, latest, Access{CABundle: r.CABundle}, "pullSecretRef")
			_ = mustFail(t, f, latest, Access{CABundle: r.CABundle, Credentials: withPassword(t, "wrong").Credentials}, "401")
			_ = mustFail(t, f, latest, Access{Credentials: access.Credentials}, "caBundle")
			_ = mustFail(t, NewFetcher(Options{MaxArchiveBytes: 100}), latest, access, "--max-chart-size")

			// The tag stays, and then moves to an image index.
			if got := mustFetch(t, f, latest, access, time.Now()); got.Version != "1.5.0+build" {
				t.Errorf("got %s", got.Version)
			}
			repository := r.Repository(t, url)
			chart, err := repository.Resolve(t.Context(), "1.10.0")
			check(t, err)
			text, err := json.Marshal(ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex, Manifests: []ocispec.Descriptor{chart}})
			check(t, err)
			index, err := oras.TagBytes(t.Context(), repository, ocispec.MediaTypeImageIndex, text, "latest")
			check(t, err)
			if got := mustFetch(t, f, latest, access, time.Now()); got.Version != "1.10.0" || got.Digest != string(index.Digest) {
				t.Errorf("got %s with the digest %s", got.Version, got.Digest)
			}

			verifying := access
			verifying.Keyring = keyring
			signedURL, _ := r.PushArchive(t, cli, cli+"/signed", demo, signed, provenance)
			mustFetch(t, f, reference.Spec{URL: signedURL}, verifying, anyAge)
			_ = mustFail(t, f, latest, verifying, "no provenance")
		})
	}
}
