package cluster

import (
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/apis/common"
)

const (
	// breakerThreshold is how many failures in a row open the breaker.
	breakerThreshold = 3
	// stallAfter is how long a cluster may leave all requests unanswered before it counts as stalled.
	stallAfter = 300 * time.Millisecond
)

// A breaker keeps an unreachable cluster from tying up workers. While it is
// open, requests fail at once with the last error, except for one probe at a
// time. Any answer, even an HTTP error, closes it.
type breaker struct {
	next  http.RoundTripper
	pause time.Duration

	mu        sync.Mutex
	failures  int
	last      error
	probing   bool
	nextProbe time.Time
	// unanswered counts the requests under way. None of them has been answered since quietSince.
	unanswered int
	quietSince time.Time
	// testedAt is when a request last showed whether the cluster is reachable.
	testedAt time.Time
}

// Status returns what the connection's requests so far show of the cluster, and makes none. Its Since is the
// time of the last of them. It returns nil if there has been none.
func (c *Connection) Status() *common.ClusterStatus {
	b := &c.breaker
	b.mu.Lock()
	testedAt, failure := b.testedAt, b.last
	b.mu.Unlock()
	if testedAt.IsZero() {
		return nil
	}
	s := &common.ClusterStatus{Reachable: failure == nil, Since: common.At(testedAt), Version: c.knownVersion()}
	if failure != nil {
		s.Message = failure.Error()
	}
	return s
}

// stalled reports whether a request that is sent now is likely to wait long.
func (b *breaker) stalled() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failures < breakerThreshold && b.unanswered > 0 && time.Since(b.quietSince) > stallAfter
}

func (b *breaker) RoundTrip(req *http.Request) (*http.Response, error) {
	probe, err := b.admit()
	if err != nil {
		return refuse(req, err)
	}
	resp, err := b.next.RoundTrip(req)

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unanswered--; err == nil {
		b.quietSince = time.Now()
	}
	if probe {
		b.probing = false
	}
	if req.Context().Err() != nil && err != nil {
		return nil, err // A cancelled request is not a failure of the cluster.
	}
	cause := unreachable(err)
	if err == nil || cause != nil {
		b.testedAt, b.last = time.Now(), nil
	}
	if cause == nil {
		b.failures = 0
		return resp, err
	}
	b.failures++
	b.last = errors.WithMessage(cause, "the cluster is unreachable")
	b.nextProbe = time.Now().Add(b.pause)
	return nil, b.last
}

func (b *breaker) admit() (probe bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if probe = b.failures >= breakerThreshold; probe {
		if b.probing || time.Now().Before(b.nextProbe) {
			return false, b.last
		}
		b.probing = true
	}
	if b.unanswered++; b.unanswered == 1 && b.failures == 0 {
		b.quietSince = time.Now()
	}
	return probe, nil
}

// unreachable returns the cause of a failure to dial or of a time-out, and nil
// for anything else. The cause leaves out local ports, which would make each
// condition's message differ from the last.
func unreachable(err error) error {
	var (
		dns     *net.DNSError
		op      *net.OpError
		timeout interface{ Timeout() bool }
	)
	switch {
	case errors.As(err, &dns):
		return errors.Errorf("cannot resolve %s", dns.Name)
	case errors.As(err, &op) && (op.Op == "dial" || op.Op == "proxyconnect" || op.Timeout()):
		// The address goes too: a name can resolve to several in turn.
		return &net.OpError{Op: op.Op, Net: op.Net, Err: op.Err}
	case errors.As(err, &timeout) && timeout.Timeout():
		return err
	}
	return nil
}
