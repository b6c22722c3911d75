package health

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	// InspectAfter is how long a wait lasts before it looks at Pods.
	InspectAfter      = 5 * time.Second
	slowestInspection = 30 * time.Second

	// maxInspected bounds the workloads that are looked at in one round.
	maxInspected = 5
)

// NextInspection returns the pause before the next look, in a wait that has lasted so long.
func NextInspection(waited time.Duration) time.Duration {
	return min(max(waited/10, InspectAfter), slowestInspection)
}

// causes holds what the Inspector has found during one wait or check. A Job's
// findings outlast its Pods, which its controller may delete before it fails the Job.
type causes struct {
	inspector *Inspector
	// tail, if not nil, asks for the log of a Job or Pod that has not passed.
	tail *LogTail

	found map[*unstructured.Unstructured]cause
	logs  map[*unstructured.Unstructured]string
	// sawFailing holds the Jobs that were inspected once they were bound to fail.
	sawFailing map[*unstructured.Unstructured]bool
}

func newCauses(inspector *Inspector, tail *LogTail) *causes {
	return &causes{
		inspector: inspector, tail: tail, found: map[*unstructured.Unstructured]cause{},
		logs: map[*unstructured.Unstructured]string{}, sawFailing: map[*unstructured.Unstructured]bool{},
	}
}

// update gives each finding what is known of its object, after a new look if that is due.
// last says that no other will follow. Only then are logs given, since they keep changing.
func (c *causes) update(ctx context.Context, open []finding, due, last bool) {
	c.inspectFailing(ctx, open)
	if due {
		c.inspect(ctx, open, last)
	}
	for i, f := range open {
		if !inspectable(f.live) {
			continue
		}
		if open[i].cause = c.found[f.obj]; last {
			open[i].log = c.logs[f.obj]
		}
	}
}

// inspect looks at the first failed object, or else at the first few workloads.
func (c *causes) inspect(ctx context.Context, open []finding, last bool) {
	if i := slices.IndexFunc(open, func(f finding) bool { return f.failed }); i >= 0 {
		open = open[i : i+1]
	}
	open = slices.DeleteFunc(slices.Clone(open), func(f finding) bool { return !inspectable(f.live) })
	for _, f := range open[:min(len(open), maxInspected)] {
		if c.inspectOne(ctx, f, last); c.found[f.obj].severity == blocked {
			return
		}
	}
}

// inspectFailing looks, once each, at the Jobs whose Pods are about to be deleted.
func (c *causes) inspectFailing(ctx context.Context, open []finding) {
	for _, f := range open {
		if !f.failed && failing(f.live) && !c.sawFailing[f.obj] {
			c.sawFailing[f.obj] = true
			c.inspectOne(ctx, f, true)
		}
	}
}

func (c *causes) inspectOne(ctx context.Context, f finding, last bool) {
	found, err := c.inspector.cause(ctx, f.live)
	// The Pods of a failed Job may be gone.
	if keep := failing(f.live) && found.severity < crashing && c.found[f.obj].severity >= crashing; err == nil && !keep {
		c.found[f.obj] = found
	}
	// A Job that restarts its containers loses their logs with the Pod, at the last crash.
	restarts := manifest.Text(f.live, "spec", "template", "spec", "restartPolicy") == "OnFailure"
	if c.tail != nil && (last || restarts && found.severity == crashing) {
		c.logs[f.obj] = cmp.Or(c.inspector.Log(ctx, f.live, *c.tail), c.logs[f.obj])
	}
}
