package source

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
)

// build gets a dependency that the commit's charts folder lacks. prefix is where its dependent is in the archive.
func (p *packager) build(ctx context.Context, c chartFolder, prefix string, d loader.Dependency) (*subchart, error) {
	dir, local := strings.CutPrefix(d.Repository, "file://")
	if !local {
		return p.downloadDependency(ctx, prefix, d)
	}
	if path.IsAbs(dir) {
		return nil, errors.Errorf("%.200q leads out of the repository: give a path from the chart's folder, such as file://../common", dir)
	}
	folder, err := p.readFolder(ctx, path.Join(c.path, dir))
	if err != nil {
		return nil, err
	}
	s := &subchart{name: folder.Name, version: folder.Version, entry: folder.Name + "-" + folder.Version, folder: &folder, builtFrom: folder.path}
	if s.name != d.Name || d.Version != "" && !reference.Satisfies(s.version, d.Version) {
		return nil, errVersion(folder.path, s, d.Version)
	}
	return s, nil
}

func (p *packager) downloadDependency(ctx context.Context, prefix string, d loader.Dependency) (*subchart, error) {
	if strings.HasPrefix(d.Repository, "@") || strings.HasPrefix(d.Repository, "alias:") {
		return nil, errors.New("its repository is a name that only helm repo add defines: write the URL in Chart.yaml, or commit Chart.lock")
	}
	ref, err := reference.Parse(reference.Spec{Repository: d.Repository, Name: d.Name, Version: d.Version})
	if err != nil {
		return nil, errors.Wrap(err, "correct its entry in Chart.yaml")
	}
	ranged, key := ref.Ranged(), prefix+cmp.Or(d.Alias, d.Name)+" "
	for line := range strings.SplitSeq(p.ref.Git.Dependencies, "\n") {
		if version, ok := strings.CutPrefix(line, key); ok && ref.Admits(version) {
			ref = ref.Pin(version, "")
		}
	}
	dependency, err := p.newPull(ref, p.dependencyAccess(ref))
	if err != nil {
		return nil, err
	}
	if dependency.ref.Scheme == reference.SchemeHTTP && !dependency.mirrored && p.ref.Scheme != reference.SchemeHTTP && !p.access.PlainHTTP {
		return nil, errors.New("its repository is an http:// URL: use https://, or set plainHTTP to allow it")
	}
	archive, err := p.runPart(ctx, dependency, p.notBefore)
	if err != nil {
		return nil, err
	}
	if p.downloadedBytes += int64(len(archive.Data)); p.downloadedBytes > p.options.MaxArchiveBytes {
		return nil, p.archiveLimit().Err
	}
	if ranged {
		p.resolved = append(p.resolved, key+archive.Version)
	}
	return &subchart{name: archive.Name, version: archive.Version, entry: archive.Name + "-" + archive.Version + ".tgz", download: archive.Data, builtFrom: d.Repository}, nil
}

// dependencyAccess is the pull's Access, with only the logins that a dependency's host may see.
// If it has none for that host, the dependency's own pull finds the ProviderConfig's or the provider's.
func (s gitSource) dependencyAccess(dependency reference.Reference) Access {
	access, own := s.access, s.access.Credentials
	access.Keyring, access.Cosign, access.Credentials = nil, nil, Credentials{}
	named := s.namedLogin(dependency) != noCredential
	passed := access.PassCredentials && !named && access.SharedLogins.For(dependency).Prefix == ""
	switch {
	case s.loginIsShared:
	case (s.onOwnHost(dependency) || passed) && own.lookup(dependency) != noCredential:
		access.Credentials = own
	case named:
		access.Credentials = own.named()
		access.Credentials.given = true
	case dependency.Scheme != reference.SchemeHTTP:
		// Its index may list a host that the Docker config names.
		access.Credentials = own.named()
	}
	return access
}

// dependencySettings is a hash of what the downloads of dependencies depend on, beyond what every cache key covers.
func (s gitSource) dependencySettings() string {
	b := fmt.Appendf(nil, "%t %t %q", s.access.PassCredentials, s.loginIsShared, s.access.Mirrors)
	for _, l := range s.access.SharedLogins {
		b = fmt.Appendf(b, " %q %s", l.Prefix, l.Credentials.id())
	}
	return digestOf(b)
}
