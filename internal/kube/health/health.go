// Package health judges whether a release's objects are ready, by kstatus or the Release's rules,
// and waits for them to become ready, to finish or to go away. An Inspector follows a
// workload that is not ready to its Pods and their events, and says why.
//
// Messages quote what controllers wrote in an object's status, whole, so that
// callers can redact them before they shorten them.
package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// concurrentReads bounds the requests that one check has in flight.
const concurrentReads = 8

// A Verdict is the health of a set of objects.
type Verdict struct {
	// Ready is true when every object is.
	Ready bool
	// Failed is true when an object is not expected to become ready by itself.
	Failed bool
	// Message names the first object that has failed, or else the one with the most
	// severe cause, gives that cause and counts the others. It is empty when all are ready.
	Message string
	// Creating is true if that cause is only that a Pod has yet to start.
	Creating bool
	// Crashing is true if that cause is a container that has ended, or a Pod that cannot begin to run.
	Crashing bool
	// Open are the objects that are not ready, in the order in which they were given.
	Open []manifest.Ref
}

// Check reads the objects once. With jobs, Jobs must have completed;
// without, they are judged only by a rule. An object that cannot be read is an error,
// whereas one that does not exist is not ready. Pods and events are read only for
// workloads that are not ready.
func Check(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, rules expr.Rules, jobs bool) (Verdict, error) {
	o := &observer{conn: conn, judge: readinessBy(rules), rules: rules}
	open := o.unfinished(ctx, judged(objs, rules, jobs))
	for _, f := range open {
		if f.err != nil {
			return Verdict{}, errors.Wrapf(f.err, "cannot read %s", manifest.RefTo(f.obj))
		}
	}
	newCauses(NewInspector(conn), nil).update(ctx, open, true, true)
	return verdict(open), nil
}

// Judge reports whether a live object is ready and, if it is not, why. A Job must have completed.
func Judge(live *unstructured.Unstructured, rules expr.Rules) (detail string, ready bool) {
	s := readinessBy(rules)(live, live)
	return s.detail, s.done
}

// judged leaves out the Jobs, unless jobs is true or there is a rule for them.
func judged(objs []*unstructured.Unstructured, rules expr.Rules, jobs bool) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objs), func(o *unstructured.Unstructured) bool {
		return !jobs && kindOf(o) == kindJob && rules.For(o) == nil
	})
}

// A finding is the state of one object, or the error from reading it.
type finding struct {
	state
	obj *unstructured.Unstructured
	err error
	// cause and log are what an Inspector has found.
	cause cause
	log   string
}

func (f finding) String() string {
	subject := manifest.RefTo(f.obj).String() + ": "
	if f.cause.text == "" {
		return subject + f.detail
	}
	// Beside a cause, the detail matters only if it says how bad things are.
	if ready, wanted := replicas(f.live); ready < wanted || f.failed && kindOf(f.live) != kindPod {
		return fmt.Sprintf("%s%s (%s)", subject, f.cause.text, f.detail)
	}
	return subject + f.cause.text
}

// unfinished reads and judges the objects, and returns in their order those that
// are not done.
func (o *observer) unfinished(ctx context.Context, objs []*unstructured.Unstructured) []finding {
	found := make([]finding, len(objs))
	var g errgroup.Group
	g.SetLimit(concurrentReads)
	for i, obj := range objs {
		g.Go(func() error {
			s, err := o.observe(ctx, obj)
			if err != nil {
				s = pending("cannot read it: " + err.Error())
			}
			found[i] = finding{obj: obj, state: s, err: err}
			return nil
		})
	}
	_ = g.Wait() // Errors are kept per object.
	return slices.DeleteFunc(found, func(f finding) bool { return f.done })
}

// read returns the live object, or nil if it or its kind does not exist. It is
// of another version than obj if that one is no longer served. A Secret or ConfigMap
// has its content only with whole.
func read(ctx context.Context, conn *cluster.Connection, obj *unstructured.Unstructured, whole bool) (*unstructured.Unstructured, error) {
	var live *unstructured.Unstructured
	err := conn.ReadServed(ctx, obj.GroupVersionKind(), func(mapping *meta.RESTMapping) (err error) {
		live, err = get(ctx, conn, mapping, obj, whole)
		return err
	})
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	}
	return live, err
}

func get(ctx context.Context, conn *cluster.Connection, mapping *meta.RESTMapping, obj *unstructured.Unstructured, whole bool) (*unstructured.Unstructured, error) {
	c := conn.CollectionOf(mapping, obj.GetNamespace())
	if k := kindOf(obj); whole || k != kindSecret && k != kindConfigMap {
		return c.Get(ctx, obj.GetName())
	}

	// These have no status, and their data can be large.
	partial, err := c.GetMetadata(ctx, obj.GetName())
	if err != nil {
		return nil, err
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(obj.GroupVersionKind())
	live.SetUID(partial.UID)
	live.SetFinalizers(partial.Finalizers)
	live.SetDeletionTimestamp(partial.DeletionTimestamp)
	return live, nil
}

// foremost returns the finding to report.
func foremost(open []finding) finding {
	if i := slices.IndexFunc(open, func(f finding) bool { return f.failed }); i >= 0 {
		return open[i]
	}
	return slices.MaxFunc(open, func(a, b finding) int { return cmp.Compare(a.cause.severity, b.cause.severity) })
}

func verdict(open []finding) Verdict {
	if len(open) == 0 {
		return Verdict{Ready: true}
	}
	first := foremost(open)
	message := first.String()
	if len(open) > 1 {
		message += fmt.Sprintf("; and %d more", len(open)-1)
	}
	if first.log != "" {
		message += fmt.Sprintf("; its log ends with %q", first.log)
	}
	v := Verdict{Failed: first.failed, Message: message, Creating: first.cause.severity == creating, Crashing: first.cause.severity >= crashing}
	for _, f := range open {
		v.Open = append(v.Open, manifest.RefTo(f.obj))
	}
	return v
}
