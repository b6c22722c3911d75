package source

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
)

// A listing is an index, a tag list or a list of Git refs, and when its reading began.
type listing[T sized] struct {
	value  T
	readAt time.Time
}

func (l listing[T]) Size() int64 { return l.value.Size() }

// findInListing finds an archive through a listing. If a cached listing lacks the
// chart or has an outdated digest, it downloads the listing again and retries once.
func findInListing[T sized](ctx context.Context, c *cache, key cacheKey, notBefore time.Time, read func(context.Context) (T, error), follow func(T) (*Archive, error)) (*Archive, error) {
	start := time.Now()
	readDated := func(ctx context.Context) (listing[T], error) {
		began := time.Now()
		value, err := read(ctx)
		return listing[T]{value: value, readAt: began}, err
	}
	l, err := cached(ctx, c, key, notBefore, readDated)
	if err != nil {
		return nil, err
	}
	archive, err := follow(l.value)
	outdated := errors.Is(err, reference.ErrNotFound) || errors.Is(err, errDigestMismatch)
	if !outdated || !l.readAt.Before(start) {
		return archive, err
	}
	if l, err = cached(ctx, c, key, start, readDated); err != nil {
		return nil, err
	}
	return follow(l.value)
}
