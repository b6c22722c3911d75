package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	// parallelism is how many objects of one kind are worked on at once.
	parallelism = 8
	// writeGrace lets a write that is under way end after a cancellation, so that
	// it cannot land after the next action has begun.
	writeGrace = 2 * time.Second
)

// Each calls fn for every object, one kind after the other. It goes on after the
// server has refused to update or delete an object, because a later one may be the
// cause, such as a webhook. After any other error it stops before the next kind.
// It returns the first error in order, so that the error is the same on every try.
func Each(ctx context.Context, objs []*manifest.Object, fn func(context.Context, *manifest.Object) error) error {
	writing, cancel := WithGrace(ctx, writeGrace)
	defer cancel()
	var first error
	for len(objs) > 0 {
		n := slices.IndexFunc(objs, func(o *manifest.Object) bool { return o.GetKind() != objs[0].GetKind() })
		if n < 0 {
			n = len(objs)
		}
		errs := make([]error, n)
		var g errgroup.Group
		g.SetLimit(parallelism)
		for i, o := range objs[:n] {
			g.Go(func() error {
				// A panic in this goroutine would end the whole provider.
				defer func() {
					if p := recover(); p != nil {
						errs[i] = errors.Errorf("internal error: %v", p)
					}
				}()
				if errs[i] = context.Cause(ctx); errs[i] == nil {
					errs[i] = fn(writing, o)
				}
				return nil
			})
		}
		_ = g.Wait() // Errors are kept per object.
		for _, err := range errs {
			if first = cmp.Or(first, err); err != nil && !Refused(err) {
				return first
			}
		}
		objs = objs[n:]
	}
	return first
}

// WithGrace returns a context that ends grace after ctx does.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	out, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return out, func() {
		stop()
		cancel()
	}
}
