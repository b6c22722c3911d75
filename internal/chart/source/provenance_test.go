package source

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/test/charthost"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runHelm runs the Helm CLI in dir, which is also its home.
func runHelm(t *testing.T, dir string, args ...string) {
	t.Helper()
	helm, err := local.Binary("helm3")
	check(t, err)
	cmd := exec.CommandContext(t.Context(), helm, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, out)
	}
}

func newKey(t *testing.T) (publicKey, privateKey []byte) {
	t.Helper()
	key, err := openpgp.NewEntity("signer", "", "signer@example.com", nil)
	check(t, err)
	var pub, priv bytes.Buffer
	check(t, key.SerializePrivate(&priv, nil))
	check(t, key.Serialize(&pub))
	return pub.Bytes(), priv.Bytes()
}

func armored(t *testing.T, key []byte) []byte {
	t.Helper()
	var b bytes.Buffer
	w, err := armor.Encode(&b, openpgp.PublicKeyType, nil)
	check(t, err)
	_, err = io.Copy(w, bytes.NewReader(key))
	check(t, err)
	check(t, w.Close())
	return append(b.Bytes(), '\n')
}

// signWithHelm leaves demo-1.0.0.tgz and its provenance file in dir.
func signWithHelm(t *testing.T, dir string, privateKey []byte) (archive, provenance []byte) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, "secring.gpg"), privateKey, 0o600))
	runHelm(t, dir, "create", "demo")
	runHelm(t, dir, "package", "demo", "--version", "1.0.0", "--sign", "--key", "signer", "--keyring", "secring.gpg")
	archive, err := os.ReadFile(filepath.Join(dir, "demo-1.0.0.tgz"))
	check(t, err)
	provenance, err = os.ReadFile(filepath.Join(dir, "demo-1.0.0.tgz.prov"))
	check(t, err)
	return archive, provenance
}

func TestProvenance(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	key, privateKey := newKey(t)
	stranger, _ := newKey(t)
	signed, provenance := signWithHelm(t, dir, privateKey)
	forged := bytes.ReplaceAll(provenance, []byte(charthost.Digest(signed)), []byte(charthost.Digest(demo.Archive())))

	cases := map[string]struct {
		archive, provenance, keyring []byte
		refusal                      string
	}{
		"BinaryKeyring":  {signed, provenance, key, ""},
		"ArmoredKeyring": {signed, provenance, armored(t, key), ""},
		"SecondOfTwo":    {signed, provenance, slices.Concat(armored(t, stranger), armored(t, key)), ""},
		"SavedOnWindows": {signed, provenance, []byte(strings.ReplaceAll(string(armored(t, key)), "\n", "\r\n")), ""},
		"Unsigned":       {signed, nil, key, "no provenance"},
		"NotASignature":  {signed, []byte("<html>"), key, "no signature"},
		"Stranger":       {signed, provenance, stranger, "not in the keyring"},
		"OtherArchive":   {demo.Archive(), provenance, key, "another archive"},
		"EditedDigest":   {demo.Archive(), forged, key, "not valid"},
		"EmptyKeyring":   {signed, provenance, []byte{}, "keyring"},
		"JunkKeyring":    {signed, provenance, []byte("junk"), "keyring"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			h, f := charthost.New(t, private), NewFetcher(Options{})
			url := h.AddArchive("demo", "1.0.0", tc.archive)
			if tc.provenance != nil {
				h.Serve("demo-1.0.0.tgz.prov", tc.provenance)
			}
			oci, manifest := h.PushArchive("demo", tc.archive, tc.provenance, "1.0.0")
			h.PushIndex("demo", []string{manifest}, "indexed")

			for _, spec := range []reference.Spec{{URL: url + "?x=y"}, {Repository: h.URL, Name: "demo"}, {URL: oci}, {URL: oci + ":indexed"}} {
				// An unverified copy in the cache must change nothing.
				access := withPassword(t, "hunter2")
				mustFetch(t, f, spec, access, anyAge)
				if access.Keyring = tc.keyring; tc.refusal == "" {
					mustFetch(t, f, spec, access, anyAge)
					access.Keyring = stranger
					_ = mustFail(t, f, spec, access, "not in the keyring")
					continue
				}
				_ = mustFail(t, f, spec, access, tc.refusal)
			}
		})
	}

	t.Run("PassedOffAsAnotherVersion", func(t *testing.T) {
		h := charthost.New(t, charthost.Options{})
		oci, _ := h.PushArchive("demo", signed, provenance, "2.0.0")
		_ = mustFail(t, NewFetcher(Options{}), reference.Spec{URL: oci, Version: "2.0.0"}, Access{PlainHTTP: true, Keyring: key}, "1.0.0")
	})

	t.Run("PublishedByHelm", func(t *testing.T) {
		h := charthost.New(t, charthost.Options{})
		runHelm(t, dir, "push", "demo-1.0.0.tgz", h.OCI+"/charts", "--plain-http")
		runHelm(t, dir, "repo", "index", ".")
		for _, name := range []string{"index.yaml", "demo-1.0.0.tgz", "demo-1.0.0.tgz.prov"} {
			data, err := os.ReadFile(filepath.Join(dir, name))
			check(t, err)
			h.Serve(name, data)
		}
		for _, repository := range []string{h.URL, h.OCI + "/charts"} {
			a := mustFetch(t, NewFetcher(Options{}), reference.Spec{Repository: repository, Name: "demo"}, Access{PlainHTTP: true, Keyring: key}, anyAge)
			if !bytes.Equal(a.Data, signed) {
				t.Errorf("%s gave another archive", repository)
			}
		}
	})
}
