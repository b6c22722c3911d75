package apply

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Unanswered reports whether err says nothing about a request, which may or may not have taken
// effect: the connection failed, or the server, its storage, a gateway or the login is out of order.
// A webhook that is down refuses, because the rest of the same change may be what mends it.
func Unanswered(err error) bool {
	var status kerrors.APIStatus
	if !errors.As(err, &status) {
		var failed *url.Error
		return errors.As(err, &failed) || err != nil && strings.Contains(err.Error(), "when reading response body")
	}
	switch code := status.Status().Code; code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusInternalServerError:
		return kerrors.IsServerTimeout(err) || storageIsDown.MatchString(err.Error())
	default:
		return code > http.StatusInternalServerError
	}
}

// storageIsDown matches what the server passes on from etcd. It has no status reason for that.
var storageIsDown = regexp.MustCompile(`etcdserver: (request timed out|leader changed|no leader|too many requests|server stopped)|rpc error: code = (Unavailable|DeadlineExceeded)`)

// A Retrier repeats what was Unanswered. It is safe for concurrent use, and a nil one repeats nothing.
type Retrier struct {
	// Timeout bounds the tries of one call. Once a call has reached it, no other is repeated,
	// so that an outage costs one Timeout and not one for each object.
	Timeout time.Duration
	// Report is told why a call has to be repeated, and given nil once it has been answered.
	Report func(error)

	timedOut atomic.Bool
}

// Do calls try until it is answered, and returns its last error. try must be safe to repeat after
// it has taken effect.
func (r *Retrier) Do(ctx context.Context, try func() error) error {
	err := try()
	if r == nil || !Unanswered(err) || ctx.Err() != nil {
		return err
	}
	r.Report(err)
	defer r.Report(nil)
	deadline := time.Now().Add(r.Timeout)
	pause := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 6}.DelayFunc()
	for Unanswered(err) && !r.timedOut.Load() {
		if !time.Now().Before(deadline) {
			r.timedOut.Store(true)
			break
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(min(pause(), time.Until(deadline))):
			err = try()
		}
	}
	return err
}

// Retried is r.Do for a call that has a result.
func Retried[T any](ctx context.Context, r *Retrier, try func() (T, error)) (result T, err error) {
	err = r.Do(ctx, func() (err error) {
		result, err = try()
		return err
	})
	return result, err
}

// A retryingClient repeats the requests that an Applier makes. If only the answer was lost, the next try
// finds the name taken, the version changed or the object gone, as it would after another writer.
type retryingClient struct {
	dynamic.ResourceInterface
	retrier *Retrier
}

func (c retryingClient) Get(ctx context.Context, name string, o metav1.GetOptions, subresources ...string) (*manifest.Object, error) {
	return Retried(ctx, c.retrier, func() (*manifest.Object, error) { return c.ResourceInterface.Get(ctx, name, o, subresources...) })
}

func (c retryingClient) Create(ctx context.Context, obj *manifest.Object, o metav1.CreateOptions, subresources ...string) (*manifest.Object, error) {
	return Retried(ctx, c.retrier, func() (*manifest.Object, error) { return c.ResourceInterface.Create(ctx, obj, o, subresources...) })
}

func (c retryingClient) Patch(ctx context.Context, name string, t types.PatchType, data []byte, o metav1.PatchOptions, subresources ...string) (*manifest.Object, error) {
	return Retried(ctx, c.retrier, func() (*manifest.Object, error) {
		return c.ResourceInterface.Patch(ctx, name, t, data, o, subresources...)
	})
}

func (c retryingClient) Delete(ctx context.Context, name string, o metav1.DeleteOptions, subresources ...string) error {
	return c.retrier.Do(ctx, func() error { return c.ResourceInterface.Delete(ctx, name, o, subresources...) })
}
