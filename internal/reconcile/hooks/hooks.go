// Package hooks runs a Release's lifecycle hooks around a Helm action, each as
// a Job on the target cluster.
//
// The Jobs are the only record. Their names follow from the apply and its
// attempt, so running an attempt again replays what has finished and picks up
// what is running.
//
// In the release's namespace the connection must be allowed to get, list,
// create, patch and delete Jobs, and to list and delete Pods. Logs need get on
// pods/log, and the reason for a refused Pod needs list on events.
package hooks

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/health"
)

// The points of an apply at which hooks run.
const (
	EventPrepare       = "Prepare"
	EventPreApply      = "PreApply"
	EventPreSync       = "PreSync"
	EventPreUninstall  = "PreUninstall"
	EventPostUninstall = "PostUninstall"
	EventPostSync      = "PostSync"
	EventCleanup       = "Cleanup"
)

// How a hook stands. HELM_RESULT is ResultSucceeded or ResultFailed, and is
// unset if Helm did not run.
const (
	ResultRunning   = "Running"
	ResultSucceeded = "Succeeded"
	ResultFailed    = "Failed"
	ResultTimedOut  = "TimedOut"
)

// DefaultTimeout applies to a hook that sets none.
const DefaultTimeout = 5 * time.Minute

// A Hook is a container to run at some events. Its name is unique in a Release.
type Hook struct {
	Name   string
	Events []string
	// Operations limits the applies that run the hook. Empty means all but
	// Absent.
	Operations         []common.Operation
	Image              string
	Command, Args      []string
	Env                []corev1.EnvVar
	ServiceAccountName string
	// PodTemplate is a PodTemplateSpec in JSON, strategically merged over the
	// generated one, whose container is named "hook".
	PodTemplate []byte
	// Timeout counts from the Job's creation.
	Timeout  time.Duration
	ShowLogs bool
}

// Of returns the hooks of a spec.
func Of(specs []common.Hook) (all []Hook) {
	for _, h := range specs {
		hook := Hook{
			Name: h.Name, Operations: h.Operations, Image: h.Image, Command: h.Command, Args: h.Args, Env: h.Env,
			ServiceAccountName: h.ServiceAccountName, Timeout: h.Timeout.Or(0), ShowLogs: h.ShowLogs,
		}
		for _, e := range h.Events {
			hook.Events = append(hook.Events, string(e))
		}
		if h.PodTemplate != nil {
			hook.PodTemplate = h.PodTemplate.Raw
		}
		all = append(all, hook)
	}
	return all
}

// Check says why no Job can be made of the hook.
func (h Hook) Check() error {
	_, err := HookRun{}.job(h, EventPrepare, "", nil)
	return err
}

// A HookRun is one attempt at bringing a release to its spec.
type HookRun struct {
	Hooks     []Hook
	Operation common.Operation
	// ID is a short, label-safe hash that names the apply.
	ID string
	// Attempt tells retries apart: a new one starts new Jobs.
	Attempt int
	// AfterHelm says that Helm has already run in this apply, so that only the
	// events that follow it are left.
	AfterHelm bool
	// HelmFailed says, with AfterHelm, that it failed.
	HelmFailed bool
	// Owner is a label-safe hash of the Release.
	Owner string

	ProviderConfig, Namespace, Release, ChartName, ChartVersion string

	// Redact, if set, removes secret values from logs and errors.
	Redact func(string) string
	// Progress, if set, is called when a hook starts, when what holds it up
	// changes and when it ends, with results that it may keep.
	Progress func(message string, results []Result)
}

// A Result is how one hook stands at one event.
type Result struct {
	Name, Event, Result string
	// Job is the Job's name in the release's namespace. It is empty if the Job
	// could not be created.
	Job string
	// Logs is a redacted tail, for a hook that has ended and shows its logs.
	Logs string
}

// An Outcome is what Run did.
type Outcome struct {
	Results []Result
	// HelmRan is true if this call of Run called Helm.
	HelmRan bool
	HelmErr error
	// HookErr is the first failure other than Helm's. If the end of the context
	// cut the apply short, it wraps the cause.
	HookErr error
}

// Runs reports whether the apply has any hook to run.
func (a HookRun) Runs() bool {
	before, after := a.Due()
	return len(before)+len(after) > 0
}

// Due returns the hooks that the apply runs before and after Helm if none fails. Only their names
// and events are set.
func (a HookRun) Due() (before, after []Result) {
	at := func(events []string) (due []Result) {
		for _, event := range events {
			for _, h := range a.hooksAt(event) {
				due = append(due, Result{Name: h.Name, Event: event})
			}
		}
		return due
	}
	first, last := a.events()
	return at(first), at(last)
}

// events returns the events that are left before and after Helm.
func (a HookRun) events() (before, after []string) {
	switch a.Operation {
	case common.OperationInstall, common.OperationUpgrade:
		before = []string{EventPrepare, EventPreApply, EventPreSync}
		after = []string{EventPostSync, EventCleanup}
	case common.OperationUninstall:
		before = []string{EventPrepare, EventPreApply, EventPreSync, EventPreUninstall}
		after = []string{EventPostUninstall, EventPostSync, EventCleanup}
	default:
		before = []string{EventPrepare, EventPreApply}
		after = []string{EventCleanup}
	}
	if !a.AfterHelm {
		return before, after
	}
	if a.HelmFailed && after[0] == EventPostUninstall {
		return nil, after[1:]
	}
	return nil, after
}

func (a HookRun) hooksAt(event string) []Hook {
	var due []Hook
	for _, h := range a.Hooks {
		byDefault := len(h.Operations) == 0 && a.Operation != common.OperationAbsent
		if slices.Contains(h.Events, event) && (byDefault || slices.Contains(h.Operations, a.Operation)) {
			due = append(due, h)
		}
	}
	return due
}

func (a HookRun) redact(s string) string {
	if a.Redact == nil {
		return s
	}
	return a.Redact(s)
}

// Run removes the Jobs of the Release's other applies, then runs the hooks of
// this one around helm, which is nil when there is nothing for Helm to do.
//
// After a failure only Cleanup runs, and PostSync if PreSync was reached; every
// hook of those two gets its turn. When ctx ends no further hook starts, and
// the running Job is stopped before Run returns, unless the cause is
// operation.ErrShutdown, which leaves it for the next process to find.
func Run(ctx context.Context, conn *cluster.Connection, a HookRun, helm func(context.Context) error) Outcome {
	r := &run{HookRun: a, conn: conn, inspector: health.NewInspector(conn), namespace: namespaceOn(conn, a.Namespace)}
	// A Release without hooks must not depend on access to Jobs.
	if err := r.removeOldJobs(ctx); err != nil && a.Runs() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return Outcome{HookErr: errors.Wrap(err, "cannot remove earlier hook Jobs")}
	}

	before, after := a.events()
	reachedPreSync := a.AfterHelm
	for _, event := range before {
		if r.out.HookErr != nil {
			break
		}
		reachedPreSync = reachedPreSync || event == EventPreSync
		r.runEvent(ctx, event)
	}
	if helm != nil && !a.AfterHelm && r.out.HookErr == nil && !r.interrupted(ctx) {
		r.out.HelmRan, r.out.HelmErr = true, helm(ctx)
	}
	for _, event := range after {
		failed := r.out.HookErr != nil || r.out.HelmErr != nil
		if (event == EventPostUninstall && failed) || (event == EventPostSync && !reachedPreSync) {
			continue
		}
		r.runEvent(ctx, event)
	}
	return r.out
}

// A run is an Apply that is in progress.
type run struct {
	HookRun
	conn      *cluster.Connection
	inspector *health.Inspector
	namespace namespace
	out       Outcome
}

// runEvent runs the hooks of one event, in order.
func (r *run) runEvent(ctx context.Context, event string) {
	for _, h := range r.hooksAt(event) {
		if r.interrupted(ctx) {
			return
		}
		err := r.execute(ctx, h, event)
		r.fail(err)
		if err != nil && event != EventPostSync && event != EventCleanup {
			return
		}
	}
}

// interrupted reports whether ctx has ended, and if so records that the apply
// is unfinished.
func (r *run) interrupted(ctx context.Context) bool {
	r.fail(context.Cause(ctx))
	return ctx.Err() != nil
}

func (r *run) fail(err error) {
	if r.out.HookErr == nil {
		r.out.HookErr = err
	}
}

func (r *run) helmResult() string {
	switch {
	case r.out.HelmErr != nil, r.AfterHelm && r.HelmFailed:
		return ResultFailed
	case r.out.HelmRan, r.AfterHelm:
		return ResultSucceeded
	}
	return ""
}

func (r *run) report(message string) {
	if r.Progress != nil {
		r.Progress(message, slices.Clone(r.out.Results))
	}
}
