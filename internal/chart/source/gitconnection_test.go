package source

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/providerhelm/provider-helm/internal/chart/transport"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/githost"
)

func TestGitOverHTTPSFollowsTheRulesOfAnyHost(t *testing.T) {
	t.Parallel()
	h, other := githost.New(t), charthost.New(t, charthost.Options{TLS: true})
	h.Commit(versionIn("", "1.0.0"))
	f, access, spec := NewFetcher(Options{}), gitAccess(t, h), inGit(h.HTTPS, "", "")
	mustFetch(t, f, spec, access, anyAge)
	mustFetch(t, f, inGit(strings.TrimSuffix(h.HTTPS, ".git")+"/", "", "/"), access, anyAge)
	mustFetch(t, f, inGit(strings.Replace(h.HTTPS, "//", "//"+githost.Username+":"+githost.Password+"@", 1), "", "."), Access{CABundle: h.CABundle}, anyAge)
	mustFetch(t, f, spec, Access{CABundle: h.CABundle, SharedLogins: SharedLogins{{Prefix: h.HTTPS, Credentials: access.Credentials}}}, anyAge)

	fromFiles := gitAccess(t, h, map[string]string{"username": asSavedOnWindows(githost.Username + "\n"), "password": asPowerShellWrites(githost.Password + "\n")})
	mustFetch(t, f, spec, fromFiles, anyAge)

	_ = mustFail(t, f, spec, Access{CABundle: h.CABundle}, "pullSecretRef")
	_ = mustFail(t, f, spec, gitAccess(t, h, map[string]string{"password": "wrong"}), "401")
	_ = mustFail(t, f, spec, Access{Credentials: access.Credentials}, "caBundle")
	_ = mustFail(t, NewFetcher(Options{MaxIndexBytes: 50}), spec, access, "--max-index-size")

	// The login stays behind when a repository has moved to another host.
	other.Redirect("/moved/info/refs", h.HTTPS+"/info/refs?service=git-upload-pack")
	_ = mustFail(t, f, inGit(other.URL+"/moved", "", ""), access, "401")
	other.Redirect("/plain/info/refs", strings.Replace(h.HTTPS, "https", "http", 1)+"/info/refs")
	_ = mustFail(t, f, inGit(other.URL+"/plain", "", ""), access, "plainHTTP")
	other.Serve("/page/info/refs", []byte("<html>hunter2</html>"))
	_ = mustFail(t, f, inGit(other.URL+"/page", "", ""), access, "git clone")
	other.Throttle("60")
	_ = mustFail(t, f, inGit(other.URL+"/page", "", ""), access, "not asked again")
}

func TestGitOverSSHChecksTheHostAndTheKey(t *testing.T) {
	t.Parallel()
	h := githost.New(t)
	h.Commit(versionIn("", "1.0.0"))
	host, hostKey, _ := strings.Cut(strings.TrimSpace(h.KnownHosts), " ")
	strangerIdentity, stranger := githost.NewIdentity(t)
	strangerKey := string(ssh.MarshalAuthorizedKey(stranger.PublicKey()))
	key, err := ssh.ParseRawPrivateKey([]byte(h.Identity))
	check(t, err)
	encrypted, err := ssh.MarshalPrivateKeyWithPassphrase(*key.(*ed25519.PrivateKey), "", []byte("passphrase"))
	check(t, err)

	f := NewFetcher(Options{})
	mustFetch(t, f, inGit(h.SSH, "", ""), gitAccess(t, h), anyAge)
	for name, tc := range map[string]struct{ key, value, password, refusal string }{
		"KnownHostsFromWindows": {key: "known_hosts", value: asSavedOnWindows("# ssh-keyscan\n\nother.example " + strangerKey + host + " " + hostKey + " the Git host\n")},
		"KnownHostsInUTF16":     {key: "known_hosts", value: asPowerShellWrites(h.KnownHosts)},
		"IdentityInUTF16":       {key: "identity", value: asPowerShellWrites(h.Identity)},
		"IdentityAfterAComment": {key: "identity", value: "# The deploy key\n\n" + h.Identity},
		"Hashed":                {key: "known_hosts", value: knownhosts.HashHostname(host) + " " + hostKey},
		"Patterns":              {key: "known_hosts", value: "other.example,[127.0.0.?]:* " + hostKey},
		"AfterABadLine":         {key: "known_hosts", value: "what is this\n" + h.KnownHosts},
		"DuringRotation":        {key: "known_hosts", value: host + " " + strangerKey + h.KnownHosts},
		"IdentityFromWindows":   {key: "identity", value: asSavedOnWindows(h.Identity)},
		"IdentityWithNoNewline": {key: "identity", value: strings.TrimSpace(h.Identity)},
		"Passphrase":            {key: "identity", value: string(pem.EncodeToMemory(encrypted)), password: "passphrase\n"},

		"NoKnownHosts":    {key: "known_hosts", refusal: "known_hosts"},
		"OtherHostKey":    {key: "known_hosts", value: host + " " + strangerKey, refusal: "SHA256:"},
		"OtherPort":       {key: "known_hosts", value: "127.0.0.1 " + hostKey, refusal: "no key for " + host},
		"Negated":         {key: "known_hosts", value: "*,!" + host + " " + hostKey, refusal: "no key for"},
		"Revoked":         {key: "known_hosts", value: h.KnownHosts + "@revoked * " + hostKey, refusal: "SHA256:"},
		"OnlyAnAuthority": {key: "known_hosts", value: "@cert-authority * " + hostKey, refusal: "no key of a type"},
		"BarePublicKey":   {key: "known_hosts", value: "\n" + hostKey, refusal: "line 2"},
		"OtherIdentity":   {key: "identity", value: strangerIdentity, refusal: "refused the SSH key"},
		"PublicKey":       {key: "identity", value: strangerKey, refusal: "not a private key"},
		"NoPassphrase":    {key: "identity", value: string(pem.EncodeToMemory(encrypted)), refusal: "passphrase"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			access := gitAccess(t, h, map[string]string{tc.key: tc.value, "password": tc.password, "username": ""})
			access.InsecureSkipTLSVerify = true
			if tc.refusal == "" {
				mustFetch(t, f, inGit(h.SSH, "", ""), access, anyAge)
			} else {
				_ = mustFail(t, f, inGit(h.SSH, "", ""), access, tc.refusal)
			}
		})
	}
	_ = mustFail(t, f, inGit(h.SSH, "", ""), Access{}, "pullSecretRef")
	_ = mustFail(t, f, inGit(strings.Replace(h.SSH, "git@", "other@", 1), "", ""), gitAccess(t, h), "refused the SSH key")
}

// The check is replaced by one that refuses loopback, so that no other address is ever tried.
func TestGitConnectsOnlyThroughTheAddressCheck(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, h *githost.Host, url string) {
		h.Commit(versionIn("", "1.0.0"))
		p, err := NewFetcher(Options{}).newPull(mustParse(t, inGit(url, "", "")), gitAccess(t, h))
		check(t, err)
		if p.client.Dialer.Control == nil {
			t.Fatal("the dialer checks no address")
		}
		refusal := transport.Failf("not that address")
		p.client.Dialer.Control = func(string, string, syscall.RawConn) error { return refusal }
		if _, err := p.run(t.Context(), anyAge); !errors.Is(err, refusal) || h.Listings() > 0 {
			t.Errorf("got %v, after %d listings", err, h.Listings())
		}
	})
}

func TestAHostCertificateNeedsItsAuthority(t *testing.T) {
	_, authority := githost.NewIdentity(t)
	_, host := githost.NewIdentity(t)
	line := "@cert-authority *.example " + string(ssh.MarshalAuthorizedKey(authority.PublicKey()))
	for name, tc := range map[string]struct {
		signer           ssh.Signer
		principal, extra string
		trusted          bool
	}{
		"Signed":     {authority, "git.example", "", true},
		"SelfSigned": {host, "git.example", "", false},
		"OtherHost":  {authority, "other.example", "", false},
		"Revoked":    {authority, "git.example", "@revoked * " + string(ssh.MarshalAuthorizedKey(host.PublicKey())), false},
	} {
		certificate := &ssh.Certificate{Key: host.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{tc.principal}, ValidBefore: ssh.CertTimeInfinity}
		check(t, certificate.SignCert(rand.Reader, tc.signer))
		known, err := readKnownHosts(line+tc.extra, "git.example:22")
		check(t, err)
		if err := known.check("git.example:22", nil, certificate); (err == nil) != tc.trusted {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestASilentGitHostTimesOut(t *testing.T) {
	t.Parallel()
	// It accepts connections, as the kernel does that, and never answers.
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = silent.Close() }()
	identity, signer := githost.NewIdentity(t)
	access := withSecret(t, map[string]string{"identity": identity, "known_hosts": "* " + string(ssh.MarshalAuthorizedKey(signer.PublicKey()))})
	for _, scheme := range []string{"ssh://", "http://"} {
		_ = mustFail(t, NewFetcher(Options{Timeout: 100 * time.Millisecond}), inGit(scheme+silent.Addr().String()+"/charts", "", ""), access, "--chart-timeout")
	}
}
