package worker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/patch"
	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
)

// asParent makes the test program render a chart that loops, and print its worker's PID.
const asParent = "TEST_AS_PARENT"

func TestMain(m *testing.M) {
	ServeIfWorker()
	if os.Getenv(asParent) != "" {
		p := NewPool(Limits{Workers: 1, Memory: 256 << 20, Time: time.Hour})
		_, _ = p.Render(context.Background(), request(render.Helm3, "{}"), Outside{})
		pid := p.idle[0].cmd.Process.Pid
		_, _ = p.Render(context.Background(), request(render.Helm3, announce+loop), Outside{Lookup: func(context.Context, render.Lookup) ([]byte, error) {
			fmt.Println(pid)
			return nil, nil
		}})
	}
	m.Run()
}

const (
	loop = `{{ range until 10000 }}{{ range until 10000 }}{{ range until 10000 }}{{ end }}{{ end }}{{ end }}`
	// announce lets a test know that rendering has begun.
	announce = `{{ $_ := lookup "v1" "Pod" "" "" }}`
	fine     = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
)

func request(v render.Version, template string) render.Request {
	chart := charthost.Chart{Name: "test", Version: "1.0.0", Templates: map[string]string{"a.yaml": template}}
	return render.Request{Version: v, Archive: chart.Archive(), Release: manifest.Release{Name: "web", Namespace: "ns"}}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// running takes a process that has ended, and that nobody has waited for, as gone.
func running(pid int) bool {
	u, err := systemMeter().read(pid)
	return err == nil && u.memory > 0
}

func TestAChartThatPassesALimitFailsAlone(t *testing.T) {
	t.Parallel()
	const memory, cpu, size = "limit of 96 MiB of memory", "limit of 1.5s of CPU time", "limit of 32 MiB"
	cases := map[string]struct{ template, want string }{
		"loops":             {loop, cpu},
		"allocates at once": {`{{ repeat 4000000000 "x" | len }}`, memory},
		"doubles a string":  {`{{ $s := "x" }}{{ range until 40 }}{{ $s = cat $s $s }}{{ end }}`, memory},
		"recurses":          {`{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ print $d }}`, memory},
		"expands aliases":   {fine[:len(fine)-1] + `, a: &a {{ repeat 1000000 "x" }}, b: [{{ repeat 500 "*a," }}]}`, memory},
		"renders too much":  {`{{ range until 110 }}` + "\n---\n" + fine[:len(fine)-1] + `, a: [{{ repeat 1000 "{}," }}]}{{ end }}`, size},
		"includes itself":   {`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`, "limit on how deeply"},
	}
	for name, tc := range cases {
		for _, v := range []render.Version{render.Helm3, render.Helm4} {
			t.Run(fmt.Sprint(name, " under Helm ", v), func(t *testing.T) {
				p := NewPool(Limits{Workers: 1, Memory: 96 << 20, Time: time.Minute})
				if tc.want == cpu {
					p.limits.Time = 1500 * time.Millisecond
				}
				if _, err := p.Render(t.Context(), request(v, tc.template), Outside{}); !errors.As(err, &LimitError{}) || !strings.Contains(err.Error(), tc.want) {
					t.Errorf("got %v, want an error that names the %s", err, tc.want)
				}
				if _, err := p.Render(t.Context(), request(v, fine), Outside{}); err != nil {
					t.Errorf("the next chart: %v", err)
				}
			})
		}
	}
}

// Without /proc, as on macOS, the parent asks ps.
func TestLimitsHoldThroughPS(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/bin/ps"); err != nil {
		t.Skip("there is no ps")
	}
	p := NewPool(Limits{Workers: 1, Memory: 512 << 20, Time: time.Second})
	p.meter = psMeter
	if _, err := p.Render(t.Context(), request(render.Helm3, loop), Outside{}); !errors.Is(err, p.limits.timeError()) {
		t.Errorf("got %v, want the limit on time", err)
	}
	if u, err := usageFromPS(os.Getpid()); err != nil || u.memory < 1<<20 || u.memory > 1<<32 {
		t.Errorf("got %+v, %v; want this process's memory in bytes", u, err)
	}
}

func TestSlowChartsAndSilentServersLeaveAWorkerToTheOthers(t *testing.T) {
	t.Parallel()
	p := NewPool(Limits{Workers: 2, Memory: 256 << 20, Time: time.Hour})
	ctx, cancel := context.WithCancelCause(t.Context())
	errEdited := errors.New("the spec changed")
	var slow, begun sync.WaitGroup
	for _, silent := range []bool{true, true, false, false} {
		begun.Add(1)
		slow.Go(func() {
			_, err := p.Render(ctx, request(render.Helm3, announce+loop), Outside{Lookup: func(ctx context.Context, _ render.Lookup) ([]byte, error) {
				if begun.Done(); silent {
					<-ctx.Done()
				}
				return nil, nil
			}})
			if !errors.Is(err, errEdited) {
				t.Errorf("got %v, want the cause of the cancellation", err)
			}
		})
	}
	begun.Wait()
	if _, err := p.Render(t.Context(), request(render.Helm3, fine), Outside{}); err != nil {
		t.Error(err)
	}
	cancel(errEdited)
	slow.Wait()
}

func TestTenantsTakeTurnsForWorkers(t *testing.T) {
	t.Parallel()
	const backlog = 8
	p := NewPool(Limits{Workers: 1, Memory: 256 << 20, Time: time.Hour})
	if err := p.jobs.Acquire(t.Context(), p.turn); err != nil {
		t.Fatal(err)
	}
	begun := make(chan string, backlog+1)
	var jobs sync.WaitGroup
	for i, tenant := range append(slices.Repeat([]string{"busy"}, backlog), "other") {
		jobs.Go(func() {
			_, err := p.For(tenant).Render(t.Context(), request(render.Helm3, announce), Outside{Lookup: func(context.Context, render.Lookup) ([]byte, error) {
				begun <- tenant
				return nil, nil
			}})
			if err != nil {
				t.Error(err)
			}
		})
		eventually(t, "the job waits", func() bool { return p.jobs.Waiting() == i+1 })
	}
	p.jobs.Release()
	jobs.Wait()
	if first, second := <-begun, <-begun; first != "busy" || second != "other" {
		t.Errorf("the first two jobs were of %s and %s, want one of each tenant", first, second)
	}
}

func TestASlowAnswerIsAskedForOnceAndHoldsNoWorker(t *testing.T) {
	t.Parallel()
	p, asked := NewPool(Limits{Workers: 1, Memory: 256 << 20, Time: time.Hour}), 0
	result, err := p.Render(t.Context(), request(render.Helm3, `# {{ (lookup "v1" "Pod" "ns" "a").kind }}`), Outside{Lookup: func(ctx context.Context, _ render.Lookup) ([]byte, error) {
		asked++
		// With one worker, this can end only if the waiting job has let go of it.
		_, err := p.Render(ctx, request(render.Helm3, fine), Outside{})
		return []byte(`{"kind": "Pod"}`), err
	}})
	if err != nil || !strings.Contains(result.Manifest, "# Pod") || asked != 1 {
		t.Errorf("got %+v and %v, after %d questions", result, err, asked)
	}

	_, err = p.Render(t.Context(), request(render.Helm3, announce), Outside{Lookup: func(context.Context, render.Lookup) ([]byte, error) {
		return nil, errors.New("the cluster is down")
	}})
	if err == nil || errors.As(err, &ChartError{}) {
		t.Errorf("got %v, want an error that is not blamed on the chart", err)
	}
}

func TestAChartIsNotBlamedForTheMemoryOfTheOneBefore(t *testing.T) {
	t.Parallel()
	p := NewPool(Limits{Workers: 1, Memory: 80 << 20, Time: time.Hour})
	for mebibytes := 40; mebibytes <= 80; mebibytes += 8 {
		_, _ = p.Render(t.Context(), request(render.Helm3, fmt.Sprintf(`# {{ repeat %d "x" | len }}`, mebibytes<<20)), Outside{})
		if _, err := p.Render(t.Context(), request(render.Helm3, `# {{ repeat 30000000 "x" | len }}{{ range until 100000 }}{{ end }}`), Outside{}); err != nil {
			t.Errorf("after a chart of %d MiB: %v", mebibytes, err)
		}
	}
}

func TestAWorkerIsReusedHasNoEnvironmentAndExitsWhenIdle(t *testing.T) {
	t.Parallel()
	p := NewPool(Limits{}.Fit(0))
	pidAfterJob := func() int {
		if _, err := p.Render(t.Context(), request(render.Helm3, `{{ fail "no" }}`), Outside{}); !errors.As(err, &ChartError{}) {
			t.Fatalf("got %v, want the chart's error", err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.idle[0].cmd.Process.Pid
	}
	pid := pidAfterJob()
	if environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); runtime.GOOS == "linux" && (err != nil || len(environment) > 0) {
		t.Errorf("got the environment %q, %v", environment, err)
	}
	p.idleTime = time.Second
	if again := pidAfterJob(); again != pid {
		t.Errorf("process %d did the first job, and %d the second", pid, again)
	}
	eventually(t, "the worker exits", func() bool { return !running(pid) })
}

func TestAWorkerThatDiedWhileIdleCostsNoJob(t *testing.T) {
	t.Parallel()
	p := NewPool(Limits{}.Fit(0))
	for range 2 {
		if _, err := p.Render(t.Context(), request(render.Helm3, fine), Outside{}); err != nil {
			t.Fatal(err)
		}
		pid := p.idle[0].cmd.Process.Pid
		_ = syscall.Kill(pid, syscall.SIGKILL)
		eventually(t, "the worker is gone", func() bool { return !running(pid) })
	}
}

func TestABusyWorkerEndsWithItsParent(t *testing.T) {
	t.Parallel()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = []string{asParent + "=true"}
	out, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	var pid int
	if err == nil {
		_, err = fmt.Fscan(out, &pid)
	}
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "the worker loops", func() bool {
		u, _ := systemMeter().read(pid)
		return u.cpu > time.Second
	})
	_ = parent.Process.Kill()
	_ = parent.Wait()
	eventually(t, "the worker exits", func() bool { return !running(pid) })
}

func TestAWorkerRendersAsThisProcessDoes(t *testing.T) {
	t.Parallel()
	patches, _, _, err := patch.Parse([]values.Document{{Field: patch.InlineField, Data: []byte(`{patches: [{target: {kind: ConfigMap}, patch: '- {op: add, path: /immutable, value: true}'},
  {target: {kind: none}, patch: '- {op: remove, path: /data}'}]}`)}})
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range []render.Version{render.Helm3, render.Helm4} {
		r := request(v, `apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data: {values: {{ printf "%#v" .Values | quote }}, number: 9007199254740993, float: 1.5, none: [], empty: {}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: test, helm.sh/hook-weight: "1"}}}`)
		r.Values = values.Values{"int": int64(1 << 60), "float": 1.0, "null": nil, "list": []any{}, "map": values.Values{}, "bytes": "\xff"}
		r.Patches, r.CommonMetadata = patches, manifest.Metadata{Labels: map[string]string{"a": "b"}}
		want, err := render.Render(r, render.Outside{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := NewPool(Limits{}.Fit(0)).Render(t.Context(), r, Outside{})
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(render.Result{}), cmpopts.IgnoreFields(render.Hook{}, "DeletePolicies", "OutputLogPolicies")); err != nil || diff != "" {
			t.Errorf("Helm %d: %v; -here +worker\n%s", v, err, diff)
		}
		hook := got.Hooks[0].Manifest
		if patched := strings.Contains(hook, "immutable"); patched != (v == render.Helm4) || !strings.Contains(hook, "a: b") || len(got.Warnings) != 1 {
			t.Errorf("Helm %d: got the warnings %q and the hook\n%s", v, got.Warnings, hook)
		}
	}
}

func TestDefaultLimitsFitTheContainer(t *testing.T) {
	const mebibyte = 1 << 20
	for reason, tc := range map[string]struct {
		given           Limits
		container       int64
		workers, memory int64
	}{
		"a small Pod still has two workers": {container: 256, workers: 2, memory: 80},
		"memory comes before numbers":       {container: 1024, workers: 2, memory: 320},
		"one worker gets the whole share":   {given: Limits{Workers: 1}, container: 256, workers: 1, memory: 160},
		"large workers are fewer":           {given: Limits{Memory: 150 * mebibyte}, container: 256, workers: 1, memory: 150},
		"a flag wins":                       {given: Limits{Workers: 8, Memory: 150 * mebibyte}, container: 256, workers: 8, memory: 150},
		"no limit":                          {given: Limits{Workers: 3}, workers: 3, memory: 512},
	} {
		want := Limits{Workers: int(tc.workers), Memory: tc.memory * mebibyte, Time: DefaultTime}
		if got := tc.given.Fit(tc.container * mebibyte); got != want {
			t.Errorf("%s: got %+v, want %+v", reason, got, want)
		}
	}
}
