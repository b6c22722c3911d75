package importer

import (
	"cmp"
	"io/fs"
	"os"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"
)

// A knownRepository is one that helm repo add has stored.
type knownRepository struct {
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
	CAFile   string `json:"caFile"`
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`

	InsecureSkipTLSVerify bool `json:"insecure_skip_tls_verify"`
	PassCredentials       bool `json:"pass_credentials_all"`
}

// knownRepositories returns those of the user's Helm CLI.
func knownRepositories() ([]knownRepository, error) {
	path := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var file struct {
		Repositories []knownRepository `json:"repositories"`
	}
	// The decoder's own error could quote a password.
	if yaml.Unmarshal(text, &file) != nil {
		return nil, errors.Errorf("%s is not a list of Helm repositories: check it with helm repo list", path)
	}
	return file.Repositories, nil
}
