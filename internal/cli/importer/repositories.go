package importer

import (
	"os"

	"github.com/providerhelm/provider-helm/apis/common"
)

// HelmSources returns the repositories of the user's Helm CLI, with their logins and certificates.
func HelmSources() (sources []Source, err error) {
	repositories, err := knownRepositories()
	for _, r := range repositories {
		s := Source{Chart: common.Chart{Repository: r.URL, PassCredentials: r.PassCredentials}, InsecureSkipTLSVerify: r.InsecureSkipTLSVerify, Secret: map[string][]byte{}}
		if r.Password != "" {
			s.Secret["username"], s.Secret["password"] = []byte(r.Username), []byte(r.Password)
		}
		for key, path := range map[string]string{keyCA: r.CAFile, "tls.crt": r.CertFile, "tls.key": r.KeyFile} {
			// If a file is gone, the download says what is missing.
			if data, err := os.ReadFile(path); err == nil {
				s.Secret[key] = data
			}
		}
		sources = append(sources, s)
	}
	return sources, err
}
