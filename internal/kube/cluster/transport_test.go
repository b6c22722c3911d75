package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRequestsEndWithTheConnection(t *testing.T) {
	c := connect(t, newPool(t, Policy{}), string(realCluster(t).Kubeconfig()))
	client := c.Kubernetes().CoreV1().ConfigMaps("default")
	watch := must(client.Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=watched", ResourceVersion: "0"}))
	defer watch.Stop()
	created := must(client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "watched"}, Data: map[string]string{"a": "b"}}, metav1.CreateOptions{}))
	if got := created.ManagedFields[0].Manager; got != "provider-helm" {
		t.Errorf("field manager is %q", got)
	}
	if event := <-watch.ResultChan(); event.Type != "ADDED" {
		t.Errorf("want the ConfigMap from the watch, got %v", event)
	}

	c.close()
	eventually(t, "the watch ends", func() bool {
		_, open := <-watch.ResultChan()
		return !open
	})
	if _, err := client.Get(t.Context(), "watched", metav1.GetOptions{}); !errors.Is(err, errClosed) {
		t.Errorf("want a request that is refused, got %v", err)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestHeaderTimeoutSparesTheBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = time.Minute
		rt := &headerTimeout{limit: limit, next: roundTripper(func(r *http.Request) (*http.Response, error) {
			body, w := io.Pipe()
			time.AfterFunc(2*limit, func() { _ = w.CloseWithError(r.Context().Err()) })
			return &http.Response{Body: body}, nil
		})}
		resp, err := rt.RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = resp.Body.Close() }()
		if _, err := io.ReadAll(resp.Body); err != nil {
			t.Errorf("a watch was cut off: %v", err)
		}
	})
}

func TestSilentClusterOpensTheBreaker(t *testing.T) {
	var requests atomic.Int32
	server := serveHTTP(t, func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		<-r.Context().Done()
	})
	p := newPool(t, Policy{})
	p.timing.header, p.timing.probe = 50*time.Millisecond, time.Hour
	c := connect(t, p, kubeconfig(fmt.Sprintf("server: %q", server), ""))
	messages := map[string]bool{}
	for range 10 {
		_, err := get(t.Context(), c)
		if err == nil {
			t.Fatal("a silent server answered")
		}
		messages[err.Error()] = true
	}
	if len(messages) != 1 || requests.Load() > breakerThreshold {
		t.Errorf("want one message and at most %d requests, got %d and %v", breakerThreshold, requests.Load(), messages)
	}
}

func TestBreaker(t *testing.T) {
	var (
		sent    atomic.Int32
		answers = make(chan error, 1)
	)
	b := &breaker{pause: time.Hour, next: roundTripper(func(*http.Request) (*http.Response, error) {
		sent.Add(1)
		if err := <-answers; err != nil {
			return nil, err
		}
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
	})}
	do := func(ctx context.Context) error {
		resp, err := b.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)))
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
	// passes reports whether n requests in a row all reach the network.
	passes := func(ctx context.Context, n int32, answer error) bool {
		before := sent.Load()
		for range n {
			answers <- answer
			_ = do(ctx)
			if len(answers) > 0 {
				<-answers
			}
		}
		return sent.Load()-before == n
	}
	ctx, refused := t.Context(), &net.OpError{Op: "dial", Net: "tcp", Err: errors.New("connection refused")}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()

	if !passes(ctx, 10, nil) || !passes(ctx, 10, io.EOF) || !passes(cancelled, 10, refused) {
		t.Fatal("HTTP errors, resets and cancellations must not open the breaker")
	}
	if !passes(ctx, breakerThreshold-1, refused) || !passes(ctx, 1, nil) || !passes(ctx, breakerThreshold, refused) {
		t.Fatal("only failures in a row may open the breaker")
	}
	if passes(ctx, 1, nil) {
		t.Fatal("the breaker did not open")
	}

	b.nextProbe = time.Time{}
	before, probe := sent.Load(), make(chan error)
	go func() { probe <- do(ctx) }()
	eventually(t, "a probe is sent", func() bool { return sent.Load() > before })
	if err := do(ctx); !errors.Is(err, refused.Err) {
		t.Errorf("beside a probe, want the last error, got %v", err)
	}
	answers <- nil
	if err := <-probe; err != nil || !passes(ctx, 10, nil) {
		t.Errorf("an answered probe must close the breaker (error: %v)", err)
	}
}

func TestUnreachableIsStable(t *testing.T) {
	for _, failure := range []func(port int) error{
		func(port int) error {
			return &net.OpError{Op: "read", Net: "tcp", Source: &net.TCPAddr{Port: port}, Err: os.ErrDeadlineExceeded}
		},
		func(port int) error {
			return &net.OpError{Op: "dial", Err: &net.DNSError{Name: "cluster.example", Err: fmt.Sprint("read udp :", port)}}
		},
	} {
		if a, b := unreachable(failure(1)), unreachable(failure(2)); a == nil || a.Error() != b.Error() {
			t.Errorf("want one message, got %v and %v", a, b)
		}
	}
}

func TestRedirectGetsNoCredentials(t *testing.T) {
	other := serveHTTP(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	if _, err := get(t.Context(), connect(t, newPool(t, Policy{}), kubeconfig(server, "token: t"))); err == nil {
		t.Error("want an error")
	}
}

// This calls the check alone, and dials nothing.
func TestRefuseMetadata(t *testing.T) {
	for _, address := range strings.Fields("169.254.1.1:80 [fe80::1%eth0]:80 [::ffff:169.254.1.1]:80 [fd00:ec2::10]:80 [fd00:ec2::10%eth0]:80") {
		if refuseMetadata("tcp", address, nil) == nil {
			t.Errorf("%s is admitted", address)
		}
	}
	for _, address := range strings.Fields("127.0.0.1:6443 10.0.0.1:443 [2001:db8::1]:443 [fd00::1]:443") {
		if err := refuseMetadata("tcp", address, nil); err != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
}
