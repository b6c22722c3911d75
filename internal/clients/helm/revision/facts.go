package revision

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// Prefix starts the name of every label and annotation of ours on a record.
// Their names and encodings are a stored format: later versions must read them.
const Prefix = "helm.crossplane.io/"

// TestResult is the outcome of a revision's chart tests.
type TestResult string

// The test results. A revision deployed without tests has none.
const (
	TestPending TestResult = "pending"
	TestPassed  TestResult = "passed"
	TestFailed  TestResult = "failed"
)

// Facts are what the provider knows about a revision beyond Helm's record.
//
// Helm copies labels into a revision that a person makes. Only Owner, Force
// and TookOwnership are meant to carry over, so the others are read only from
// the revision whose number they were written for.
type Facts struct {
	// Owner is a hash of the Release's group, namespace and name.
	Owner string
	// Force is a hash of the last force-upgrade token that was acted on.
	Force string
	// TookOwnership is true once a deploy with takeOwnership has succeeded.
	TookOwnership bool

	// Source and Origin are hashes of the chart reference, with and without its
	// version. Source is empty when it is unknown where the chart came from.
	Source, Origin string
	// Content is a hash of the chart's files, where known.
	Content string
	// Digest is the chart's sha256:… digest, where its source has one.
	Digest string
	// Commit is the Git commit that the chart came from, if it did.
	Commit string
	// Dependencies are the versions that were taken for the ranges of that chart's dependencies.
	Dependencies string
	// Address is where the chart really came from, where known.
	Address string
	// ValuesFiles is a hash of chart.valuesFiles, if any.
	ValuesFiles string
	// Patches is the hex SHA-256 of the patches, if any.
	Patches string
	// Metadata is a hash of the common metadata, if any.
	Metadata string
	// Namespace is a hash of the namespace metadata that was applied, if any.
	Namespace string
	// Objects is a hash of the IDs of the manifest's objects, where known.
	Objects string
	// Helm is the major version that rendered the revision, or 0 if the label is
	// missing; see EngineOf.
	Helm int

	// Inputs is a hash of all that the attempt, or its test, was made from. It is
	// empty on a revision that the provider only adopted.
	Inputs string
	// InputChecks numbers the checks that the values and patches passed, or is 0 for none.
	InputChecks int
	// Approved is a hash of the change that a person approved.
	Approved string
	// Base is the revision that a rollback of this one returns to, or 0.
	Base int
	// FirstInstall marks an install until it has worked.
	FirstInstall bool
	// Rollback marks a revision that undoes a failed one.
	Rollback bool
	// Interrupted marks a failure that says nothing about the inputs.
	Interrupted bool
	// Conflict marks a failure on fields of another manager. It is a hash of the
	// options that could have settled that conflict.
	Conflict string
	Test     TestResult

	// Process is the provider process that is working on the revision.
	Process string
	// Heartbeat is when that process last showed life, or ended its work.
	Heartbeat time.Time

	// Reason says why the revision was made.
	Reason string
	// TestError is why its tests failed.
	TestError string
	// Adopted are the objects that were there before this attempt, which undoing
	// it must spare.
	Adopted []string
	// IgnoredValues are the paths of the values that the chart does not read.
	IgnoredValues []string
	// Retained are the objects that this revision or an earlier one did not delete. Each
	// revision repeats the list, so that trimming the history loses none.
	Retained []Retained
}

// A label holds 63 characters, one too few for a SHA-256 in hex.
var compact = base32.StdEncoding.WithPadding(base32.NoPadding)

const digestPrefix = "sha256:"

// Encode returns the labels and annotations that hold f for the given revision.
// One with an empty value must be absent from the record.
func (f Facts) Encode(number int) (labels, annotations map[string]string) {
	labels = prefixed(map[string]string{
		"revision":       strconv.Itoa(number),
		"owner":          f.Owner,
		"force":          f.Force,
		"took-ownership": flag(f.TookOwnership),
		"source":         f.Source,
		"origin":         f.Origin,
		"content":        f.Content,
		"digest":         shorten(strings.TrimPrefix(f.Digest, digestPrefix)),
		"commit":         f.Commit,
		"values-files":   f.ValuesFiles,
		"patches":        shorten(f.Patches),
		"namespace":      f.Namespace,
		"metadata":       f.Metadata,
		"objects":        f.Objects,
		"helm-version":   positive(int64(f.Helm)),
		"conflict":       f.Conflict,
		"inputs":         f.Inputs,
		"input-checks":   positive(int64(f.InputChecks)),
		"approved":       f.Approved,
		"base":           positive(int64(f.Base)),
		"first-install":  flag(f.FirstInstall),
		"rollback":       flag(f.Rollback),
		"interrupted":    flag(f.Interrupted),
		"test":           string(f.Test),
		"process":        f.Process,
		"heartbeat":      positive(f.Heartbeat.UnixMilli()),
	})
	annotations = prefixed(map[string]string{
		"reason":         f.Reason,
		"address":        f.Address,
		"dependencies":   f.Dependencies,
		"test-error":     f.TestError,
		"adopted":        strings.Join(f.Adopted, "\n"),
		"ignored-values": strings.Join(f.IgnoredValues, "\n"),
		"retained":       encodeRetained(f.Retained),
	})
	return labels, annotations
}

// Decode reads the facts of the given revision. What it cannot read is unknown.
func Decode(number int, labels, annotations map[string]string) Facts {
	label := func(name string) string { return labels[Prefix+name] }
	f := Facts{Owner: label("owner"), Force: label("force"), TookOwnership: label("took-ownership") != ""}
	if label("revision") != strconv.Itoa(number) {
		return f
	}
	f.Source, f.Origin, f.Content = label("source"), label("origin"), label("content")
	if d := lengthen(label("digest")); d != "" {
		f.Digest = digestPrefix + d
	}
	f.Commit, f.Patches, f.Namespace = label("commit"), lengthen(label("patches")), label("namespace")
	f.Metadata, f.Objects, f.Conflict = label("metadata"), label("objects"), label("conflict")
	f.Helm = map[string]int{"3": 3, "4": 4}[label("helm-version")]
	f.Inputs, f.Approved = label("inputs"), label("approved")
	if n, err := strconv.Atoi(label("base")); err == nil && n > 0 {
		f.Base = n
	}
	if n, err := strconv.Atoi(label("input-checks")); err == nil && n > 0 {
		f.InputChecks = n
	}
	f.FirstInstall = label("first-install") != ""
	f.Rollback = label("rollback") != ""
	f.Interrupted = label("interrupted") != ""
	f.Test, f.Process = TestResult(label("test")), label("process")
	if ms, err := strconv.ParseInt(label("heartbeat"), 10, 64); err == nil && ms > 0 {
		f.Heartbeat = time.UnixMilli(ms)
	}
	f.Reason, f.TestError = annotations[Prefix+"reason"], annotations[Prefix+"test-error"]
	f.Address, f.Dependencies, f.ValuesFiles = annotations[Prefix+"address"], annotations[Prefix+"dependencies"], label("values-files")
	f.Retained = decodeRetained(annotations[Prefix+"retained"])
	if a := annotations[Prefix+"adopted"]; a != "" {
		f.Adopted = strings.Split(a, "\n")
	}
	if a := annotations[Prefix+"ignored-values"]; a != "" {
		f.IgnoredValues = strings.Split(a, "\n")
	}
	return f
}

func prefixed(in map[string]string) map[string]string {
	out := make(map[string]string, len(in))
	for k, v := range in {
		out[Prefix+k] = v
	}
	return out
}

func flag(b bool) string {
	if !b {
		return ""
	}
	return "true"
}

func positive(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func shorten(sum string) string {
	b, err := hex.DecodeString(sum)
	if err != nil || len(b) != sha256.Size {
		return ""
	}
	return compact.EncodeToString(b)
}

func lengthen(label string) string {
	b, err := compact.DecodeString(label)
	if err != nil || len(b) != sha256.Size {
		return ""
	}
	return hex.EncodeToString(b)
}
