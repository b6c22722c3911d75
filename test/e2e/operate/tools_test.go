package operate_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
	"github.com/providerhelm/provider-helm/test/program"
)

func TestEveryReasonReadsWellInOtherTools(t *testing.T) {
	t.Parallel()
	c := ownProvider(t)
	p := c.StartProvider("--poll-state-metric=200ms", "--leader-election", "--leader-election-namespace="+c.Namespace)
	waitMetrics(t, p, map[string]float64{"leader_election_master_status": 1})
	idle := scrape(t, p)
	all := play(c)

	t.Run("Trace", func(t *testing.T) {
		for _, s := range all {
			reason, message := traced(s.last)
			shown := message[max(0, len(message)-64):]
			if t.Logf("%s: %s", reason, shown); !strings.Contains(shown, s.cause) {
				t.Errorf("%s: the trace lacks %q: %s", s.name, s.cause, message)
			}
		}
	})
	t.Run("Columns", func(t *testing.T) {
		table := program.New(t, "kubectl", "KUBECONFIG="+c.Control.KubeconfigPath).Run(t, "get", "releases.helm.m.crossplane.io", "--all-namespaces")
		t.Log("\n" + table)
		for line := range strings.SplitSeq(table, "\n") {
			if len(line) > 160 {
				t.Errorf("a line has %d columns: %s", len(line), line)
			}
		}
	})
	t.Run("ArgoCD", func(t *testing.T) { checkArgoCD(t, all) })
	t.Run("Alerts", func(t *testing.T) {
		waitMetrics(t, p, map[string]float64{
			`provider_helm_releases_unhealthy`:                                                1,
			`provider_helm_releases_retaining`:                                                1,
			c.Expand(`provider_helm_releases_unreachable{config="ProviderConfig ${NS}/far"}`): 1,
		})
		troubled := scrape(t, p)
		checkAlerts(t, idle, map[time.Duration][]string{0: nil})

		soon := []string{"HelmClusterUnreachable", "HelmReleasesFailed", "HelmReleasesNotSynced", "HelmReleasesRetainData", "HelmReleasesUnhealthy"}
		inHours := slices.Concat(soon, waitingFor("Locked", "WaitingForConnectionDetails", "WaitingForObject", "WaitingForRelease"))
		inDays := slices.Concat(inHours, waitingFor("AwaitingApproval", "HeldAtRevision", "WaitingForBudget", "WaitingForRollout"))
		inWeeks := slices.Concat(inDays, waitingFor("WaitingForWindow"))
		checkAlerts(t, troubled, map[time.Duration][]string{0: soon, time.Hour: inHours, 24 * time.Hour: inDays, 8 * 24 * time.Hour: inWeeks})
		for _, q := range alertQueries(t) {
			checkQuery(t, troubled, q)
		}
	})
}

// traced returns the condition that `crossplane resource trace` shows. It cuts the message to its last 64 bytes.
func traced(o *harness.Object) (reason, message string) {
	c := o.Condition("Synced")
	if c.Status == "True" {
		c = o.Condition("Ready")
	}
	return c.Reason, c.Message
}

// argoHealth is what Argo CD has to show for each reason of Ready, unless Synced is False.
var argoHealth = map[string][]string{
	"Healthy":   {"Available", "NotInstalled"},
	"Suspended": {"AwaitingApproval", "HeldAtRevision", "WaitingForWindow"},
	"Progressing": {
		"ResolvingChart", "Planning", "Installing", "Upgrading", "Adopting", "Unlocking", "RollingBack", "Uninstalling", "Testing", "RunningHooks", "Locked",
		"WaitingForRelease", "WaitingForObject", "WaitingForRollout", "WaitingForBudget", "WaitingForConnectionDetails", "Deleting",
	},
	"Degraded": {
		"Unhealthy", "InvalidInput", "TargetUnavailable", "ChartUnavailable", "OperationFailed", "HookFailed", "ReleaseFailed", "RetriesExhausted", "RollbackFailed",
		"CorruptRecord", "OwnedByAnotherRelease", "AdoptionHeld", "MoveBlocked", "DependencyCycle", "AnotherWriter", "TargetKeepsChanging", "ForbiddenByPolicy",
	},
}

func checkArgoCD(t *testing.T, all []played) {
	var patch struct{ Data map[string]string }
	harness.Must(t, yaml.Unmarshal([]byte(readFile(t, "examples", "operating", "argocd-health.yaml")), &patch))
	script := patch.Data["resource.customizations.health.helm.m.crossplane.io_Release"]
	if script != patch.Data["resource.customizations.health.helm.crossplane.io_Release"] {
		t.Error("the two kinds have different checks")
	}

	covered := map[string]bool{}
	for _, s := range all {
		for _, o := range s.versions {
			ready, synced := o.Condition("Ready"), o.Condition("Synced")
			got, message := runHealthCheck(t, script, o)
			right := slices.Contains(argoHealth[got], ready.Reason)
			switch {
			case synced.Reason == "ReconcilePaused":
				right = got == "Suspended"
			case ready.ObservedGeneration != o.GetGeneration():
				right = got == "Progressing"
			case synced.Status == "False":
				covered[ready.Reason] = covered[ready.Reason] || right
				right = got == "Degraded" && strings.Contains(message, synced.Message)
			default:
				covered[ready.Reason] = true
				right = right && strings.Contains(message, ready.Reason) && strings.Contains(message, ready.Message)
			}
			if !right {
				t.Errorf("got %s (%s) for:\n%s", got, message, o)
			}
		}
	}
	for _, reason := range readyReasons(t) {
		if !covered[reason] {
			t.Errorf("%s needs a scene that shows it, and its place in argoHealth", reason)
		}
	}
}

// runHealthCheck runs a script with only the base library, since Argo CD withholds most others.
func runHealthCheck(t *testing.T, script string, o *harness.Object) (status, message string) {
	t.Helper()
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	vm.SetGlobal("obj", toLua(vm, o.Object))
	harness.Must(t, vm.DoString(script))
	result := vm.Get(-1)
	return vm.GetField(result, "status").String(), vm.GetField(result, "message").String()
}

func toLua(vm *lua.LState, value any) lua.LValue {
	switch v := value.(type) {
	case map[string]any:
		table := vm.NewTable()
		for key, item := range v {
			table.RawSetString(key, toLua(vm, item))
		}
		return table
	case []any:
		table := vm.NewTable()
		for _, item := range v {
			table.Append(toLua(vm, item))
		}
		return table
	case string:
		return lua.LString(v)
	case int64:
		return lua.LNumber(v)
	case bool:
		return lua.LBool(v)
	default:
		return lua.LNil
	}
}

func waitingFor(reasons ...string) (alerts []string) {
	for _, reason := range reasons {
		alerts = append(alerts, "HelmReleasesWaitingTooLong "+reason)
	}
	return alerts
}

// checkAlerts has promtool evaluate the rules on a provider that stays for half an hour as it was scraped. firing
// has, by the time that is added to each wait, the name of each alert and its reason, if it has one.
func checkAlerts(t *testing.T, series model.Vector, firing map[time.Duration][]string) {
	t.Helper()
	promtool := program.New(t, "promtool")
	var rules struct{ Spec json.RawMessage }
	harness.Must(t, yaml.Unmarshal([]byte(readFile(t, "examples", "operating", "alerts.yaml")), &rules))

	type object = map[string]any
	var tests []object
	for waited, alerts := range firing {
		var inputs, samples []object
		for _, s := range series {
			name, value := string(s.Metric[model.MetricNameLabel]), float64(s.Value)
			if name == "provider_helm_longest_wait_seconds" && value > 0 {
				value += waited.Seconds()
			}
			if strings.Contains(string(rules.Spec), name+"{") {
				inputs = append(inputs, object{"series": s.Metric.String(), "values": fmt.Sprintf("%f+0x6", value)})
			}
		}
		for _, alert := range alerts {
			name, reason, _ := strings.Cut(alert, " ")
			set := model.LabelSet{"alertname": model.LabelValue(name)}
			if reason != "" {
				set["reason"] = model.LabelValue(reason)
			}
			samples = append(samples, object{"labels": set.String(), "value": 1})
		}
		check := object{"expr": `count by (alertname, reason) (ALERTS{alertstate="firing"})`, "eval_time": "30m", "exp_samples": samples}
		tests = append(tests, object{"interval": "5m", "input_series": inputs, "promql_expr_test": []object{check}})
	}
	test, err := yaml.Marshal(object{"rule_files": []string{"rules.json"}, "evaluation_interval": "5m", "tests": tests})
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(filepath.Join(promtool.Dir, "rules.json"), rules.Spec, 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(promtool.Dir, "test.yaml"), test, 0o600))
	promtool.Run(t, "test", "rules", "test.yaml")
}

func TestThePodMonitorScrapesAShardOfYourOwn(t *testing.T) {
	t.Parallel()
	monitors, err := local.Read(local.Path("examples", "operating", "podmonitor.yaml"))
	harness.Must(t, err)
	shards, err := local.Read(local.Path("examples", "operating", "shards.yaml"))
	harness.Must(t, err)
	monitor, shard := &harness.Object{Unstructured: *monitors[0]}, &harness.Object{Unstructured: *shards[1]}

	selector, _, _ := unstructured.NestedStringMap(monitor.Object, "spec", "selector", "matchLabels")
	pod, _, _ := unstructured.NestedStringMap(shard.Object, "spec", "template", "metadata", "labels")
	if !labels.SelectorFromSet(selector).Matches(labels.Set(pod)) || monitor.GetNamespace() != shard.GetNamespace() {
		t.Errorf("%v does not select the shard's Pods, which have %v", selector, pod)
	}
	if port := monitor.Field("spec.podMetricsEndpoints[0].port"); port != shard.Field("spec.template.spec.containers[0].ports[0].name") {
		t.Errorf("the shard has no port %q", port)
	}
}
