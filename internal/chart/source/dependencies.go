package source

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// maxNameBytes bounds the paths in the archive. A subchart's name is a part of all of its paths.
const maxNameBytes = 8 * mebibyte

// add puts a chart into the archive below prefix, with what helm dependency build would put into
// its charts folder. dependents are the folders of the charts that led to it.
func (p *packager) add(ctx context.Context, c chartFolder, prefix string, dependents []string) error {
	for name, file := range c.files {
		if p.nameBytes += len(prefix) + len(name); p.nameBytes > maxNameBytes {
			return errors.Errorf("the paths of the chart's files take more than the limit of %s", loader.ByteSize(maxNameBytes))
		}
		if !c.outdated(name) {
			p.own[prefix+name] = file
		}
	}
	for i, d := range c.Dependencies {
		// A chart that is used twice, under two aliases, is packaged once.
		if slices.Contains(c.Dependencies[:i], d) {
			continue
		}
		if p.dependencies++; p.dependencies > loader.MaxDependencies {
			return errors.Errorf("the chart and its subcharts have more than the limit of %d dependencies", loader.MaxDependencies)
		}
		var err error
		switch dir, local := strings.CutPrefix(d.Repository, "file://"); {
		case d.Repository == "":
			err = p.checkVendored(ctx, c, d)
		case local:
			err = p.addLocal(ctx, d, c.path, dir, prefix, append(slices.Clone(dependents), c.path))
		case !c.vendors(d):
			err = p.addDownloaded(ctx, d, prefix)
		}
		if err != nil {
			// The cause is kept as text, or a dependency that is missing would pass for a commit that is.
			return errors.Errorf("cannot get its dependency %.100q: %s", d.Name, p.explain(err))
		}
	}
	return nil
}

func archivePath(name, version string) string { return "charts/" + name + "-" + version + ".tgz" }

// vendors reports whether the chart's folder has the archive of a dependency's very version.
func (c chartFolder) vendors(d loader.Dependency) bool {
	_, ok := c.files[archivePath(d.Name, d.Version)]
	return ok && !strings.HasPrefix(d.Repository, "file://")
}

// outdated reports whether a file is an archive that helm dependency build would delete or replace.
func (c chartFolder) outdated(name string) bool {
	if isArchive, _ := path.Match("charts/*.tgz", name); !isArchive || len(c.Dependencies) == 0 {
		return false
	}
	return !slices.ContainsFunc(c.Dependencies, func(d loader.Dependency) bool {
		return d.Repository == "" && strings.HasPrefix(name, "charts/"+d.Name+"-") || c.vendors(d) && name == archivePath(d.Name, d.Version)
	})
}

// checkVendored checks the version of a dependency that names no repository. If it is missing
// altogether, unpacking the archive says so.
func (p *packager) checkVendored(ctx context.Context, c chartFolder, d loader.Dependency) error {
	if _, ok := c.files["charts/"+d.Name+"/Chart.yaml"]; !ok {
		return nil
	}
	sub, err := p.readFolder(ctx, c.path+"/charts/"+d.Name)
	if err != nil {
		return err
	}
	return sub.satisfies(d)
}

func (c chartFolder) satisfies(d loader.Dependency) error {
	if c.Name != d.Name || d.Version != "" && !reference.Satisfies(c.Version, d.Version) {
		return errors.Errorf("%.200q holds %.100s %.100s, but the version %.100q is asked for: correct Chart.yaml, and run helm dependency update", c.path, c.Name, c.Version, d.Version)
	}
	return nil
}

// addLocal adds a chart of the same commit, at dir from its dependent's folder. Its own
// dependencies are built too, which with Helm takes a command for each.
func (p *packager) addLocal(ctx context.Context, d loader.Dependency, from, dir, prefix string, dependents []string) error {
	if path.IsAbs(dir) {
		return errors.Errorf("%.200q leads out of the repository: give a path from the chart's folder, such as file://../common", dir)
	}
	sub, err := p.readFolder(ctx, path.Join(from, dir))
	if err != nil {
		return err
	}
	if slices.Contains(dependents, sub.path) {
		return errors.Errorf("%.200q depends on itself", sub.path)
	}
	if err := sub.satisfies(d); err != nil {
		return err
	}
	return p.add(ctx, sub, prefix+"charts/"+sub.Name+"-"+sub.Version+"/", dependents)
}

func (p *packager) addDownloaded(ctx context.Context, d loader.Dependency, prefix string) error {
	if strings.HasPrefix(d.Repository, "@") || strings.HasPrefix(d.Repository, "alias:") {
		return errors.New("its repository is a name that only helm repo add defines: write the URL in Chart.yaml, or commit Chart.lock")
	}
	ref, err := reference.Parse(reference.Spec{Repository: d.Repository, Name: d.Name, Version: d.Version})
	if err != nil {
		return errors.Wrap(err, "correct its entry in Chart.yaml")
	}
	if ref.Scheme == reference.SchemeHTTP && p.ref.Scheme != reference.SchemeHTTP && !p.access.PlainHTTP {
		return errors.New("its repository is an http:// URL: use https://, or set plainHTTP to allow it")
	}
	dependency, err := p.newPull(ref, p.dependencyAccess(ref))
	if err != nil {
		return err
	}
	defer dependency.client.Close()
	archive, err := dependency.run(ctx, p.notBefore)
	if dependency.client.Used.Load() {
		p.client.Used.Store(true)
	}
	if errors.Is(err, transport.ErrDenied) {
		err = deniedElsewhere(err, ref.Host)
	}
	if err != nil {
		return errors.Wrap(err, ref.String())
	}
	if p.downloadedBytes += int64(len(archive.Data)); p.downloadedBytes > p.options.MaxArchiveBytes {
		return p.archiveLimit().Err
	}
	name := prefix + archivePath(archive.Name, archive.Version)
	p.downloaded[name] = archive.Data
	delete(p.own, name)
	return nil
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

// dependencyLogins is a hash of what dependencyAccess depends on, beyond what every cache key covers.
func (s gitSource) dependencyLogins() string {
	b := fmt.Appendf(nil, "%t %t", s.access.PassCredentials, s.loginIsShared)
	for _, l := range s.access.SharedLogins {
		b = fmt.Appendf(b, " %q %s", l.Prefix, l.Credentials.id())
	}
	return digestOf(b)
}
