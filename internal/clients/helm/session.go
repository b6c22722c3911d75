package helm

import (
	"context"
	"io"
	"time"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	helmstorage "helm.sh/helm/v3/pkg/storage"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/internal/operation"
	"github.com/providerhelm/provider-helm/internal/revision"
)

const (
	// writeGrace lets a write that is under way end after a cancellation, so
	// that it cannot land behind the back of the next action.
	writeGrace = 2 * time.Second
	// recordGrace is how long the outcome may take to store after a shutdown.
	recordGrace = 10 * time.Second
	// recordTimeout bounds one write of a record.
	recordTimeout = 30 * time.Second
)

// Options are what every action takes.
type Options struct {
	// History is the one from which the action was chosen.
	History revision.History
	// Operation is the one that the action runs in.
	Operation *operation.Operation
	// Redact is applied to all text that is stored on a revision.
	Redact func(string) string

	// Timeout bounds each wait.
	Timeout           time.Duration
	Wait, WaitForJobs bool
	SkipHooks         bool
	// MaxHistory is the number of revisions to keep; 0 keeps all.
	MaxHistory int
}

// A session is one action on a release.
type session struct {
	*Client
	Options

	// ctx ends on cancellation; no further step starts after it. hookCtx lets a
	// chart's running hook finish. Both end if the revision is taken from us.
	ctx, hookCtx context.Context
	abort        func(cause error)

	lock   lock
	driver *driver
	kube   *kubeClient
	cfg    *action.Configuration
}

// Confirm waits for a slot, and returns ErrStale unless the history is still the
// one from which an action was chosen.
func (c *Client) Confirm(ctx context.Context, o Options) error {
	if err := o.Operation.Work(); err != nil {
		return err
	}
	h, err := c.store.List(ctx)
	if err == nil && !h.Same(o.History) {
		return ErrStale
	}
	return err
}

// begin starts an action. The caller must call end.
func (c *Client) begin(ctx context.Context, o Options) (*session, error) {
	if err := c.Confirm(ctx, o); err != nil {
		return nil, err
	}
	s := &session{Client: c, Options: o}
	var cancel, cancelHook context.CancelCauseFunc
	s.ctx, cancel = context.WithCancelCause(ctx)
	s.hookCtx, cancelHook = context.WithCancelCause(o.Operation.Shutdown())
	s.abort = func(cause error) {
		cancel(cause)
		cancelHook(cause)
	}
	s.lock.session = s
	s.driver = &driver{}
	s.kube = newKubeClient(s)
	s.cfg = &action.Configuration{
		RESTClientGetter: lookupConfig{c.conn.Config(s.ctx)},
		Releases:         helmstorage.Init(s.driver),
		KubeClient:       s.kube,
		Log:              func(string, ...any) {},
		HookOutputFunc:   func(_, _, _ string) io.Writer { return io.Discard },
	}
	return s, nil
}

func (s *session) end() {
	s.lock.stop()
	s.abort(nil)
}

// discover gives templates the cluster's APIs as they were at notBefore or later.
func (s *session) discover(notBefore time.Time) error {
	apis, err := s.conn.APIs(s.ctx, notBefore)
	if err != nil {
		return errors.Wrap(err, "cannot discover the target's APIs")
	}
	s.cfg.Capabilities = &chartutil.Capabilities{
		APIVersions: apis.Versions,
		KubeVersion: chartutil.KubeVersion{Version: apis.Version.GitVersion, Major: apis.Version.Major, Minor: apis.Version.Minor},
		HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
	}
	return nil
}

// recall loads the given revisions, whose objects may be on the cluster, and
// returns their records.
func (s *session) recall(h revision.History) ([]*release.Release, error) {
	records := make([]*release.Release, len(h))
	for i, r := range h {
		rel, err := s.store.Load(s.ctx, r)
		if err != nil {
			return nil, err
		}
		if err := s.kube.note(r, rel.Manifest); err != nil {
			return nil, errors.Wrapf(err, "cannot read the objects of revision %d", r.Number)
		}
		records[i] = rel
	}
	return records, nil
}

// recording returns the context for storing an outcome, which a cancellation
// must not prevent.
func (s *session) recording() (context.Context, context.CancelFunc) {
	ctx, cancel := linger(s.Operation.Shutdown(), recordGrace)
	ctx, cancelTimeout := context.WithTimeout(ctx, recordTimeout)
	return ctx, func() {
		cancelTimeout()
		cancel()
	}
}

// linger returns a context that ends grace after ctx.
func linger(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	out, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return out, func() {
		stop()
		cancel()
	}
}

// guard turns a panic into an error. Helm calls us from goroutines of its own,
// where one would end the process.
func guard(err *error) {
	if p := recover(); p != nil {
		*err = errors.Errorf("internal error: %v", p)
	}
}

// lookupConfig serves the template function lookup. Helm needs nothing else of
// it, as it is given the capabilities and never installs CRDs.
type lookupConfig struct{ config *rest.Config }

func (l lookupConfig) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(l.config), nil }

func (lookupConfig) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return nil, errors.New("discovery belongs to the connection")
}

func (lookupConfig) ToRESTMapper() (meta.RESTMapper, error) {
	return nil, errors.New("mapping belongs to the connection")
}
