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
	list := func(ctx context.Context) (*git.Refs, error) {
		refs, err := s.remote(ctx).List()
		return refs, s.explain(err)
	}
	return findInListing(ctx, s.Fetcher.cache, s.repositoryKey("refs"), notBefore, list, func(refs *git.Refs) (*Archive, error) {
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
	key := s.repositoryKey("archive", commit, s.ref.Git.Dir, s.signers, s.dependencyLogins())
	return cached(ctx, s.cache, key, time.Time{}, func(ctx context.Context) (*Archive, error) {
		pack, err := s.pack(ctx, commit)
		if err != nil {
			return nil, s.explain(err)
		}
		data, ownContent, err := s.packageChart(ctx, pack, notBefore)
		if err != nil {
			return nil, s.explain(err)
		}
		archive, err := s.open(ctx, unverified{data: data, provenance: func(context.Context) ([]byte, error) { return nil, reference.ErrNotFound }})
		if err != nil {
			return nil, err
		}
		archive.Commit, archive.OwnContent = commit, ownContent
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

// pack fetches a commit once for all charts in it. That it is too large is remembered for a
// while, because Git gives no size in advance and each try downloads up to the limit.
func (s gitSource) pack(ctx context.Context, commit string) (*git.Pack, error) {
	key, notBefore := s.repositoryKey("pack", commit), time.Time{}
	if known, ok := previous[fetchedPack](s.cache, key); ok && known.pack == nil {
		notBefore = time.Now().Add(-cacheIdleTime)
	}
	fetched, err := cached(ctx, s.Fetcher.cache, key, notBefore, func(ctx context.Context) (fetchedPack, error) {
		pack, err := s.remote(ctx).Fetch(commit, s.ref.Git.Name, s.options.MaxGitBytes, func(work func() error) error { return s.expand(ctx, work) })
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

func (s gitSource) remote(ctx context.Context) git.Remote {
	if s.ref.Scheme == reference.SchemeSSH {
		return func() (git.Session, error) { return s.dialSSH(ctx) }
	}
	return func() (git.Session, error) { return s.dialHTTP(ctx) }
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
