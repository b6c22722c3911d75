package source

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/kube/charset"
)

const dockerConfigKey = ".dockerconfigjson"

// Credentials log in to a chart host. The zero value holds none.
type Credentials struct {
	given  bool
	logins []login
	ssh    sshLogin
}

// An sshLogin is the content of a Secret for Git over SSH. It is parsed only to connect.
type sshLogin struct{ identity, passphrase, knownHosts string }

// A SharedLogin serves all charts under a URL, for whoever asks. So it is never
// passed on to a host that such a chart names.
type SharedLogin struct {
	Prefix      string
	Credentials Credentials
	// Err says why Credentials could not be read.
	Err error
}

// SharedLogins are those of one ProviderConfig.
type SharedLogins []SharedLogin

// For returns the login with the longest prefix of a reference, or the zero value.
func (logins SharedLogins) For(r reference.Reference) (best SharedLogin) {
	for _, l := range logins {
		if len(l.Prefix) > len(best.Prefix) && r.Under(l.Prefix) {
			best = l
		}
	}
	return best
}

// A login with no host is for whichever host the reference names.
type login struct {
	host, path string
	credential auth.Credential
}

// CredentialsFromSecret reads the keys username and password, the key
// .dockerconfigjson, and the keys identity and known_hosts. One of the three is enough.
func CredentialsFromSecret(data map[string][]byte) (c Credentials, err error) {
	text := func(key string) string { return string(charset.Decode(data[key])) }
	// A Secret made from a file usually ends in a newline.
	username := strings.TrimRight(text("username"), "\r\n")
	password := strings.TrimRight(text("password"), "\r\n")
	err = errors.New("the Secret must hold the keys username and password, the key " + dockerConfigKey + " or, for SSH, the keys identity and known_hosts")
	if config, ok := data[dockerConfigKey]; ok {
		c, err = dockerCredentials(charset.Decode(config))
	}
	if username != "" && password != "" {
		c.logins, err = append(c.logins, basicCredentials(username, password).logins...), nil
	}
	if identity := text("identity"); identity != "" {
		c.ssh, err = sshLogin{identity: identity, passphrase: password, knownHosts: text("known_hosts")}, nil
	}
	c.given = err == nil
	return c, err
}

func basicCredentials(username, password string) Credentials {
	return Credentials{given: true, logins: []login{{credential: auth.Credential{Username: username, Password: password}}}}
}

// dockerCredentials reads only "auths": a Secret never gets to name a
// credential helper to run. oras's reader is not used because it drops the path
// of an entry, and cannot list the passwords for redaction.
func dockerCredentials(config []byte) (Credentials, error) {
	var file struct {
		Auths map[string]struct {
			Username      string `json:"username"`
			Password      string `json:"password"`
			Auth          []byte `json:"auth"`
			IdentityToken string `json:"identitytoken"`
			RegistryToken string `json:"registrytoken"`
		} `json:"auths"`
	}
	// The decoder's own error could quote the Secret.
	if json.Unmarshal(config, &file) != nil || len(file.Auths) == 0 {
		return Credentials{}, errors.New(`the Secret's ` + dockerConfigKey + ` must be JSON with logins under "auths": make it with kubectl create secret docker-registry`)
	}

	c := Credentials{given: true}
	for _, server := range slices.Sorted(maps.Keys(file.Auths)) {
		a := file.Auths[server]
		if username, password, ok := strings.Cut(strings.TrimRight(string(a.Auth), "\r\n"), ":"); ok {
			a.Username, a.Password = username, password
		}
		if _, rest, ok := strings.Cut(server, "://"); ok {
			server = rest
		}
		host, path, _ := strings.Cut(server, "/")
		if host == "" {
			continue
		}
		if path = "/" + strings.Trim(path, "/"); path == "/v1" || path == "/v2" {
			path = "/" // the API's version, not a repository
		}
		c.logins = append(c.logins, login{host: loginHost(host), path: path, credential: auth.Credential{
			Username: a.Username, Password: a.Password, RefreshToken: a.IdentityToken, AccessToken: a.RegistryToken,
		}})
	}
	return c, nil
}

// Secrets returns the strings to redact from anything that is shown.
func (c Credentials) Secrets() []string {
	secrets := []string{c.ssh.passphrase}
	for _, l := range c.logins {
		cred := l.credential
		secrets = append(secrets, cred.Password, cred.RefreshToken, cred.AccessToken)
		if cred.Password != "" {
			secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(cred.Username+":"+cred.Password)))
		}
	}
	return slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
}

// id is a hash of all logins, for use in cache keys.
func (c Credentials) id() string {
	b := fmt.Appendf(nil, "%t %q", c.given, c.ssh)
	for _, l := range c.logins {
		b = fmt.Appendf(b, " %q %q %q", l.host, l.path, l.credential)
	}
	return digestOf(b)
}

// String keeps credentials out of anything that prints them.
func (Credentials) String() string { return "(credentials)" }

// lookup returns the login for a reference's own host. A username and password win
// over a Docker config, and of its entries the one with the longest matching path.
func (c Credentials) lookup(r reference.Reference) auth.Credential {
	var best login
	for _, l := range c.logins {
		if l.host == "" {
			return l.credential
		}
		if l.host == loginHost(r.Host) && reference.PathUnder(r.Path, l.path) && len(l.path) >= len(best.path) {
			best = l
		}
	}
	return best.credential
}

// named returns only the logins that name their host. Those alone may serve a URL from
// an index, which must not get a password that was meant for the index's host.
func (c Credentials) named() Credentials {
	return Credentials{logins: slices.DeleteFunc(slices.Clone(c.logins), func(l login) bool { return l.host == "" })}
}

// loginHost gives all spellings of one registry the same name.
func loginHost(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ":443")
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}
