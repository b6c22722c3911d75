package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/providerhelm/provider-helm/test/harness"
)

// The steps of each operation. "Helm" is a change in the release's history.
const (
	deploySteps    = "Prepare PreApply PreSync Helm PostSync Cleanup"
	idleSteps      = "Prepare PreApply Cleanup"
	uninstallSteps = "Prepare PreApply PreSync PreUninstall Helm PostUninstall PostSync Cleanup"
)

// everyEvent returns a hook named "all" that runs at each event of these operations.
func everyEvent(operations ...string) string {
	return `{name: all, image: hook, operations: [` + strings.Join(operations, ", ") +
		`], events: [Prepare, PreApply, PreSync, PreUninstall, PostUninstall, PostSync, Cleanup]}`
}

func hooksOf(hooks ...string) string { return "hooks: [" + strings.Join(hooks, ", ") + "]\n" }

// applied passes when the latest apply has ended well, and was this operation.
func applied(operation string) harness.Check {
	return harness.All(harness.Field("status.atProvider.apply.operation", operation), harness.Field("status.atProvider.apply.phase", "Succeeded"))
}

// A runner takes a Release's hook Jobs one by one, and ends each as the test
// says. The apply cannot go on meanwhile, so the order that it sees is exact.
type runner struct {
	// Case is in the release's namespace.
	*harness.Case
	release *harness.Release
	seen    map[types.UID]bool
	history []string
}

// newRunner takes the release's history as given before the first hook.
func newRunner(c *harness.Case, r *harness.Release, history ...string) *runner {
	in := *c
	in.Namespace = r.HelmNamespace
	return &runner{Case: &in, release: r, seen: map[types.UID]bool{}, history: history}
}

func variables(job *batchv1.Job) map[string]string {
	env := map[string]string{}
	for _, v := range job.Spec.Template.Spec.Containers[0].Env {
		env[v.Name] = v.Value
	}
	return env
}

// jobs returns the release's hook Jobs, in the order of their last change.
func (h *runner) jobs() []batchv1.Job {
	list, err := h.Target.Clientset.BatchV1().Jobs(h.Namespace).List(h.T.Context(), metav1.ListOptions{LabelSelector: "helm.crossplane.io/hook"})
	harness.Must(h.T, err)
	jobs := slices.DeleteFunc(list.Items, func(j batchv1.Job) bool { return variables(&j)["HELM_RELEASE_NAME"] != h.release.HelmName })
	slices.SortFunc(jobs, func(a, b batchv1.Job) int {
		order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
		harness.Must(h.T, err)
		return order
	})
	return jobs
}

func (h *runner) unseen() []batchv1.Job {
	return slices.DeleteFunc(h.jobs(), func(j batchv1.Job) bool { return h.seen[j.UID] })
}

// idle is a Check that passes when no further hook has started.
func (h *runner) idle(*harness.Release, *harness.Object) error {
	if jobs := h.unseen(); len(jobs) > 0 {
		return errors.Errorf("want no further hook, got Job %s", jobs[0].Name)
	}
	return nil
}

// keeps passes when the release has n hook Jobs.
func (h *runner) keeps(n int) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		if got := len(h.jobs()); got != n {
			return errors.Errorf("want %d hook Jobs, got %d", n, got)
		}
		return nil
	}
}

// reach requires these steps of an operation to come next. It lets their Jobs
// succeed, except the last, which it returns unfinished.
func (h *runner) reach(operation, steps string) *batchv1.Job {
	h.T.Helper()
	var job *batchv1.Job
	helm := false
	for _, step := range strings.Fields(steps) {
		if step == "Helm" {
			helm = true
			continue
		}
		if job != nil {
			h.end(job, harness.Succeeded)
		}
		harness.Eventually(h.T, func() error {
			jobs := h.unseen()
			if len(jobs) == 0 {
				return errors.Errorf("no hook ran at %s, of %s: %s", step, operation, steps)
			}
			job = &jobs[0]
			return nil
		})
		h.seen[job.UID] = true

		const format = "%s at %s (Helm ran just before: %t)"
		env, history := variables(job), h.Target.HelmStates(h.T, h.Namespace, h.release.HelmName)
		got := fmt.Sprintf(format, env["HELM_OPERATION"], env["HELM_HOOK_EVENT"], !slices.Equal(history, h.history))
		if want := fmt.Sprintf(format, operation, step, helm); got != want {
			h.T.Fatalf("%s: in %q, want %s, got %s", h.release.Name, steps, want, got)
		}
		h.history, helm = history, false
	}
	return job
}

// pass is reach, with the last Job succeeding too.
func (h *runner) pass(operation, steps string) *batchv1.Job {
	h.T.Helper()
	job := h.reach(operation, steps)
	h.end(job, harness.Succeeded)
	return job
}

func (h *runner) end(job *batchv1.Job, outcome harness.Outcome) {
	h.T.Helper()
	h.SetOutcome("Job", job.Name, outcome)
}

func (h *runner) ref(job *batchv1.Job) harness.Ref { return h.Ref("batch/v1", "Job", job.Name) }

// splitAt returns the steps up to and including an event, and those after it.
func splitAt(steps, event string) (through, after string) {
	before, after, _ := strings.Cut(steps, event)
	return before + event, after
}
