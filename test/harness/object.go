package harness

import (
	"encoding/json"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// An Object is any Kubernetes object, as it was when read. Field, Condition and
// String may be called on nil, which stands for an object that does not exist.
type Object struct{ unstructured.Unstructured }

// Field returns the value at a path such as `status.atProvider.history[0].state`
// or `metadata.labels[a.b/c]`: a string as it is, anything else as JSON, and ""
// if there is none.
func (o *Object) Field(path string) string {
	if o == nil {
		return ""
	}
	v, err := fieldpath.Pave(o.Object).GetValue(path)
	if err != nil {
		return ""
	}
	if s, ok := v.(string); ok {
		return s
	}
	b, _ := json.Marshal(v) // It was decoded from JSON.
	return string(b)
}

// Condition returns the condition of a type, or the zero value.
func (o *Object) Condition(conditionType string) metav1.Condition {
	var all []metav1.Condition
	_ = json.Unmarshal([]byte(o.Field("status.conditions")), &all) // No conditions, no match.
	for _, c := range all {
		if c.Type == conditionType {
			return c
		}
	}
	return metav1.Condition{}
}

// String returns the object as YAML, without its managed fields.
func (o *Object) String() string {
	if o == nil {
		return "(absent)"
	}
	u := o.DeepCopy()
	u.SetManagedFields(nil)
	b, _ := yaml.Marshal(u.Object) // It was decoded from JSON.
	return string(b)
}

// dedent removes the tabs that indent a YAML literal in Go code. YAML itself
// never indents with tabs.
func dedent(s string) []byte {
	var b strings.Builder
	for line := range strings.Lines(s) {
		b.WriteString(strings.TrimLeft(line, "\t"))
	}
	return []byte(b.String())
}
