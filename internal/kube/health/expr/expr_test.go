package expr_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
)

func object(t *testing.T, apiVersion, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {generation: 2}, " + fields + "}"))
	o := &unstructured.Unstructured{}
	if err == nil {
		err = o.UnmarshalJSON(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func compile(s expr.Spec) (expr.Rules, error) {
	s.APIVersion, s.Kind = "example.org/v1", "Database"
	return expr.Compile("healthRules", []expr.Spec{s})
}

func TestJudge(t *testing.T) {
	phases := expr.Spec{InProgress: "status.busy", Failed: "status.phase == 'Error'", Current: "status.phase != 'New'"}
	long := "status: {l: [" + strings.Repeat("1, ", 500) + "]}"
	cases := map[string]struct {
		rule    expr.Spec
		fields  string
		want    expr.Status
		mention string
	}{
		"inProgress comes first":          {phases, "status: {busy: true, phase: Error}", expr.InProgress, "inProgress"},
		"failed comes before current":     {phases, "status: {busy: false, phase: Error}", expr.Failed, "failed"},
		"current comes last":              {phases, "status: {busy: false, phase: Up, observedGeneration: 2}", expr.Current, ""},
		"none is true":                    {phases, "status: {busy: false, phase: New}", expr.InProgress, "current"},
		"there is no status":              {phases, "", expr.InProgress, "reads status"},
		"a field is not there yet":        {phases, "status: {busy: false}", expr.InProgress, "failed reads phase"},
		"it says so in text":              {phases, `status: {busy: false, phase: Up, observedGeneration: "1"}`, expr.InProgress, "latest change"},
		"the status is of an older spec":  {phases, "status: {busy: false, phase: Up, observedGeneration: 1}", expr.InProgress, "latest change"},
		"a field may be optional":         {expr.Spec{Failed: "status.?error.orValue('') != ''", Current: "status.n >= 1.0"}, "status: {'n': 1}", expr.Current, ""},
		"any top-level field can be read": {expr.Spec{Current: "report.state.lowerAscii() == 'ok' && type(report.state) == string"}, "report: {state: OK}", expr.Current, ""},
		"a value has another type":        {expr.Spec{Current: "true && status.phase > 1"}, "status: {phase: hunter2}", expr.InProgress, "at 1:22"},
		"the result is no boolean":        {expr.Spec{Current: "status.phase"}, "status: {phase: hunter2}", expr.InProgress, "neither"},
		"a value is used as a key":        {expr.Spec{Current: "status[status.phase]"}, "status: {phase: hunter2}", expr.InProgress, "missing"},
		"a value cannot be converted":     {expr.Spec{Current: "timestamp(status.phase) > timestamp(0)"}, "status: {phase: hunter2}", expr.InProgress, "missing"},
		"it takes too many steps":         {expr.Spec{Current: "status.l.all(a, status.l.all(b, status.l.all(c, a == c)))"}, long, expr.Failed, "limit"},
		"it builds too large a value":     {expr.Spec{Current: "[[1]" + strings.Repeat(".map(x, [x,x,x,x,x,x,x,x])", 14) + "].all(v, v == v)"}, "", expr.Failed, "limit"},
	}
	for reason, tc := range cases {
		rules, err := compile(tc.rule)
		if err != nil {
			t.Errorf("%s: %v", reason, err)
			continue
		}
		live := object(t, "example.org/v2", "Database", tc.fields)
		if got, why := rules.For(live).Judge(live); got != tc.want || !strings.Contains(why, tc.mention) || strings.Contains(why, "hunter2") {
			t.Errorf("%s: want status %d mentioning %q and no value, got %d: %s", reason, tc.want, tc.mention, got, why)
		}
	}
}

func TestAMistakeIsReportedAtItsPosition(t *testing.T) {
	for text, position := range map[string]string{
		"status.phase = 'Up'":                   "1:14",
		"status.ok &&\n  status.phase == Up":    "2:19",
		"status.phase.startswith('U')":          "1:24",
		"status.phase.matches('(')":             "1:22",
		"'Up'":                                  "1:1",
		"status.a.replace('', status.a) == 'a'": "1:17",
		"status == {'a': 1}":                    "1:11",
		strings.Repeat(" ", 2048) + "true":      "1:2049",
	} {
		_, err := compile(expr.Spec{Current: "true", Failed: text})
		if err == nil || !strings.Contains(err.Error(), "healthRules[0].failed") || !strings.Contains(err.Error(), "at "+position+":") {
			t.Errorf("%.40q: want a mistake at %s, got %v", text, position, err)
		}
	}
	twice := []expr.Spec{{APIVersion: "a.org/v1", Kind: "A", Current: "true"}, {APIVersion: "a.org/v2", Kind: "A", Current: "true"}}
	if _, err := expr.Compile("healthRules", twice); err == nil || !strings.Contains(err.Error(), "healthRules[1]") {
		t.Errorf("want the second rule for a kind refused, got %v", err)
	}
}

// The statuses are those that each operator's API types document.
func TestTheManualsRules(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/after-deploy.md")
	if err != nil {
		t.Fatal(err)
	}
	var block struct{ HealthRules []expr.Spec }
	if err := yaml.UnmarshalStrict(regexp.MustCompile("(?s)### Rules for common operators.*?```yaml(.*?)```").FindSubmatch(manual)[1], &block); err != nil {
		t.Fatal(err)
	}
	rules, err := expr.Compile("healthRules", block.HealthRules)
	if err != nil {
		t.Fatal(err)
	}
	statuses := map[string]map[string]expr.Status{
		"cert-manager.io/v1 Certificate": {
			`conditions: [{type: Ready, status: "False", reason: DoesNotExist, observedGeneration: 2}, {type: Issuing, status: "True", observedGeneration: 2}]`:                  expr.InProgress,
			`conditions: [{type: Ready, status: "False", reason: DoesNotExist, observedGeneration: 2}, {type: Issuing, status: "False", reason: Failed, observedGeneration: 2}]`: expr.Failed,
			`conditions: [{type: Ready, status: "True", observedGeneration: 2}]`:                                                                                                 expr.Current,
			`conditions: [{type: Ready, status: "True", observedGeneration: 1}]`:                                                                                                 expr.InProgress,
			// A renewal leaves the certificate usable, whether it is under way or has failed.
			`conditions: [{type: Ready, status: "True", observedGeneration: 2}, {type: Issuing, status: "True", observedGeneration: 2}]`:                  expr.Current,
			`conditions: [{type: Ready, status: "True", observedGeneration: 2}, {type: Issuing, status: "False", reason: Failed, observedGeneration: 2}]`: expr.Current,
		},
		"postgresql.cnpg.io/v1 Cluster": {
			`phase: Setting up primary`:                                                expr.InProgress,
			`phase: Upgrading cluster, readyInstances: 3`:                              expr.InProgress,
			`phase: Cluster in healthy state, readyInstances: 2`:                       expr.InProgress,
			`phase: Cluster in healthy state, readyInstances: 3`:                       expr.Current,
			`phase: Cluster is unrecoverable and needs manual intervention`:            expr.Failed,
			`phase: "Cluster is in an unrecoverable state, needs manual intervention"`: expr.Failed,
		},
		"elasticsearch.k8s.elastic.co/v1 Elasticsearch": {
			`phase: ApplyingChanges, health: unknown`:             expr.InProgress,
			`phase: MigratingData, health: green`:                 expr.InProgress,
			`phase: Ready, health: red`:                           expr.InProgress,
			`phase: Ready, health: green, observedGeneration: 1`:  expr.InProgress,
			`phase: Ready, health: yellow, observedGeneration: 2`: expr.Current,
			`phase: Invalid`:                expr.Failed,
			`phase: Stalled, health: green`: expr.Failed,
		},
	}
	if len(rules) != len(statuses) {
		t.Errorf("the manual has %d rules, and the test %d", len(rules), len(statuses))
	}
	for kind, cases := range statuses {
		apiVersion, name, _ := strings.Cut(kind, " ")
		all := map[string]expr.Status{"spec: {instances: 3}": expr.InProgress, "status: {}": expr.InProgress}
		for status, want := range cases {
			all["spec: {instances: 3}, status: {"+status+"}"] = want
		}
		for fields, want := range all {
			live := object(t, apiVersion, name, fields)
			if got, why := rules.For(live).Judge(live); got != want {
				t.Errorf("%s with %s: want status %d, got %d: %s", name, fields, want, got, why)
			}
		}
	}
}
