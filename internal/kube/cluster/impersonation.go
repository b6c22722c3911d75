package cluster

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/pkg/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authentication "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"k8s.io/client-go/rest"
)

// An impersonationTransport sends nothing until the server has said that it sees the impersonated
// user. Some proxies drop the header, and requests would then have the credential's own rights.
type impersonationTransport struct {
	user    string
	reviews authentication.SelfSubjectReviewInterface
	next    http.RoundTripper

	// asking is held by the one request that asks the server.
	asking    chan struct{}
	confirmed atomic.Bool
}

func confirmImpersonation(user string, cfg *rest.Config, next http.RoundTripper) (http.RoundTripper, error) {
	client, err := authentication.NewForConfigAndClient(cfg, &http.Client{Transport: next})
	if err != nil {
		return nil, err
	}
	return &impersonationTransport{user: user, reviews: client.SelfSubjectReviews(), next: next, asking: make(chan struct{}, 1)}, nil
}

func (t *impersonationTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !t.confirmed.Load() {
		if err := t.confirm(req.Context()); err != nil {
			return refuse(req, err)
		}
	}
	return t.next.RoundTrip(req)
}

func (t *impersonationTransport) confirm(ctx context.Context) error {
	select {
	case t.asking <- struct{}{}:
		defer func() { <-t.asking }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if t.confirmed.Load() {
		return nil
	}
	review, err := t.reviews.Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		// The cause is only quoted: its status is no answer to the caller's own request.
		return errors.Errorf("cannot confirm that the cluster sees %s: %v", t.user, err)
	}
	if seen := review.Status.UserInfo.Username; seen != t.user {
		return errors.Errorf("the cluster sees %s, and not %s, so a proxy drops the impersonation: connect to the API server directly, or use a kubeconfig of that account", seen, t.user)
	}
	t.confirmed.Store(true)
	return nil
}
