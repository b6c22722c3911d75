package action

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/hooks"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
	"github.com/providerhelm/provider-helm/internal/redact"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
)

const defaultMaxHistory = 20

// A Request is a decision with all that it was made from. None of it may change afterwards.
type Request struct {
	Inputs   inputs.Inputs
	Seen     observe.Snapshot
	Decision decide.Decision
	// Archive is the downloaded chart, for an action that renders it.
	Archive *source.Archive
	// Announce is told of what the operation has done.
	Announce func(event.Event)
}

// A job is a Request inside its operation.
type job struct {
	Request
	task   *Task
	op     *operation.Operation
	charts *source.Fetcher
	// client is that of Decision.Release.
	client *helm.Client

	// extended is Seen.Redactor with more secrets, and rendered those of the job's own renderings.
	extended atomic.Pointer[inputs.Redactor]
	rendered redact.Found
}

func (j *job) run(ctx context.Context) error {
	if err := j.hideRevisions(ctx); err != nil {
		return err
	}
	if j.Decision.HookRun != nil {
		return j.runHooks(ctx)
	}
	return j.act(ctx)
}

func (j *job) act(ctx context.Context) error {
	switch x := j.Decision; x.Action {
	case decide.Resolve:
		return j.resolve(ctx)
	case decide.Plan:
		return j.plan(ctx)
	case decide.DryRun:
		return j.dryRun(ctx)
	case decide.Install, decide.Upgrade:
		return j.deploy(ctx)
	case decide.Adopt:
		return j.adopt(ctx)
	case decide.Unlock:
		return j.announce(j.client.Unlock(ctx, j.options()), "Unlocked", "Unlocked the release: %s", x.Message)
	case decide.Rollback:
		return j.announce(j.client.Rollback(ctx, j.options(), x.Revision, x.Facts),
			"RolledBack", "Rolled back to revision %d (revision %d): %s", x.Revision, x.Release.Summary.Revision+1, x.Message)
	case decide.Undo, decide.Uninstall:
		return j.uninstall(ctx)
	case decide.Test:
		return j.announce(j.client.Test(ctx, j.options(), j.Inputs.Desired.InputsHash), "TestsPassed", "The tests of revision %d passed", x.Release.Summary.Revision)
	case decide.Repair:
		return j.repair(ctx)
	case decide.CleanHooks:
		return hooks.Clean(ctx, j.client.Connection(), x.Release.Place.Namespace, j.Inputs.Desired.Owner)
	default:
		return fmt.Errorf("the action %s has no operation", x.Action)
	}
}

// options returns those that every Helm action takes.
func (j *job) options() helm.Options {
	in, params := j.Inputs, j.Inputs.Params
	clean := func(text string) string { return j.redactor().Clean(text) }
	return helm.Options{
		History: j.Decision.Release.History, Operation: j.op, Redact: clean,
		Warn: func(reason, message string) {
			j.Announce(event.Event{Type: event.TypeWarning, Reason: event.Reason(reason), Message: clean(message)})
		},
		Timeout: in.Timeout, Wait: params.Wait || params.WaitForJobs, WaitForJobs: params.WaitForJobs, SkipHooks: params.SkipHooks,
		HealthRules: in.HealthRules,
		Tests:       testFilter(in.Desired.Test),
		MaxHistory:  *cmp.Or(params.MaxHistory, new(defaultMaxHistory)),
		DeleteData:  params.DataPolicy == common.DataDelete, Retained: j.Decision.Release.Retained,
		RecreateImmutable: params.OnImmutable == common.ImmutableRecreate,
		ForceConflicts:    params.SSAForceConflicts, Ignore: in.Ignore(), ConflictRules: in.Desired.ConflictKey,
	}
}

func testFilter(t common.Test) (f helm.TestFilter) {
	for _, filter := range t.Filters {
		if filter.Exclude {
			f.Except = append(f.Except, filter.Name)
		} else {
			f.Only = append(f.Only, filter.Name)
		}
	}
	return f
}

// announce gives a normal event if err is nil, and returns err.
func (j *job) announce(err error, reason event.Reason, format string, args ...any) error {
	if err == nil {
		j.Announce(event.Normal(reason, fmt.Sprintf(format, args...)))
	}
	return err
}

func (j *job) clean(err error) string { return j.redactor().Clean(err.Error()) }
