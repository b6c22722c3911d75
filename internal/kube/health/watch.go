package health

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// rewatchPause is the wait after an error that ends a RetryWatcher.
const rewatchPause = time.Second

var (
	deletedEarly  = failed("deleted before it finished")
	deletedUnseen = failed("deleted before its result could be read: grant the right to list and watch its kind")
)

// A completionWatch watches one Job or Pod until it finishes. A read can miss that:
// a Job with ttlSecondsAfterFinished: 0 is deleted as soon as it has failed.
type completionWatch struct {
	api  dynamic.ResourceInterface
	name string
	// version is the resourceVersion up to which nothing was missed.
	version string
	// onFailing is called when a Job is bound to fail, and its Pods may be about to go.
	onFailing func()

	// result is final once stopped is closed, unless the watch had to give up.
	result  state
	stopped chan struct{}
}

// running reports whether w may yet see the object finish. A nil watch does not.
func (w *completionWatch) running() bool {
	if w == nil {
		return false
	}
	select {
	case <-w.stopped:
		return false
	default:
		return true
	}
}

// run returns once the object has finished, or the watch cannot tell any more.
// Errors are not logged, because the wait also reads the object and reports them.
func (w *completionWatch) run(ctx context.Context) {
	// The only error is the end of ctx.
	_ = wait.PollUntilContextCancel(logr.NewContext(ctx, logr.Discard()), rewatchPause, true, func(ctx context.Context) (bool, error) {
		err := w.watch(ctx)
		if expired(err) {
			err = w.relist(ctx)
		}
		return w.result.final() || permanent(err), nil
	})
}

func expired(err error) bool { return kerrors.IsResourceExpired(err) || kerrors.IsGone(err) }

// permanent reports whether the same request would fail again.
func permanent(err error) bool {
	return kerrors.IsForbidden(err) || kerrors.IsMethodNotSupported(err) || kerrors.IsBadRequest(err) || kerrors.IsNotFound(err)
}

func (w *completionWatch) selector() string {
	return fields.OneTermEqualSelector("metadata.name", w.name).String()
}

// watch reads events, across reconnects, until the object has finished.
func (w *completionWatch) watch(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	source := &cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
		opts.FieldSelector = w.selector()
		events, err := w.api.Watch(ctx, opts)
		// The RetryWatcher would repeat such a request for ever.
		if expired(err) || permanent(err) {
			cancel(err)
		}
		return events, err
	}}
	_, err := watchtools.Until(ctx, w.version, source, w.onEvent)
	return cmp.Or(context.Cause(ctx), err)
}

func (w *completionWatch) onEvent(e watch.Event) (finished bool, err error) {
	live, ok := e.Object.(*unstructured.Unstructured)
	if !ok || e.Type == watch.Error {
		return false, kerrors.FromObject(e.Object)
	}
	w.version = live.GetResourceVersion()
	if w.result = completion(nil, live).of(live); e.Type == watch.Deleted && !w.result.final() {
		w.result = deletedEarly
	}
	if !w.result.final() && failing(live) {
		w.onFailing()
	}
	return w.result.final(), nil
}

// relist gets a version to watch from when the server no longer has the last one.
// The object's own may be as old, so it takes a list.
func (w *completionWatch) relist(ctx context.Context) error {
	list, err := w.api.List(ctx, metav1.ListOptions{FieldSelector: w.selector()})
	if err != nil {
		return err
	}
	if len(list.Items) == 0 {
		return kerrors.NewNotFound(schema.GroupResource{}, w.name)
	}
	w.version, w.result = list.GetResourceVersion(), completion(nil, &list.Items[0]).of(&list.Items[0])
	return nil
}

// recall returns the result of an object that is gone, and that the watch did not see go. The server
// keeps a few minutes of the past, so it bisects the resource versions for the object's last state.
// That takes only the right to list.
func (w *completionWatch) recall(ctx context.Context) (state, error) {
	last, err := w.lastState(ctx)
	switch {
	case err != nil && !permanent(err):
		return state{}, err
	case last == nil:
		return deletedUnseen, nil
	}
	if s := completion(nil, last).of(last); s.final() {
		return s, nil
	}
	return deletedEarly, nil
}

func (w *completionWatch) lastState(ctx context.Context) (last *unstructured.Unstructured, err error) {
	now, err := w.api.List(ctx, metav1.ListOptions{FieldSelector: w.selector()})
	if err != nil {
		return nil, err
	}
	// A version that is no number is 0, which leaves nothing to search.
	from, _ := strconv.ParseUint(w.version, 10, 64)
	to, _ := strconv.ParseUint(now.GetResourceVersion(), 10, 64)
	for from > 0 && from < to {
		middle := from + (to-from)/2
		then, err := w.api.List(ctx, metav1.ListOptions{
			FieldSelector: w.selector(), ResourceVersion: strconv.FormatUint(middle, 10), ResourceVersionMatch: metav1.ResourceVersionMatchExact,
		})
		switch {
		case expired(err):
			from = middle + 1
		case err != nil:
			return nil, err
		case len(then.Items) == 0:
			to = middle
		default:
			last, from = &then.Items[0], middle+1
		}
	}
	return last, nil
}
