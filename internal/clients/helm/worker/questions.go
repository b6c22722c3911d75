package worker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
)

// maxAnswerWait is how long a worker is kept waiting for one answer.
const maxAnswerWait = 500 * time.Millisecond

// Outside is render.Outside with contexts. Its functions run in the parent process.
type Outside struct {
	Lookup func(context.Context, render.Lookup) ([]byte, error)
	Schema func(ctx context.Context, url string) ([]byte, error)
}

// A question is a lookup, or else the URL of a schema.
type question struct {
	Lookup render.Lookup
	Schema string
}

// An answer is the result of a question. data and err are set once done is closed.
type answer struct {
	done chan struct{}
	data []byte
	err  error
}

var errSlowAnswer = errors.New("the answer takes long")

// answers caches the lookups and schemas of one job across its attempts. An attempt
// ends if a server is slow, to free the worker for other jobs. The next attempt finds
// the answer here.
type answers struct {
	outside Outside
	limits  Limits
	known   map[question]*answer
	// last is the answer to the most recent question.
	last *answer
	size int64
	// failed is true once an answer was an error.
	failed bool
	// waited is in nanoseconds. It is read while an attempt runs.
	waited atomic.Int64
}

// get returns the answer to a question, or errSlowAnswer. In that case the request
// goes on in the background until ctx ends.
func (a *answers) get(ctx context.Context, q question) (*answer, error) {
	if a.last = a.known[q]; a.last != nil {
		return a.last, nil
	}
	pending := &answer{done: make(chan struct{})}
	a.last, a.known[q] = pending, pending
	go func() {
		defer close(pending.done)
		if q.Schema != "" {
			pending.data, pending.err = a.outside.Schema(ctx, q.Schema)
		} else {
			pending.data, pending.err = a.outside.Lookup(ctx, q.Lookup)
		}
	}()
	return pending, a.await(ctx, maxAnswerWait)
}

// await waits for the last answer. It returns errSlowAnswer after the given time.
func (a *answers) await(ctx context.Context, limit time.Duration) error {
	began, left := time.Now(), maxTotalWait-time.Duration(a.waited.Load())
	defer func() { a.waited.Add(int64(time.Since(began))) }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(min(limit, left)):
		if left <= limit {
			return errWaitedTooLong
		}
		return errSlowAnswer
	case <-a.last.done:
	}
	a.failed = a.failed || a.last.err != nil
	if a.size += int64(len(a.last.data)); a.size > a.limits.MaxHeld() {
		return a.limits.sizeError()
	}
	return nil
}
