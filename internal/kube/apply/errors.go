package apply

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A ConflictError says that server-side apply met fields of another manager.
type ConflictError struct {
	// Conflicts each name a field and its manager.
	Conflicts []string
}

func (e ConflictError) Error() string {
	return strings.Join(e.Conflicts, ", ") + ": set ssaForceConflicts to take the field, or add its path to driftDetection.ignore to leave it"
}

// A refusal is an error with which the server rejects a request for one object.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refused reports whether err is the server's answer about one object, and not a
// sign that the server or the credentials are out of order.
func Refused(err error) bool { return errors.As(err, &refusal{}) }

// Refusef returns an error for which Refused is true.
func Refusef(format string, args ...any) error { return refusal{errors.Errorf(format, args...)} }

// asRefusal marks err, if it is the server's answer.
func asRefusal(err error) error {
	var status kerrors.APIStatus
	if !errors.As(err, &status) || Unanswered(err) {
		return err
	}
	return refusal{err}
}

// classify turns the server's answer to an update to after into one of this
// package's errors. before holds what the object may have been, the likeliest first.
func classify(err error, before []*manifest.Object, after *manifest.Object) error {
	if conflicts := fieldConflicts(err); len(conflicts) > 0 {
		return refusal{ConflictError{Conflicts: conflicts}}
	}
	if immutable, ok := asImmutable(err, before, after); ok {
		return refusal{immutable}
	}
	if Refused(asRefusal(err)) {
		return refusal{withoutValues(err, after)}
	}
	return err
}

func detailsOf(err error) *metav1.StatusDetails {
	var status kerrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return &metav1.StatusDetails{}
	}
	return status.Status().Details
}

func causesOf(err error) []metav1.StatusCause { return detailsOf(err).Causes }

func fieldConflicts(err error) []string {
	var conflicts []string
	for _, c := range causesOf(err) {
		if c.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, c.Field+" is in "+c.Message)
		}
	}
	slices.Sort(conflicts)
	return conflicts
}

var deniedByRBAC = regexp.MustCompile(`User ".*" cannot \w+ resource`)

// Unauthorized reports whether the credential may not make a request at all. The server gives
// the same status when admission refuses the object.
func Unauthorized(err error) bool {
	return kerrors.IsForbidden(err) && deniedByRBAC.MatchString(err.Error())
}

// repeatsKey reports whether server-side apply refused a list with two items of
// one key. The server has no status reason for that.
func repeatsKey(err error) bool {
	return err != nil && strings.Contains(err.Error(), "duplicate entries for key")
}

// InUse reports whether the server lacks a port, an address or quota, which another
// object may hold. It has no status reason for these.
func InUse(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "already allocated") || strings.Contains(err.Error(), "exceeded quota"))
}

// withoutValues shortens the errors of an object that the server cannot decode. That of a
// patch quotes the whole object before the cause, and that of server-side apply quotes the
// value, which in a Secret may be one that no redactor knows.
func withoutValues(err error, o *manifest.Object) error {
	for _, c := range causesOf(err) {
		if i := strings.LastIndex(c.Message, `}": `); c.Field == "patch" && i >= 0 {
			return errors.New(c.Message[i+len(`}": `):])
		}
	}
	if err != nil && manifest.Is(o, manifest.Secret) {
		if cause, _, quotes := strings.Cut(err.Error(), ", got "); quotes {
			return errors.New(cause)
		}
	}
	return err
}
