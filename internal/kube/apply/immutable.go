package apply

import (
	"cmp"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// An ImmutableError says that an update was refused because a field cannot change.
type ImmutableError struct {
	Field string
	// AlsoInvalid is a field that the server objected to for another reason, if any.
	AlsoInvalid string
}

func (e ImmutableError) Error() string {
	return fmt.Sprintf("the field %s is immutable: revert it, or delete the object so that it is created anew", e.Field)
}

// cannotChange matches the ways in which Kubernetes' own kinds, and the rules of CRDs,
// say that a field is immutable. The server has no status reason for that.
var cannotChange = regexp.MustCompile(`(?i)(immutable|(may not|cannot|can't) (be )?(change|update|modif)|updates to \w+ are forbidden|self == oldSelf)`)

// quoted matches the values in a message, which may hold any words.
var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// asImmutable reports whether err says that a field cannot change to what after has. The
// server's own message quotes the whole value, which can run to pages.
func asImmutable(err error, before []*manifest.Object, after *manifest.Object) (e ImmutableError, ok bool) {
	if !kerrors.IsInvalid(err) {
		return e, false
	}
	for _, c := range causesOf(err) {
		switch {
		case manifest.Is(after, manifest.StatefulSet) && c.Field == "spec" && c.Type == metav1.CauseTypeForbidden:
			e.Field = cmp.Or(e.Field, changedStatefulSetField(before, after))
		case c.Field != "patch" && cannotChange.MatchString(quoted.ReplaceAllString(c.Message, "")):
			e.Field = cmp.Or(e.Field, c.Field)
		default:
			e.AlsoInvalid = cmp.Or(e.AlsoInvalid, c.Field)
		}
	}
	return e, e.Field != ""
}

// changedStatefulSetField names the field, because for this kind the server lists only
// those that may change.
func changedStatefulSetField(before []*manifest.Object, after *manifest.Object) string {
	for _, o := range before {
		for _, field := range []string{"selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy", "revisionHistoryLimit"} {
			if !equality.Semantic.DeepEqual(fieldAt(o.Object, "spec", field), fieldAt(after.Object, "spec", field)) {
				return "spec." + field
			}
		}
	}
	return "spec"
}
