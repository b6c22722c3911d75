package health

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/harness"
)

var expiringJob = strings.Replace(job, "spec: {", "spec: {ttlSecondsAfterFinished: 0,", 1)

// start creates an object, and returns it with its resourceVersion.
func (f *fixture) start(doc string) []*unstructured.Unstructured {
	f.T.Helper()
	return []*unstructured.Unstructured{&f.Get(f.T, harness.RefTo(f.create(doc)[0])).Unstructured}
}

// expire does to an object what the TTL controller does to a Job.
func (f *fixture) expire(o *unstructured.Unstructured, status string) {
	f.T.Helper()
	f.setStatus(o, status)
	f.Delete(f.T, harness.RefTo(o), client.PropagationPolicy("Background"))
}

func TestWhatHasGoneIsJudgedByItsEnd(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		reason, object, status, failure string
		hook                            bool
		// watch breaks the first watch.
		watch int
	}{
		"FailedHook":    {reason: "To vanish is not to pass.", object: expiringJob, hook: true, status: jobFailed, failure: "BackoffLimitExceeded"},
		"FailedPod":     {reason: "Pods are collected too.", object: pod, hook: true, status: `phase: Failed`, failure: "ended with an error"},
		"CompleteHook":  {reason: "Nor is it to fail.", object: expiringJob, hook: true, status: jobComplete},
		"DeletedHook":   {reason: "Only a success that was seen passes.", object: expiringJob, hook: true, status: jobRunning, failure: "deleted before it finished"},
		"FailedJob":     {reason: "The chart's own Jobs expire too.", object: expiringJob, status: jobFailed, failure: "BackoffLimitExceeded"},
		"CompleteJob":   {reason: "It was seen to complete.", object: job, status: jobComplete},
		"DeletedJob":    {reason: "It never will complete.", object: expiringJob, status: jobRunning, failure: "deleted before"},
		"BrokenWatch":   {reason: "The next watch starts where that one did.", object: expiringJob, status: jobFailed, watch: http.StatusInternalServerError, failure: "BackoffLimitExceeded"},
		"RefusedWatch":  {reason: "Its last state can still be listed.", object: expiringJob, status: jobComplete, watch: http.StatusForbidden},
		"ForgottenPast": {reason: "The same holds for a failure.", object: expiringJob, hook: true, status: jobFailed, watch: http.StatusGone, failure: "BackoffLimitExceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			objs := f.start(tc.object)
			f.expire(objs[0], tc.status)
			if tc.watch != 0 {
				f.Proxy.Inject(harness.Fault{Match: harness.IsWatch, Nth: 1, Status: tc.watch})
			}
			var err error
			if tc.hook {
				err = WaitFinished(t.Context(), f.Conn, objs, nil, harness.Timeout, nil)
			} else {
				err = Wait(t.Context(), f.Conn, objs, nil, true, nil, harness.Timeout, nil)
			}
			if (err != nil) != (tc.failure != "") {
				t.Errorf("%s\ngot %v", tc.reason, err)
			}
			mentions(t, err, tc.failure)
		})
	}
}

func TestAWatchGoesOnFromThePresent(t *testing.T) {
	f := setUp(t)
	objs := f.start(expiringJob)
	f.Proxy.Inject(harness.Fault{Match: harness.IsWatch, Nth: 1, Status: http.StatusGone})
	result := make(chan error, 1)
	go func() { result <- WaitFinished(t.Context(), f.Conn, objs, nil, harness.Timeout, nil) }()
	harness.Eventually(t, func() error {
		if len(f.Proxy.Requests(harness.IsWatch)) < 2 {
			return errors.New("no second watch yet")
		}
		return nil
	})
	f.expire(objs[0], jobFailed)
	mentions(t, <-result, "BackoffLimitExceeded")
}

func TestWithoutTheRightToWatchAJobIsPolled(t *testing.T) {
	f := setUp(t)
	objs := f.start(job)
	refusals := f.Proxy.Inject(harness.Fault{Match: harness.IsWatch, Status: http.StatusForbidden})
	result := make(chan error, 1)
	go func() { result <- WaitFinished(t.Context(), f.Conn, objs, nil, harness.Timeout, nil) }()
	harness.Eventually(t, func() error {
		if refusals.Fired() == 0 || len(f.Proxy.Requests(harness.Matching(http.MethodGet, "/jobs/once"))) < 3 {
			return errors.New("not polled yet")
		}
		return nil
	})
	f.setStatus(objs[0], jobFailed)
	mentions(t, <-result, "BackoffLimitExceeded")
	if refusals.Fired() != 1 {
		t.Errorf("want one attempt to watch, got %d", refusals.Fired())
	}
}
