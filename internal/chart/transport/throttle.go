package transport

import (
	"net/http"
	"strconv"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// maxRetryAfter keeps one wrong header from shutting a host out until a restart.
	maxRetryAfter = time.Hour
	maxThrottled  = 1024
)

// A throttleKey is one client of one host. Hosts set their rate limits for each login.
type throttleKey struct{ host, login string }

// A Throttle remembers which hosts have asked to be left alone, for all pulls.
type Throttle struct {
	now    func() time.Time
	pauses *lru.Cache[throttleKey, pause]
}

type pause struct {
	status int
	until  time.Time
}

// NewThrottle returns a Throttle that holds no host back yet.
func NewThrottle(now func() time.Time) *Throttle {
	// lru.New fails only for a capacity below one.
	pauses, _ := lru.New[throttleKey, pause](maxThrottled)
	return &Throttle{now: now, pauses: pauses}
}

// check returns an error while a request must not be sent.
func (t *Throttle) check(key throttleKey) error {
	if p, ok := t.pauses.Get(key); ok && t.now().Before(p.until) {
		return Failf("the host answered %s, so it is not asked again with this login before %s", statusText(p.status), p.until.UTC().Format(time.RFC3339))
	}
	return nil
}

// note takes in a response's Retry-After, and returns what check then does.
func (t *Throttle) note(key throttleKey, resp *http.Response) error {
	if resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode != http.StatusServiceUnavailable {
		return nil
	}
	if wait := t.retryAfter(resp.Header); wait > 0 {
		t.pauses.Add(key, pause{status: resp.StatusCode, until: t.now().Add(wait)})
	}
	return t.check(key)
}

// retryAfter reads a number of seconds or a date. A date is by the host's clock.
func (t *Throttle) retryAfter(h http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(h.Get("Retry-After"), 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	until, err := http.ParseTime(h.Get("Retry-After"))
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = t.now()
	}
	return min(until.Sub(now), maxRetryAfter)
}
