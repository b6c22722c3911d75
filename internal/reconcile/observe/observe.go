// Package observe reads the world for one Release: its Helm release, the live objects, and the
// other Releases that bear on it. It writes nothing and decides nothing, and the text that it
// returns is redacted.
package observe

import (
	"cmp"
	"context"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/drift"
	"github.com/providerhelm/provider-helm/internal/kube/watch"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe/wave"
)

// Clusters is what the Observers of all Releases share.
type Clusters struct {
	Connections *cluster.Pool
	Helm        *helm.Factory
	// MaxReaders is how many passes may wait for one cluster at a time, or 0 for any number.
	MaxReaders int

	readers   readers
	objects   watch.Watches
	waves     wave.Waves
	selectors wave.Selectors
}

// An Observer reads for one Release, and holds its Helm clients between passes. It is not safe
// for concurrent use.
type Observer struct {
	clusters *Clusters
	cp       inputs.ControlPlane
	budgets  ReadBudgets
	// wake asks for a pass, and changed says that the Helm history or an object may have changed.
	wake, changed func()

	clients []openClient
	drift   drift.Cache
	watched watched

	// fields are the objects of targetFieldRefs, and parked is true if this pass could not read them.
	fields namedObjects[inputs.TargetObject]
	parked bool
	// awaited are the objects in waitFor, and wave the Releases in rollout.after.
	awaited namedObjects[*decide.Problem]
	wave    followedWave
	// selected tells which rollouts select the Release.
	selected *wave.Selected
	// retainedGone says of each retained object whether it has been deleted, or taken by another release.
	retainedGone namedObjects[bool]
}

// A ReadBudgets returns the UpgradeBudgets that select a Release, in the order of their names.
type ReadBudgets func(context.Context, inputs.Release) ([]decide.Budget, error)

// New returns an Observer, which must be closed. wake is called when a read that was refused
// with ErrTooManyReaders can be made, and changed when something watched has changed.
func (c *Clusters) New(cp inputs.ControlPlane, budgets ReadBudgets, wake, changed func()) *Observer {
	return &Observer{clusters: c, cp: cp, budgets: budgets, wake: wake, changed: changed}
}

// A Snapshot is what one pass has read.
type Snapshot struct {
	decide.Observed
	// Redactor is that of the inputs, and also hides their earlier secret values.
	Redactor inputs.Redactor
	// Drifts and Details are set along with Live: the drifted objects with their real names,
	// and the connection details.
	Drifts  []drift.Drift
	Details map[string][]byte

	clients []openClient
}

// Client returns the client for a release that was read.
func (s Snapshot) Client(place common.Target) *helm.Client { return find(s.clients, place).Client }

// ClusterStatus returns what the connection for a release knows of its cluster, or nil.
func (s Snapshot) ClusterStatus(place common.Target) *common.ClusterStatus {
	if c := s.Client(place); c != nil {
		return c.Connection().Status()
	}
	return nil
}

// HoldConnections keeps the clients' connections open until the result is called, even if the
// Observer closes its clients meanwhile.
func (s Snapshot) HoldConnections() (release func()) {
	clients := s.clients
	for _, c := range clients {
		c.Connection().Hold()
	}
	return func() {
		for _, c := range clients {
			c.Connection().Release()
		}
	}
}

func (o *Observer) snapshot(in inputs.Inputs) Snapshot {
	f := o.clusters.Helm
	return Snapshot{Redactor: in.Redactor, Observed: decide.Observed{Now: time.Now(), Process: f.Process, StaleAfter: 3 * f.Heartbeat}}
}

// Read reads the Helm release that the spec names, the former one where a move needs it, and the
// Releases that this one must wait for. A release that cannot be read is no error, but has a Problem.
func (o *Observer) Read(ctx context.Context, in inputs.Inputs, saved decide.Saved) (s Snapshot, err error) {
	s = o.snapshot(in)
	s.Unserved = o.fields.unserved()
	if o.parked {
		return s, ErrTooManyReaders
	}
	if s.Selection, err = o.selection(ctx, in); err != nil {
		return s, err
	}
	d := in.Desired
	o.closeAllBut(d.Target, saved.Recorded)
	fresh := saved.DoubtsWatches(d, in.Status.LastHandledReconcileAt)
	if !d.WatchesObjects(s.Selection) {
		o.unwatch()
	} else if fresh {
		o.InvalidateCheck()
	}
	if s.Wanted, err = o.read(ctx, in, &s, d.Target, saved, fresh); err != nil {
		return s, err
	}
	if saved.NeedsFormer(d, s.Wanted) {
		former, err := o.read(ctx, in, &s, *saved.Recorded, saved, true)
		if err != nil {
			return s, err
		}
		s.Former = &former
	}
	s.Order, err = peers{o.cp, in.Release}.order(ctx, d.Goal)
	s.Now, s.clients = time.Now(), o.clients
	return s, err
}

// Follow is Read for a pass during an operation on the given release, which is nil if the
// operation is an earlier Release's. It takes the history as the operation last wrote it.
func (o *Observer) Follow(ctx context.Context, in inputs.Inputs, saved decide.Saved, on *decide.Release, p decide.Progress) (s Snapshot, err error) {
	s = o.snapshot(in)
	if s.Selection, err = o.selection(ctx, in); err != nil {
		return s, err
	}
	s.Wanted.Problem = &decide.Problem{}
	if on != nil {
		if c := find(o.clients, on.Place); c.Client != nil {
			// Connecting hands the operation a token that has been rotated since it began.
			if conn, _, err := o.connect(ctx, in.Release, on.Place); err == nil {
				conn.Release()
			}
			h, _ := c.Known()
			var wanted decide.Release
			summarize := func(ctx context.Context) {
				wanted = s.summarize(ctx, in, c.Client, decide.Release{Place: on.Place, History: h, ServerHash: on.ServerHash}, saved)
			}
			if o.readFrom(ctx, c.Connection(), in.Tenant(), summarize) == nil {
				s.Wanted = o.withRetained(&s, in, wanted, saved)
			}
		}
	}
	p.Message = s.Redactor.Clean(p.Message)
	s.Progress = &p
	return s, nil
}

// read reads one Helm release. Its error is ErrTooManyReaders, or one of the control plane.
func (o *Observer) read(ctx context.Context, in inputs.Inputs, s *Snapshot, place common.Target, saved decide.Saved, fresh bool) (decide.Release, error) {
	r := decide.Release{Place: place}
	if err := inputs.ValidateTarget(place); err != nil {
		r.Problem = &decide.Problem{Reason: common.ReasonInvalidInput, Message: s.Redactor.Clean(err.Error())}
		return r, nil
	}
	c, err := o.open(ctx, in, place)
	if err != nil {
		return s.unavailable(place, err), nil
	}
	refusal := o.readFrom(ctx, c.Connection(), in.Tenant(), func(ctx context.Context) { r, err = o.readHistory(ctx, in, s, c, place, saved, fresh) })
	return r, cmp.Or(refusal, err)
}

// readHistory is read with an open client. Its error is one of the control plane.
func (o *Observer) readHistory(ctx context.Context, in inputs.Inputs, s *Snapshot, c *helm.Client, place common.Target, saved decide.Saved, fresh bool) (r decide.Release, err error) {
	h, current := c.Known()
	if fresh || !current {
		if h, err = c.ReadHistory(ctx); err != nil {
			return s.unavailable(place, err), nil
		}
	}
	r = decide.Release{Place: place, History: h, ServerHash: revision.Hash(c.Connection().Host())}
	if r.OtherOwner, err = (peers{o.cp, in.Release}).otherOwner(ctx, in.Desired, place, h); err != nil || r.OtherOwner != "" {
		return r, err
	}
	r = s.summarize(ctx, in, c, r, saved)
	if r.Problem == nil && place == in.Desired.Target {
		o.readRetained(ctx, c.Connection(), r, saved)
	}
	return o.withRetained(s, in, r, saved), nil
}

func (s *Snapshot) unavailable(place common.Target, err error) decide.Release {
	return decide.Release{Place: place, Problem: &decide.Problem{Reason: common.ReasonTargetUnavailable, Message: s.Redactor.Clean(err.Error())}}
}
