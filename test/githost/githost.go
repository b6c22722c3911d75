// Package githost serves one Git repository on loopback with the real git program, over HTTPS
// and SSH.
//
//	h := githost.New(t)
//	commit := h.Commit(charthost.Sample("web", "1.0.0").Folder("charts/web"))
//	// chart: {git: {url: h.HTTPS or h.SSH, path: charts/web}, pullSecretRef: a Secret with h.Secret()}
//	// caBundle: h.CABundle
package githost

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	sshserver "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/providerhelm/provider-helm/test/program"
)

// The login that a Host requires over HTTPS.
const (
	Username = "git-reader"
	Password = "git-password"
)

// Prefixes of a file's content in Commit, which make it something else than a file.
const (
	// Link is followed by the target of a symbolic link.
	Link = "\x00link "
	// Submodule is followed by a commit.
	Submodule = "\x00submodule "
)

// A Host serves a repository whose HEAD is the branch main. It has Git's default settings, so
// over SSH it sends only the commits that refs point to.
type Host struct {
	// HTTPS and SSH are the repository's URLs.
	HTTPS, SSH string
	CABundle   []byte
	// Identity is the private key that may log in over SSH, and KnownHosts has the host's key.
	Identity, KnownHosts string
	// Git runs in the bare repository.
	Git program.Program

	t                 testing.TB
	listings, fetches atomic.Int64
}

var repositories atomic.Int64

// New starts a Host with an empty repository. It stops when the test ends.
func New(t testing.TB) *Host {
	t.Helper()
	h := &Host{t: t, Git: program.New(t, "git", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com")}
	h.Git.Run(t, "init", "--bare", "--initial-branch=main", "--template=", ".")
	// A port may be used again, and a provider that tests share must not take this for an earlier host.
	path := fmt.Sprintf("/team/charts-%d.git", repositories.Add(1))
	h.serveHTTPS(path)
	h.serveSSH(path)
	return h
}

// Secret returns the keys of a pull Secret that works for both URLs.
func (h *Host) Secret() map[string]string {
	return map[string]string{"username": Username, "password": Password, "identity": h.Identity, "known_hosts": h.KnownHosts}
}

// Listings is how often the host has listed its refs, which it also does before each fetch.
func (h *Host) Listings() int { return int(h.listings.Load()) }

// Fetches is how often the host has been asked for objects.
func (h *Host) Fetches() int { return int(h.fetches.Load()) }

// Commit adds or replaces files on main, and returns the commit.
func (h *Host) Commit(files ...map[string]string) string {
	h.t.Helper()
	return h.CommitTo("main", files...)
}

// CommitTo is Commit for any branch. A new branch has no history.
func (h *Host) CommitTo(branch string, files ...map[string]string) string {
	h.t.Helper()
	ref := "refs/heads/" + branch
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter Test <test@example.com> 1700000000 +0000\ndata 6\nChange\n", ref)
	if parent := h.Git.Run(h.t, "for-each-ref", "--format=%(objectname)", ref); parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for _, some := range files {
		for _, name := range slices.Sorted(maps.Keys(some)) {
			mode, content := "100644", some[name]
			if commit, ok := strings.CutPrefix(content, Submodule); ok {
				fmt.Fprintf(&script, "M 160000 %s %s\n", commit, name)
				continue
			}
			if target, ok := strings.CutPrefix(content, Link); ok {
				mode, content = "120000", target
			}
			fmt.Fprintf(&script, "M %s inline %s\ndata %d\n%s\n", mode, name, len(content), content)
		}
	}
	return h.Git.Feed(h.t, script.String()+"\nget-mark :1\n", "fast-import", "--quiet")
}

func (h *Host) serveHTTPS(path string) {
	quiet := log.New(io.Discard, "", 0)
	backend := &cgi.Handler{
		Path: h.Git.Path, Args: []string{"http-backend"}, Root: path, Dir: h.Git.Dir, Logger: quiet, Stderr: io.Discard,
		Env: append([]string{"HOME=" + h.Git.Dir, "GIT_PROJECT_ROOT=" + h.Git.Dir, "GIT_HTTP_EXPORT_ALL=1"}, h.Git.Env...),
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch username, password, _ := r.BasicAuth(); {
		case !strings.HasPrefix(r.UserAgent(), "git/") || r.Header.Get("Accept") == "":
			// As Azure DevOps does for what it takes for a browser.
			w.WriteHeader(http.StatusNonAuthoritativeInfo)
		case username != Username || password != Password:
			w.Header().Set("WWW-Authenticate", `Basic realm="githost"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == strings.TrimSuffix(path, ".git")+"/info/refs":
			// As GitLab does for a URL without .git.
			http.Redirect(w, r, path+"/info/refs?"+r.URL.RawQuery, http.StatusMovedPermanently)
		case !strings.HasPrefix(r.URL.Path, path+"/"):
			http.NotFound(w, r)
		case r.Method == http.MethodPost:
			h.fetches.Add(1)
			backend.ServeHTTP(w, r)
		default:
			h.listings.Add(1)
			backend.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	h.t.Cleanup(server.Close)
	h.HTTPS, h.CABundle = server.URL+path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

// NewIdentity returns a private key as ssh-keygen writes it, and its signer.
func NewIdentity(t testing.TB) (string, ssh.Signer) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(block)), signer
}

func (h *Host) serveSSH(path string) {
	t := h.t
	identity, user := NewIdentity(t)
	_, hostKey := NewIdentity(t)
	// Like a real host it has a second key, which clients prefer and KnownHosts lacks.
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	otherHostKey, err := ssh.NewSignerFromKey(key)
	must(t, err)

	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	must(t, err)
	server := &sshserver.Server{
		HostSigners: []sshserver.Signer{otherHostKey, hostKey},
		PublicKeyHandler: func(ctx sshserver.Context, key sshserver.PublicKey) bool {
			return ctx.User() == "git" && sshserver.KeysEqual(key, user.PublicKey())
		},
		Handler: func(s sshserver.Session) {
			if !slices.Equal(s.Command(), []string{"git-upload-pack", path}) {
				fmt.Fprintln(s.Stderr(), "no such repository:", strconv.Quote(s.RawCommand()))
				_ = s.Exit(1)
				return
			}
			h.uploadPack(s)
		},
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = listener.Close(), server.Close() })
	address := listener.Addr().String()
	h.SSH, h.Identity, h.KnownHosts = "ssh://git@"+address+path, identity, knownhosts.Line([]string{address}, hostKey.PublicKey())+"\n"
}

func (h *Host) uploadPack(s sshserver.Session) {
	h.listings.Add(1)
	cmd := h.Git.Command(s.Context(), "upload-pack", ".")
	cmd.Env = append(cmd.Env, s.Environ()...)
	cmd.Stdout, cmd.Stderr = s, s.Stderr()
	// With Stdin set, Run would wait for the client to hang up.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		// A client that wants nothing sends only a flush.
		first := make([]byte, len("0000"))
		if _, err := io.ReadFull(s, first); err == nil && string(first) != "0000" {
			h.fetches.Add(1)
		}
		_, _ = io.Copy(stdin, io.MultiReader(bytes.NewReader(first), s))
		_ = stdin.Close()
	}()
	if cmd.Run() != nil {
		_ = s.Exit(1)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
