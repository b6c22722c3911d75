package source

import (
	"context"
	"crypto/sha256"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/transport"
)

// entryOverhead is charged for each entry, so that many tiny ones are bounded too.
const entryOverhead = 1 << 10

type cacheKey [sha256.Size]byte

// sized is a value that knows roughly how many bytes it holds.
type sized interface{ Size() int64 }

// A cache keeps the most recently used values up to a total size, and drops idle
// ones. Concurrent callers share one load of a missing value.
type cache struct {
	*store
	// idle is how long what is used through this cache stays without another use.
	idle time.Duration
}

// A store holds the entries that several caches share.
type store struct {
	limit       int64
	loadTimeout time.Duration

	mu      sync.Mutex
	bytes   int64
	entries *simplelru.LRU[cacheKey, *cacheEntry]
	loads   map[cacheKey]*load
}

type cacheEntry struct {
	value  sized
	bytes  int64
	readAt time.Time
	// The entry is dropped at expires, by expiry.
	expires time.Time
	expiry  *time.Timer
}

// A load is a read in progress. It is cancelled only when all of its waiters have
// given up, which singleflight cannot do.
type load struct {
	began   time.Time
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	value   sized
	err     error
}

func newCache(limit int64, idle, loadTimeout time.Duration) *cache {
	c := &cache{store: &store{limit: limit, loadTimeout: loadTimeout, loads: map[cacheKey]*load{}}, idle: idle}
	// NewLRU fails only for a capacity below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, e *cacheEntry) {
		c.bytes -= e.bytes
		e.expiry.Stop()
	})
	return c
}

// keptLonger returns a cache of the same entries, whose uses keep them for longer.
func (c *cache) keptLonger(by time.Duration) *cache { return &cache{store: c.store, idle: c.idle + by} }

// previous returns the value under key, however old it is.
func previous[T sized](c *cache, key cacheKey) (value T, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, found := c.entries.Peek(key); found {
		value, ok = e.value.(T)
	}
	return value, ok
}

// cached returns the value under key if its read began at or after notBefore,
// and otherwise the result of such a read, which may be one already under way.
func cached[T sized](ctx context.Context, c *cache, key cacheKey, notBefore time.Time, read func(context.Context) (T, error)) (T, error) {
	value, err := c.get(ctx, key, notBefore, func(ctx context.Context) (sized, error) { return read(ctx) })
	typed, _ := value.(T)
	return typed, err
}

func (c *cache) get(ctx context.Context, key cacheKey, notBefore time.Time, read func(context.Context) (sized, error)) (sized, error) {
	c.mu.Lock()
	if e, ok := c.entries.Get(key); ok && !e.readAt.Before(notBefore) {
		c.keep(e)
		c.mu.Unlock()
		return e.value, nil
	}
	l, ok := c.loads[key]
	if ok && l.began.Before(notBefore) {
		// All who come meanwhile share the next read.
		c.mu.Unlock()
		select {
		case <-l.done:
			return c.get(ctx, key, notBefore, read)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if !ok {
		l = c.start(ctx, key, read)
	}
	l.waiters++
	c.mu.Unlock()

	select {
	case <-l.done:
		c.mu.Lock()
		defer c.mu.Unlock()
		// The caller who started the load may keep entries for less long.
		if e, ok := c.entries.Peek(key); ok {
			c.keep(e)
		}
		return l.value, l.err
	case <-ctx.Done():
		c.leave(key, l)
		return nil, ctx.Err()
	}
}

// keep puts off an entry's expiry, and never brings it forward. The caller must hold c.mu.
func (c *cache) keep(e *cacheEntry) {
	if expires := time.Now().Add(c.idle); expires.After(e.expires) {
		e.expires = expires
		e.expiry.Reset(c.idle)
	}
}

// start begins a load in the background. The caller must hold c.mu.
func (c *cache) start(ctx context.Context, key cacheKey, read func(context.Context) (sized, error)) *load {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), c.loadTimeout, transport.Failf("timed out: the download took more than %s", c.loadTimeout))
	l := &load{began: time.Now(), cancel: cancel, done: make(chan struct{})}
	c.loads[key] = l
	go func() {
		defer c.finish(key, l)
		defer func() {
			// This goroutine parses untrusted input, and the controller cannot recover its panics.
			if r := recover(); r != nil {
				l.err = errors.Errorf("cannot read the download: %v", r)
			}
		}()
		l.value, l.err = read(ctx)
	}()
	return l
}

func (c *cache) leave(key cacheKey, l *load) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.waiters--; l.waiters == 0 && c.loads[key] == l {
		delete(c.loads, key)
		l.cancel()
	}
}

func (c *cache) finish(key cacheKey, l *load) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(l.done)
	l.cancel()
	if c.loads[key] != l {
		return // abandoned
	}
	delete(c.loads, key)
	if l.err == nil {
		c.add(key, l.value, l.began)
	}
}

// add stores a value, and evicts the oldest ones to make room. The caller must hold c.mu.
func (c *cache) add(key cacheKey, value sized, readAt time.Time) {
	e := &cacheEntry{value: value, bytes: value.Size() + entryOverhead, readAt: readAt, expires: time.Now().Add(c.idle)}
	if old, ok := c.entries.Peek(key); ok && old.expires.After(e.expires) {
		e.expires = old.expires
	}
	c.entries.Remove(key)
	if e.bytes > c.limit {
		return
	}
	e.expiry = time.AfterFunc(time.Until(e.expires), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if current, _ := c.entries.Peek(key); current == e {
			c.entries.Remove(key)
		}
	})
	c.entries.Add(key, e)
	for c.bytes += e.bytes; c.bytes > c.limit; {
		c.entries.RemoveOldest()
	}
}

func (c *cache) forget(key cacheKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}
