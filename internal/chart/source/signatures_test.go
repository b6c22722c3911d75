package source

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/theupdateframework/go-tuf/v2/metadata"

	"github.com/providerhelm/provider-helm/internal/chart/cosign"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/registryhost"
	"github.com/providerhelm/provider-helm/test/signer"
)

const issuer, releaser = "https://login.example", "release@example.com"

func signatureTag(digest string, form signer.Form) string {
	tag := strings.Replace(digest, ":", "-", 1)
	if form == signer.Bundle {
		return tag
	}
	return tag + ".sig"
}

func TestCosignInARealRegistry(t *testing.T) {
	t.Parallel()
	r := registryhost.New(t, registryhost.Options{Username: "me", Password: "hunter2"})
	key, stranger, authority := signer.NewKey(t), signer.NewKey(t), signer.NewAuthority(t)
	trusting := func(p cosign.Policy) Access {
		return Access{Credentials: withPassword(t, "hunter2").Credentials, CABundle: r.CABundle, Cosign: &p}
	}
	byKey := func(public string) Access { return trusting(cosign.Policy{Keys: []byte(public)}) }
	byIdentity := func(issuer, subject, root string) Access {
		return trusting(cosign.Policy{Identities: []cosign.Identity{{Issuer: "other", Subject: ".*"}, {Issuer: issuer, Subject: subject}}, TrustedRoot: []byte(root)})
	}

	for form, cli := range map[signer.Form]string{signer.Bundle: "helm4", signer.Tag: "helm3"} {
		t.Run(string(form)+"/ByKey", func(t *testing.T) {
			t.Parallel()
			url, digest := r.Push(t, cli, cli+"/key", demo)
			f, spec := NewFetcher(Options{}), reference.Spec{URL: url + ":1.0.0"}
			unverified := byKey("")
			unverified.Cosign = nil
			mustFetch(t, f, spec, unverified, anyAge)
			_ = mustFail(t, f, spec, byKey(key.Public), "no cosign signature")

			stranger.Sign(t, form, signer.In(r, url, digest))
			_ = mustFail(t, f, spec, byKey(key.Public), "not made by the key")
			key.Sign(t, form, signer.In(r, url, digest))
			for _, spec := range []reference.Spec{spec, {URL: url, Version: "1.x"}, {URL: url, Digest: digest}} {
				if got := mustFetch(t, f, spec, byKey(key.Public), anyAge); got.Digest != digest {
					t.Errorf("got %s", got.Digest)
				}
			}

			// The cache has the chart by now, verified for another key.
			third := string(charthost.NewKeyPair().PublicKey())
			_ = mustFail(t, f, spec, byKey(third), "not made by the key")
			_ = mustFail(t, f, spec, byIdentity(".*", ".*", authority.TrustedRoot), "not keyless")
			mustFetch(t, f, spec, byKey("# The old key\r\n"+third+strings.ReplaceAll(key.Public, "\n", "\r\n")), anyAge)
			_ = mustFail(t, f, spec, byKey(third+asSavedOnWindows(key.Public)), "damaged")

			// Someone who can push moves the tag, copies the signature, and passes an old chart off as a new one.
			forged := demo
			forged.AppVersion = "forged"
			_, forgedDigest := r.Push(t, cli, cli+"/key", forged)
			refused := func(spec reference.Spec, hint string) {
				t.Helper()
				if _, err := f.Fetch(t.Context(), mustParse(t, spec), byKey(key.Public), time.Now()); err == nil || !strings.Contains(err.Error(), hint) || errors.Is(err, reference.ErrNotFound) {
					t.Errorf("%+v: want an error that mentions %q, got %v", spec, hint, err)
				}
			}
			refused(spec, "no cosign signature")
			r.Tag(t, url, signatureTag(digest, form), signatureTag(forgedDigest, form))
			refused(spec, "for another digest")
			r.Tag(t, url, digest, "2.0.0")
			refused(reference.Spec{URL: url + ":2.0.0"}, "not the one asked for")
			refused(reference.Spec{URL: url, Version: "2.x"}, "not the one asked for")
			refused(reference.Spec{URL: url, Version: ">=1"}, "not the one asked for")
		})

		t.Run(string(form)+"/Keyless", func(t *testing.T) {
			t.Parallel()
			url, digest := r.Push(t, cli, cli+"/keyless", demo)
			f, spec := NewFetcher(Options{}), reference.Spec{URL: url + ":1.0.0"}
			authority.Sign(t, form, issuer, releaser, signer.In(r, url, digest))
			mustFetch(t, f, spec, byIdentity(issuer, releaser, authority.TrustedRoot), anyAge)
			mustFetch(t, f, spec, byIdentity(`^https://login\..*`, `admin@example\.com|.*@example\.com$`, authority.TrustedRoot), anyAge)

			// An expression has to match the whole name.
			for _, identity := range [][2]string{{issuer, "release"}, {issuer, "example.com"}, {issuer, "release|nobody"}, {"login.example", releaser}} {
				_ = mustFail(t, f, spec, byIdentity(identity[0], identity[1], authority.TrustedRoot), fmt.Sprintf("%q of the issuer %q", releaser, issuer))
			}
			_ = mustFail(t, f, spec, byIdentity(issuer, releaser, signer.NewAuthority(t).TrustedRoot), "trusted root")
			_ = mustFail(t, f, spec, byKey(key.Public), "not made by the key")

			// Without a root of its own, the Release gets the public one, through TUF.
			public := trusting(cosign.Policy{Identities: []cosign.Identity{{Issuer: issuer, Subject: releaser}}})
			mirror, impostor := charthost.New(t, charthost.Options{}), charthost.New(t, charthost.Options{})
			anchor := publishWithTUF(t, mirror, authority.TrustedRoot)
			publishWithTUF(t, impostor, authority.TrustedRoot)
			f.sigstore = cosign.Mirror{URL: impostor.URL, Anchor: anchor}
			_ = mustFail(t, f, spec, public, "not signed by Sigstore")
			f.sigstore.URL = mirror.URL
			mirror.Down()
			_ = mustFail(t, f, spec, public, "set trustedRoot")
			mirror.Up()
			mustFetch(t, f, spec, public, anyAge)
			mirror.Down()
			public.Cosign.Identities[0].Subject = ".*"
			mustFetch(t, f, spec, public, anyAge)
		})
	}

	t.Run("AnAttestationIsNoSignature", func(t *testing.T) {
		t.Parallel()
		url, digest := r.Push(t, "helm3", "attested", demo)
		key.Attest(t, signer.In(r, url, digest))
		_ = mustFail(t, NewFetcher(Options{}), reference.Spec{URL: url}, byKey(key.Public), "attestation")
	})

	t.Run("ReferrersAPIRefusesWith400", func(t *testing.T) {
		t.Parallel()
		h := charthost.New(t, charthost.Options{})
		_, digest := h.Push(demo)
		behind := httputil.NewSingleHostReverseProxy(mustParse(t, reference.Spec{URL: h.URL}).HTTPURL())
		front := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/referrers/") {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			behind.ServeHTTP(w, r)
		})
		url := "oci://" + front.Listener.Addr().String() + "/charts/demo"
		key.Sign(t, signer.Bundle, signer.OverHTTP(url, digest))
		mustFetch(t, NewFetcher(Options{}), reference.Spec{URL: url}, Access{PlainHTTP: true, Cosign: &cosign.Policy{Keys: []byte(key.Public)}}, anyAge)
	})

	t.Run("ReferrersAPI", func(t *testing.T) {
		t.Parallel()
		h := charthost.New(t, charthost.Options{})
		url, digest := h.Push(demo)
		h.List("demo", "1.0.0", url+":1.0.0", "")
		key.Sign(t, signer.Bundle, signer.OverHTTP(url, digest))
		if h.RequestsFor("/v2/charts/demo/manifests/"+signatureTag(digest, signer.Bundle)) > 0 {
			t.Fatal("cosign used the fallback tag")
		}
		f, access := NewFetcher(Options{}), Access{PlainHTTP: true, Cosign: &cosign.Policy{Keys: []byte(key.Public)}}
		mustFetch(t, f, reference.Spec{URL: url}, access, anyAge)
		mustFetch(t, f, reference.Spec{Repository: h.URL, Name: "demo"}, access, anyAge)
		h.List("demo", "1.1.0", url+":1.0.0", "")
		_ = mustFail(t, NewFetcher(Options{}), reference.Spec{Repository: h.URL, Name: "demo"}, access, "not the one asked for")
		_ = mustFail(t, f, reference.Spec{URL: h.Serve("/demo.tgz", demo.Archive())}, access, "OCI registry")
		access.Keyring, _ = newKey(t)
		_ = mustFail(t, f, reference.Spec{URL: url}, access, "no provenance")
	})
}

// publishWithTUF serves a trusted root from a new TUF repository, and returns that repository's anchor.
func publishWithTUF(t *testing.T, h *charthost.Host, trustedRoot string) []byte {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	key, err := metadata.KeyFromPublicKey(public)
	check(t, err)
	sign, err := signature.LoadSigner(private, crypto.Hash(0))
	check(t, err)
	target, err := metadata.TargetFile().FromBytes("trusted_root.json", []byte(trustedRoot), "sha256")
	check(t, err)

	expires := time.Now().Add(time.Hour)
	root, targets := metadata.Root(expires), metadata.Targets(expires)
	targets.Signed.Targets[target.Path] = target
	for _, role := range metadata.TOP_LEVEL_ROLE_NAMES {
		check(t, root.Signed.AddKey(key, role))
	}
	var anchor []byte
	for name, file := range map[string]interface {
		Sign(signature.Signer) (*metadata.Signature, error)
		ToBytes(pretty bool) ([]byte, error)
	}{"1.root.json": root, "1.targets.json": targets, "1.snapshot.json": metadata.Snapshot(expires), "timestamp.json": metadata.Timestamp(expires)} {
		_, err := file.Sign(sign)
		check(t, err)
		data, err := file.ToBytes(false)
		check(t, err)
		if h.Serve(name, data); name == "1.root.json" {
			anchor = data
		}
	}
	h.Serve(fmt.Sprintf("/targets/%s.trusted_root.json", target.Hashes["sha256"]), []byte(trustedRoot))
	return anchor
}
