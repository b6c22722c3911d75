package health

import (
	"context"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// A witness watches one Job or Pod for its end, which a read can miss: a Job
// with ttlSecondsAfterFinished: 0 is deleted as soon as it has failed.
type witness struct {
	api  dynamic.ResourceInterface
	name string
	// version is the resourceVersion up to which nothing was missed.
	version string
	// deleted is the state of one that was deleted before it finished.
	deleted state

	// end is set, unless the witness had to give up, before over is closed.
	end  state
	over chan struct{}
}

// watching reports whether w may yet see the end. A nil witness does not.
func (w *witness) watching() bool {
	if w == nil {
		return false
	}
	select {
	case <-w.over:
		return false
	default:
		return true
	}
}

// follow returns once it has seen the end, or never can.
func (w *witness) follow(ctx context.Context) {
	for pause := firstPoll; ; pause = min(2*pause, longestPause) {
		err := w.watch(ctx)
		if kerrors.IsResourceExpired(err) || kerrors.IsGone(err) {
			err = w.catchUp(ctx)
		}
		if w.end.final() || refused(err) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// refused reports whether asking again is of no use.
func refused(err error) bool {
	return kerrors.IsForbidden(err) || kerrors.IsMethodNotSupported(err) || kerrors.IsBadRequest(err) || kerrors.IsNotFound(err)
}

func (w *witness) selector() string {
	return fields.OneTermEqualSelector("metadata.name", w.name).String()
}

// watch reads events until the end, or until the server stops sending them.
func (w *witness) watch(ctx context.Context) error {
	events, err := w.api.Watch(ctx, metav1.ListOptions{FieldSelector: w.selector(), ResourceVersion: w.version, AllowWatchBookmarks: true})
	if err != nil {
		return err
	}
	defer events.Stop()
	for e := range events.ResultChan() {
		live, ok := e.Object.(*unstructured.Unstructured)
		if !ok || e.Type == watch.Error {
			return kerrors.FromObject(e.Object)
		}
		w.version = live.GetResourceVersion()
		if w.end = completion(nil, live); e.Type == watch.Deleted && !w.end.final() {
			w.end = w.deleted
		}
		if w.end.final() {
			break
		}
	}
	return nil
}

// catchUp goes on from the present, as the server has forgotten the version.
// The object's own may be as old, so it takes a list to get a newer one.
func (w *witness) catchUp(ctx context.Context) error {
	list, err := w.api.List(ctx, metav1.ListOptions{FieldSelector: w.selector()})
	if err != nil {
		return err
	}
	if len(list.Items) == 0 {
		return kerrors.NewNotFound(schema.GroupResource{}, w.name)
	}
	w.version, w.end = list.GetResourceVersion(), completion(nil, &list.Items[0])
	return nil
}
