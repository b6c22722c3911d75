package source

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/providerhelm/provider-helm/internal/chart/git"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

const (
	uploadPack = "git-upload-pack"
	// Some hosts answer other agents with a page to sign in.
	gitUserAgent = "git/2.39 (" + transport.UserAgent + ")"
)

// An httpSession speaks Git's smart HTTP protocol.
type httpSession struct {
	io.Reader
	send   func(request []byte) (*http.Response, error)
	bodies []io.Closer
}

func (s gitSource) dialHTTP(ctx context.Context, protocol git.Protocol) (git.Session, error) {
	const refsPath = "/info/refs"
	refs := transport.WithSuffix(s.ref.HTTPURL(), refsPath)
	refs.RawQuery = "service=" + uploadPack
	login := s.access.Credentials.lookup(s.ref)
	asker := gitAsker{gitSource: s, protocol: protocol, login: login}
	// As with Git, a name with no password is sent only if the host asks. It may be a token.
	if login.Password+login.AccessToken == "" {
		asker.login = noCredential
	}
	resp, err := asker.request(ctx, http.MethodGet, refs, nil)
	if errors.Is(err, transport.ErrDenied) && asker.login != login {
		asker.login = login
		resp, err = asker.request(ctx, http.MethodGet, refs, nil)
	}
	if err != nil {
		return nil, err
	}
	// As with Git, a redirect of this first request moves the whole repository.
	moved := *resp.Request.URL
	base, ok := strings.CutSuffix(moved.EscapedPath(), refsPath)
	if !ok || !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/x-"+uploadPack+"-advertisement") {
		_ = resp.Body.Close()
		return nil, transport.Failf("the host's answer is not that of a Git server: set chart.git.url to the URL that git clone takes")
	}
	repository := reference.Reference{Scheme: moved.Scheme, Host: moved.Host, Path: base}.HTTPURL()
	return &httpSession{
		Reader: &transport.LimitedBody{ReadCloser: resp.Body, Left: s.refsLimit()},
		send: func(request []byte) (*http.Response, error) {
			return asker.request(ctx, http.MethodPost, transport.WithSuffix(repository, "/"+uploadPack), request)
		},
		bodies: []io.Closer{resp.Body},
	}, nil
}

func (s gitSource) refsLimit() transport.Limit {
	return transport.Limit{Bytes: s.options.MaxIndexBytes, Err: transport.TooLarge("the list of refs", s.options.MaxIndexBytes, "--max-index-size")}
}

// A gitAsker makes the requests of one session.
type gitAsker struct {
	gitSource
	protocol git.Protocol
	login    auth.Credential
}

func (s gitAsker) request(ctx context.Context, method string, u *url.URL, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, transport.Failf("the URL is not valid")
	}
	req.Header.Set("User-Agent", gitUserAgent)
	req.Header.Set("Accept", "*/*")
	req.Header.Set("Pragma", "no-cache")
	if s.protocol != git.Version0 {
		req.Header.Set("Git-Protocol", string(s.protocol))
	}
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/x-"+uploadPack+"-request")
		req.Header.Set("Accept", "application/x-"+uploadPack+"-result")
	}
	if reference.SameOrigin(u, s.ref.HTTPURL()) {
		transport.Authorize(req, s.login)
	}
	resp, err := s.client.HTTP.Do(req)
	if err != nil {
		return nil, transport.NetworkFailure(err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp, nil
	}
	_ = resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound {
		// Hosts say this of a private repository too.
		return nil, git.ErrNoRepository
	}
	return nil, transport.StatusFailure(resp.StatusCode)
}

func (h *httpSession) Send(request []byte) (io.Reader, error) {
	resp, err := h.send(request) //nolint:bodyclose // Close does.
	if err != nil {
		return nil, err
	}
	h.bodies = append(h.bodies, resp.Body)
	return resp.Body, nil
}

func (h *httpSession) Close() {
	for _, body := range h.bodies {
		_ = body.Close()
	}
}
