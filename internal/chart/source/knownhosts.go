package source

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"io"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// knownHost holds what a known_hosts file says of one host. Package knownhosts is not used to
// match it, because that reads only files, and the provider's file system may be read-only.
type knownHost struct {
	name                       string
	keys, authorities, revoked []ssh.PublicKey
}

func readKnownHosts(text, address string) (*knownHost, error) {
	k := &knownHost{name: knownhosts.Normalize(address)}
	var unreadable error
	for i, line := range strings.Split(text, "\n") {
		// The parser takes a comment of only one word.
		fields, count := strings.Fields(line), 3
		if strings.HasPrefix(strings.TrimSpace(line), "@") {
			count++
		}
		marker, patterns, key, _, _, err := ssh.ParseKnownHosts([]byte(strings.Join(fields[:min(len(fields), count)], " ")))
		switch {
		case errors.Is(err, io.EOF): // A comment, or an empty line.
		case err != nil && unreadable == nil:
			// As with OpenSSH, one bad line does not spoil the others.
			unreadable = errors.Errorf("line %d of the Secret's known_hosts is not a host, a key type and a key: fill it with the output of ssh-keyscan", i+1)
		case err != nil || !hostMatches(patterns, k.name):
		case marker == "":
			k.keys = append(k.keys, key)
		case marker == "cert-authority":
			k.authorities = append(k.authorities, key)
		case marker == "revoked":
			k.revoked = append(k.revoked, key)
		}
	}
	switch {
	case len(k.keys)+len(k.authorities) > 0:
		return k, nil
	case unreadable != nil:
		return nil, unreadable
	}
	return nil, errors.Errorf("the Secret's known_hosts has no key for %s: add the output of ssh-keyscan for that host and port", k.name)
}

// hostMatches reports whether a pattern matches the host, and none that starts with "!" does.
func hostMatches(patterns []string, host string) (found bool) {
	// Only * and ? are special. Brackets stand around a host that has a port.
	literal := strings.NewReplacer(`[`, `\[`, `\`, `\\`)
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		matches, _ := path.Match(literal.Replace(strings.ToLower(pattern)), host) // What is escaped is valid.
		if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
			matches = hashMatches(hashed, host)
		}
		if matches && negated {
			return false
		}
		found = found || matches
	}
	return found
}

// hashMatches checks "salt|hash", as ssh-keyscan -H writes it.
func hashMatches(hashed, host string) bool {
	encoded, sum, _ := strings.Cut(hashed, "|")
	salt, err := base64.StdEncoding.DecodeString(encoded)
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(host))
	return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
}

// algorithms makes the host choose a key that is known. It may have others that it prefers.
func (k *knownHost) algorithms() (names []string) {
	if len(k.authorities) > 0 {
		names = slices.DeleteFunc(ssh.SupportedAlgorithms().HostKeys, func(name string) bool { return !strings.Contains(name, "-cert-") })
	}
	for _, key := range k.keys {
		if key.Type() == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		names = append(names, key.Type())
	}
	return names
}

func (k *knownHost) check(address string, remote net.Addr, offered ssh.PublicKey) error {
	among := func(keys []ssh.PublicKey, key ssh.PublicKey) bool {
		return slices.ContainsFunc(keys, func(known ssh.PublicKey) bool { return bytes.Equal(known.Marshal(), key.Marshal()) })
	}
	trusted := among(k.keys, offered) && !among(k.revoked, offered)
	if certificate, ok := offered.(*ssh.Certificate); ok {
		checker := ssh.CertChecker{IsHostAuthority: func(key ssh.PublicKey, _ string) bool { return among(k.authorities, key) && !among(k.revoked, key) }}
		offered = certificate.Key
		trusted = !among(k.revoked, offered) && (among(k.keys, offered) || checker.CheckHostKey(address, remote, certificate) == nil)
	}
	if !trusted {
		return transport.Failf("the host's key %s is not one that the Secret's known_hosts trusts for %s: if the host has really changed its key, update known_hosts", ssh.FingerprintSHA256(offered), k.name)
	}
	return nil
}
