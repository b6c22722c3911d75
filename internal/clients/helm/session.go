package helm

import (
	"context"
	"time"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/health"
	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
)

const (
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
	// Warn is told of what the user should know although it fails nothing. The
	// message has not been redacted.
	Warn func(reason, message string)

	// Timeout bounds each wait, and the tries of a request that gets no answer.
	Timeout           time.Duration
	Wait, WaitForJobs bool
	SkipHooks         bool
	Tests             TestFilter
	// HealthRules judge the kinds that they cover during Wait.
	HealthRules expr.Rules
	// RecreateImmutable deletes and creates an object whose update is refused only because
	// a field is immutable.
	RecreateImmutable bool
	// DeleteData deletes objects that hold data as Helm does. Retained are those that earlier
	// actions have not deleted.
	DeleteData bool
	Retained   []revision.Retained
	// MaxHistory is the number of revisions to keep; 0 keeps all.
	MaxHistory int

	// ForceConflicts and Ignore are as in apply.Applier. ConflictRules is a hash of
	// both, which goes on a revision that fails on a conflict.
	ForceConflicts bool
	Ignore         []manifest.Ignore
	ConflictRules  string
}

// A session is one action on a release.
type session struct {
	*Client
	Options

	// ctx ends on cancellation; no further step starts after it. hookCtx lets a
	// chart's running hook finish. Both end if the revision is taken from us.
	ctx, hookCtx context.Context
	abort        func(cause error)

	// loaded holds the records that have been read, by their numbers.
	loaded   map[int]*storage.Record
	lock     lock
	warnings warnings
	retained newlyRetained
	// forecast is set for a dry run, and collects its outcomes.
	forecast *forecast
	// hideLookup, if set, chooses the lookups that find nothing.
	hideLookup func(render.Lookup) bool
	// retrier is nil until retryInPlace.
	retrier *apply.Retrier
}

// Confirm waits for a slot, and returns ErrStale unless the history is still the
// one from which an action was chosen.
func (c *Client) Confirm(ctx context.Context, o Options) error {
	if err := c.awaitSlot(o); err != nil {
		return err
	}
	return c.checkHistory(ctx, o)
}

// awaitSlot waits for the operation's turn. From then on it holds no slot while the cluster stalls.
func (c *Client) awaitSlot(o Options) error {
	o.Operation.ReleaseWhile(c.conn.Stalled)
	return o.Operation.AcquireSlot()
}

func (c *Client) checkHistory(ctx context.Context, o Options) error {
	h, err := c.ReadHistory(ctx)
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
	return c.newSession(ctx, o), nil
}

func (c *Client) newSession(ctx context.Context, o Options) *session {
	s := &session{Client: c, Options: o, loaded: map[int]*storage.Record{}}
	var cancel, cancelHook context.CancelCauseFunc
	s.ctx, cancel = context.WithCancelCause(ctx)
	s.hookCtx, cancelHook = context.WithCancelCause(o.Operation.Shutdown())
	s.abort = func(cause error) {
		cancel(cause)
		cancelHook(cause)
	}
	s.lock.session = s
	s.retained.byID = map[manifest.ID]revision.Retained{}
	return s
}

func (s *session) isDry() bool { return s.forecast != nil }

func (s *session) end() {
	s.warnings.flush(s.Warn)
	s.lock.stop()
	s.abort(nil)
}

// retryInPlace has the session repeat each request that gets no answer from now on. An action calls
// it before its first write. Until then an error costs nothing, and is better reported at once.
func (s *session) retryInPlace() {
	s.retrier = &apply.Retrier{Timeout: s.Timeout, Report: func(err error) {
		if err == nil {
			s.Operation.Report("")
			return
		}
		s.reportWait("trying again after an error: " + err.Error())
	}}
}

// applier returns one that writes as the given engine does, and deletes what the guard allows.
// One without a guard cannot delete.
func (s *session) applier(e revision.Engine, g *guard) apply.Applier {
	a := apply.Applier{
		Conn: s.conn, ServerSide: e.ServerSide, ForceConflicts: s.ForceConflicts, DryRun: s.isDry(),
		Ignore: s.Ignore, DeleteData: s.DeleteData, Warn: s.warnings.add, Retrier: s.retrier,
	}
	if g != nil {
		a.MayDelete = g.mayDelete
	}
	return a
}

// each is apply.Each with the operation's slot held at the start of every object.
func (s *session) each(objs []*manifest.Object, fn func(context.Context, *manifest.Object) error) error {
	return apply.Each(s.ctx, objs, func(ctx context.Context, o *manifest.Object) error {
		if err := s.acquireSlot(); err != nil {
			return err
		}
		return fn(ctx, o)
	})
}

// acquireSlot waits for a slot, and fails if the session has ended by then.
func (s *session) acquireSlot() error {
	if err := s.Operation.AcquireSlot(); err != nil {
		return err
	}
	return context.Cause(s.ctx)
}

// recordContext returns the context for storing an outcome, which a cancellation
// must not prevent.
func (s *session) recordContext() (context.Context, context.CancelFunc) {
	ctx, cancel := apply.WithGrace(s.Operation.Shutdown(), recordGrace)
	ctx, cancelTimeout := context.WithTimeout(ctx, recordTimeout)
	return ctx, func() {
		cancelTimeout()
		cancel()
	}
}

// reportWait says what the action waits for, and gives up its slot meanwhile.
func (s *session) reportWait(progress string) {
	s.Operation.ReleaseSlot()
	s.Operation.Report(s.Redact(progress))
}

func (s *session) awaitGone(ctx context.Context, objs []*manifest.Object) error {
	if s.isDry() {
		return nil
	}
	return health.WaitGone(ctx, s.conn, objs, s.Timeout, s.reportWait)
}

// toWaitFor returns what a wait needs of an object that was just written: its name,
// which the server may have made, and for a Job or Pod the version from which to
// watch it, so that its end cannot be missed.
func toWaitFor(want, live *manifest.Object) *manifest.Object {
	if !health.Runs(want) && want.GetName() != "" {
		return want
	}
	o := want.DeepCopy()
	o.SetName(live.GetName())
	o.SetResourceVersion(live.GetResourceVersion())
	return o
}
