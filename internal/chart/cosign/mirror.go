package cosign

import (
	"net/http"

	"github.com/sigstore/sigstore-go/pkg/tuf"
	"github.com/theupdateframework/go-tuf/v2/metadata/fetcher"
)

// A Mirror is a TUF repository that publishes a trusted_root.json.
type Mirror struct {
	URL string
	// Anchor is the TUF root that all which the mirror sends must go back to.
	Anchor []byte
}

// PublicMirror returns Sigstore's own.
func PublicMirror() Mirror { return Mirror{URL: tuf.DefaultMirror, Anchor: tuf.DefaultRoot()} }

// TrustedRoot downloads and verifies the mirror's trusted_root.json. It writes no file.
func (m Mirror) TrustedRoot(send func(*http.Request) (*http.Response, error)) ([]byte, error) {
	files := fetcher.NewDefaultFetcher()
	files.SetHTTPClient(sender(send))
	client, err := tuf.New(&tuf.Options{RepositoryBaseURL: m.URL, Root: m.Anchor, DisableLocalCache: true, Fetcher: files})
	if err != nil {
		return nil, err
	}
	return client.GetTarget("trusted_root.json")
}

type sender func(*http.Request) (*http.Response, error)

func (s sender) Do(req *http.Request) (*http.Response, error) { return s(req) }
