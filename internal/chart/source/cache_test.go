package source

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

type blob int64

func (b blob) Size() int64 { return int64(b) }

// ask reports whether the cache had to load the key.
func ask(t *testing.T, c *cache, key byte, b blob) (loaded bool) {
	t.Helper()
	got, err := cached(t.Context(), c, cacheKey{key}, anyAge, func(context.Context) (blob, error) {
		loaded = true
		return b, nil
	})
	if err != nil || got != b {
		t.Fatalf("got %d, %v", got, err)
	}
	return loaded
}

func TestCacheDropsLeastRecentlyUsed(t *testing.T) {
	c := newCache(2*(mebibyte+entryOverhead), time.Hour, time.Hour)
	var loads []byte
	for _, key := range []byte("abacXaXb") {
		b := blob(mebibyte)
		if key == 'X' {
			b *= 3 // too large to keep, so it must push nothing out
		}
		if ask(t, c, key, b) {
			loads = append(loads, key)
		}
	}
	if diff := cmp.Diff("abcXXb", string(loads)); diff != "" {
		t.Errorf("loads: -want, +got:\n%s", diff)
	}
}

func TestCacheDropsIdleEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(mebibyte, time.Hour, time.Hour)
		ask(t, c, 'a', 1)
		for range 3 {
			time.Sleep(40 * time.Minute)
			if ask(t, c, 'a', 1) {
				t.Error("an entry in use was dropped")
			}
		}
		time.Sleep(2 * time.Hour)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.bytes != 0 || c.entries.Len() != 0 {
			t.Errorf("an idle cache holds %d bytes", c.bytes)
		}
	})
}

func TestCacheEndsLoads(t *testing.T) {
	for name, tc := range map[string]struct{ patience, want time.Duration }{
		"Abandoned": {patience: time.Second, want: time.Second},
		"Endless":   {patience: time.Hour, want: time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), tc.patience)
			defer cancel()
			start, ended := time.Now(), make(chan time.Duration, 1)
			_, err := cached(ctx, newCache(mebibyte, time.Hour, time.Minute), cacheKey{}, anyAge, func(ctx context.Context) (blob, error) {
				<-ctx.Done()
				ended <- time.Since(start)
				return 0, ctx.Err()
			})
			if got := <-ended; err == nil || got != tc.want {
				t.Errorf("%s: the load ended after %s with %v", name, got, err)
			}
		})
	}
}

func TestCacheSurvivesAPanic(t *testing.T) {
	c := newCache(mebibyte, time.Hour, time.Hour)
	if _, err := cached(t.Context(), c, cacheKey{'a'}, anyAge, func(context.Context) (blob, error) { panic("bad input") }); err == nil {
		t.Error("want an error")
	}
	if !ask(t, c, 'a', 1) {
		t.Error("the failure was cached")
	}
}
