package source

import (
	"cmp"
	"context"
	"io"
	"net"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/crypto/ssh"

	"github.com/providerhelm/provider-helm/internal/chart/git"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// An sshSession is git-upload-pack, run on the host.
type sshSession struct {
	// Reader is the part of stdout that lists refs.
	io.Reader
	stdout *transport.StallTimeoutBody
	stdin  io.Writer
	sent   bool
}

// sshUser is empty for a repository over HTTP.
func (s gitSource) sshUser() string {
	if s.ref.Scheme != reference.SchemeSSH {
		return ""
	}
	return cmp.Or(s.ref.Username, "git")
}

// dialSSH uses only what the Secret holds: no agent, and no file of the provider's.
func (s gitSource) dialSSH(ctx context.Context, protocol git.Protocol) (git.Session, error) {
	u := s.ref.HTTPURL()
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22"))
	config, err := s.access.Credentials.ssh.config(s.sshUser(), address)
	if err != nil {
		return nil, err
	}
	session := &sshSession{stdout: s.client.Watch(ctx)}
	if err := session.start(s.client.Dialer, address, config, s.ref.SSHPath(), protocol); err != nil {
		defer session.stdout.Release()
		return nil, session.explain(err)
	}
	session.Reader = &transport.LimitedBody{ReadCloser: session.stdout, Left: s.refsLimit()}
	return session, nil
}

func (l sshLogin) config(user, address string) (*ssh.ClientConfig, error) {
	if l.identity == "" || l.knownHosts == "" {
		return nil, errors.New("a Git repository over SSH needs chart.pullSecretRef, with a Secret that holds the keys identity and known_hosts")
	}
	identity := []byte(l.identity)
	signer, err := ssh.ParsePrivateKey(identity)
	if encrypted := (*ssh.PassphraseMissingError)(nil); errors.As(err, &encrypted) {
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(identity, []byte(l.passphrase)); err != nil {
			return nil, errors.New("the Secret's identity is encrypted: put its passphrase into the key password")
		}
	}
	if err != nil {
		return nil, errors.New("the Secret's identity is not a private key in OpenSSH or PEM format: supply the file without .pub that ssh-keygen wrote")
	}
	known, err := readKnownHosts(l.knownHosts, address)
	if err != nil {
		return nil, err
	}
	return &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: known.check, HostKeyAlgorithms: known.algorithms()}, nil
}

func (s *sshSession) start(dialer *net.Dialer, address string, config *ssh.ClientConfig, path string, protocol git.Protocol) error {
	conn, err := dialer.DialContext(s.stdout.Context, "tcp", address)
	if err != nil {
		return transport.NetworkFailure(err)
	}
	// The context ends on a time-out, and when the session is closed.
	context.AfterFunc(s.stdout.Context, func() { _ = conn.Close() })
	secured, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		return err
	}
	command, err := ssh.NewClient(secured, channels, requests).NewSession()
	if err != nil {
		return err
	}
	stdout, outErr := command.StdoutPipe()
	stdin, inErr := command.StdinPipe()
	if err := cmp.Or(outErr, inErr); err != nil {
		return err
	}
	s.stdout.Body, s.stdin = io.NopCloser(stdout), stdin
	if protocol != git.Version0 {
		// A host that refuses the variable answers in version 0.
		_ = command.Setenv("GIT_PROTOCOL", string(protocol))
	}
	// The host gives this to a shell.
	return command.Start(uploadPack + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

func (s *sshSession) explain(err error) error {
	var known *transport.Failure
	var mismatch *ssh.AlgorithmNegotiationError
	switch {
	case s.stdout.Context.Err() != nil:
		return s.stdout.Explain(err)
	case errors.As(err, &known):
		return known
	case errors.As(err, &mismatch) && mismatch.What == "host key":
		return transport.Failf("the host has no key of a type that the Secret's known_hosts lists for it: add its key, from ssh-keyscan")
	case strings.Contains(err.Error(), "unable to authenticate"): // The library has no error type for this.
		return &transport.Failure{Text: "the host refused the SSH key", Cause: transport.ErrDenied}
	}
	return transport.Failf("the host closed the connection, or does not serve Git over SSH at that port")
}

func (s *sshSession) Send(request []byte) (io.Reader, error) {
	s.sent = true
	// A host that refuses the request may hang up first. Its answer says so.
	_, _ = s.stdin.Write(request)
	return s.stdout, nil
}

func (s *sshSession) Close() {
	if !s.sent {
		// A flush tells the host that nothing is wanted, or it would log an error.
		_, _ = io.WriteString(s.stdin, "0000")
	}
	_ = s.stdout.Close()
}
