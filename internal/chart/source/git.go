package source

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/git"
	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// A gitSource packages a chart from a folder of a Git repository.
type gitSource struct{ *pull }

func (s gitSource) fetch(ctx context.Context, notBefore time.Time) (*Archive, error) {
	if commit := s.ref.Git.Commit; commit != "" {
		return s.atCommit(ctx, commit, notBefore)
	}
	other := git.OtherRef(s.ref.Git.Name)
	list := func(ctx context.Context) (*git.Refs, error) {
		refs, err := s.remote(ctx).List(other)
		return refs, s.explain(err)
	}
	return findInListing(ctx, s.Fetcher.cache, s.repositoryKey("refs", other), notBefore, list, func(refs *git.Refs) (*Archive, error) {
		commit, err := refs.Resolve(s.ref.Git.Name)
		switch {
		case err != nil:
			return nil, errors.Wrap(err, "cannot use chart.git.ref")
		case commit == "" && s.ref.Git.Name == "":
			return nil, reference.NotFoundf("the repository is empty, or its HEAD names no branch: set chart.git.ref")
		case commit == "":
			return nil, reference.NotFoundf("the repository has no such branch or tag: correct chart.git.ref, which for a commit needs all 40 digits")
		}
		return s.atCommit(ctx, commit, notBefore)
	})
}

// repositoryKey names a cache entry that all charts of the repository share, for one login.
func (s gitSource) repositoryKey(parts ...string) cacheKey {
	return s.key(append(parts, s.ref.Location(), fmt.Sprint(s.ref.Git.InHome), s.sshUser())...)
}

// atCommit keeps the packaged chart until the next refresh, which then needs no fetch.
func (s gitSource) atCommit(ctx context.Context, commit string, notBefore time.Time) (*Archive, error) {
	key := s.repositoryKey("archive", commit, s.ref.Git.Dir, s.signers, s.ref.Git.Dependencies, s.dependencySettings())
	return cached(ctx, s.cache, key, time.Time{}, func(ctx context.Context) (*Archive, error) {
		chart, err := s.packageChart(ctx, commit, true, notBefore)
		if errors.Is(err, git.ErrNoFilters) {
			chart, err = s.packageChart(ctx, commit, false, notBefore)
		}
		if err != nil {
			return nil, s.explain(err)
		}
		archive, err := s.open(ctx, unverified{data: chart.data, provenance: func(context.Context) ([]byte, error) { return nil, reference.ErrNotFound }})
		if err != nil {
			return nil, err
		}
		archive.Commit, archive.OwnContent, archive.Dependencies = commit, chart.ownContent, chart.dependencies
		return archive, nil
	})
}

// A fetchedPack is nil if it was too large.
type fetchedPack struct{ pack *git.Pack }

func (f fetchedPack) Size() int64 {
	if f.pack == nil {
		return 0
	}
	return f.pack.Size()
}

// pack fetches a commit once for all charts in it: with filter, only its folders if the host allows. That it is too large is remembered for a
// while, because Git gives no size in advance and each try downloads up to the limit.
func (s gitSource) pack(ctx context.Context, commit string, filter bool) (*git.Pack, error) {
	key, notBefore := s.repositoryKey("pack", commit, fmt.Sprint(filter)), time.Time{}
	if known, ok := previous[fetchedPack](s.cache, key); ok && known.pack == nil {
		notBefore = time.Now().Add(-cacheIdleTime)
	}
	fetched, err := cached(ctx, s.Fetcher.cache, key, notBefore, func(ctx context.Context) (fetchedPack, error) {
		remote, limits := s.remote(ctx), s.limits(ctx)
		pack, err := remote.Fetch(commit, s.ref.Git.Name, filter, limits)
		if errors.Is(err, git.ErrOffersFilters) {
			pack, err = remote.FetchFolders(commit, limits)
		}
		if errors.Is(err, git.ErrTooLarge) {
			err = nil
		}
		return fetchedPack{pack}, err
	})
	if err == nil && fetched.pack == nil {
		return nil, git.ErrTooLarge
	}
	return fetched.pack, err
}

func (s gitSource) limits(ctx context.Context) git.Limits {
	return git.Limits{MaxBytes: s.options.MaxGitBytes, Throttle: func(work func() error) error { return s.expand(ctx, work) }}
}

func (s gitSource) remote(ctx context.Context) git.Remote {
	if s.ref.Scheme == reference.SchemeSSH {
		return func(p git.Protocol) (git.Session, error) { return s.dialSSH(ctx, p) }
	}
	return func(p git.Protocol) (git.Session, error) { return s.dialHTTP(ctx, p) }
}

// explain adds the provider's flag or the Release's field to an error of package git.
func (s gitSource) explain(err error) error {
	switch {
	case errors.Is(err, git.ErrTooLarge):
		return errors.Errorf("%s for the limit of %s (the provider's flag --max-git-size)", err, loader.ByteSize(s.options.MaxGitBytes))
	case errors.Is(err, git.ErrNoCommit):
		return reference.NotFoundf("%s", err)
	case errors.Is(err, git.ErrNoRepository):
		return &transport.Failure{Text: err.Error(), Cause: transport.ErrDenied}
	}
	return err
}
