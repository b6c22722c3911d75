package decide

import (
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Observed is what one pass has read. All text in it is already redacted.
type Observed struct {
	Now time.Time
	// Process identifies this provider process.
	Process string
	// StaleAfter is the age at which another process's heartbeat counts as stopped.
	StaleAfter time.Duration

	// Wanted is the Helm release that the spec names.
	Wanted Release
	// Former is the one that it named before, if NeedsFormer asked for it.
	Former *Release
	// Order is what dependsOn makes the Release wait for.
	Order Order
	// Selection is the rollouts and budgets that select the Release.
	Selection Selection
	// Gates and Live are read only after a first decision has asked for them.
	Gates *Gates
	Live  *Live
	// Unserved is true if the spec names an object whose kind the target lacks. No watch tells when it comes.
	Unserved bool
	// Progress is set while an operation runs. Wanted is then the release that the
	// operation works on, as last read or written.
	Progress *Progress
}

// A Release is a Helm release on a target cluster.
type Release struct {
	Place common.Target
	// Problem says why it could not be read. Nothing below is then set.
	Problem *Problem
	// ServerHash is a hash of the cluster's address.
	ServerHash string
	History    revision.History
	// OtherOwner names another Release that owns it.
	OtherOwner string
	Summary    Summary
	Values     StoredValues
	// Ended describes the last revision that has ended. Status shows it in place of the last.
	Ended RevisionSummary
	// Retained are the objects that earlier actions did not delete, and that are still there.
	// Like History, it has their real names.
	Retained []revision.Retained
}

// StoredValues describe those of a release's last revision, as WantedValues do.
type StoredValues struct {
	Hash, Digits string
	// Changed names the first few keys in which the spec's differ.
	Changed string
}

// A Problem is an error with the reason under which Ready shows it.
type Problem struct {
	Reason  xpv2.ConditionReason
	Message string
}

// A Summary describes a Helm release and its last revision.
type Summary struct {
	RevisionSummary
	OwnershipTaken bool
	// Deployed is the revision that last succeeded, or nil.
	Deployed *common.DeployedRevision
	// Recent are the newest revisions and the deployed one, newest first.
	Recent []common.Revision
	// Objects are those of the deployed revision, up to a limit. ObjectCount counts all.
	Objects     []common.Object
	ObjectCount int
	// Retained is Release.Retained as status shows it.
	Retained []common.RetainedObject
}

// A RevisionSummary describes one revision.
type RevisionSummary struct {
	Revision                   int
	State                      revision.State
	Description                string
	Chart, Version, AppVersion string
	Digest, Commit, Address    string
	Patches, Notes             string
	Engine                     revision.Engine
	IgnoredValues              []string
	// Started is when the last operation on the revision began.
	Started time.Time
	// Corrupt says why the record cannot be decoded, and what to do.
	Corrupt string
}

// Live is the state of the deployed revision's objects.
type Live struct {
	// Drift lists the objects that differ from the manifest, up to a limit. DriftCount
	// counts all, and DriftError says why they could not be compared.
	Drift      []common.Drift
	DriftCount int
	DriftError string

	// NotReady says why the release is not Ready: an unhealthy object, or a connection
	// detail that is missing. If Failed is true, something could not be read.
	NotReady *Problem
	Failed   bool
	// Unhealthy are the objects that failed the health check, and HealthProblem says why. Broken is true if
	// one is not just slow to start. With HealthUnknown, HealthProblem says why the check could not be made.
	Unhealthy             []manifest.Ref
	HealthProblem         string
	Broken, HealthUnknown bool
	// Watched is true if a watch will tell when NotReady may be over. Expires is when the objects
	// are to be read again all the same, or zero.
	Watched bool
	Expires time.Time
	// Warnings name settings that have no effect.
	Warnings []string
}

// DriftMessage names the first object that has drifted, and counts the others.
func (l *Live) DriftMessage() string {
	first := l.Drift[0]
	message := fmt.Sprintf("%s differs at %s", manifest.Ref(first.Object), manifest.SomePaths(first.Paths))
	if first.Missing {
		message = fmt.Sprintf("%s is missing", manifest.Ref(first.Object))
	}
	if l.DriftCount > 1 {
		message += fmt.Sprintf("; %d more drifted", l.DriftCount-1)
	}
	return message
}

// Progress is how far a running operation has come.
type Progress struct {
	// Message says what it is waiting for, if anything.
	Message string
	// InHelm is true between the Release's hooks before Helm and those after.
	InHelm bool
	// Hooks are the results of the Release's hooks so far, or nil.
	Hooks *[]common.HookResult
}
