package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Columns returns what kubectl get prints for a custom resource, apart from the age.
func (c *Cluster) Columns(t testing.TB, r Ref) map[string]string {
	t.Helper()
	kind := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
	mapping, err := c.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	Must(t, err)
	raw, err := c.Clientset.RESTClient().Get().AbsPath("/apis", r.APIVersion).
		NamespaceIfScoped(r.Namespace, r.Namespace != "").Resource(mapping.Resource.Resource).Name(r.Name).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(t.Context())
	Must(t, err)
	var table metav1.Table
	Must(t, json.Unmarshal(raw, &table))
	row := map[string]string{}
	for i, column := range table.ColumnDefinitions {
		if column.Priority == 0 {
			row[strings.ToUpper(column.Name)] = fmt.Sprint(table.Rows[0].Cells[i])
		}
	}
	delete(row, "AGE")
	return row
}
