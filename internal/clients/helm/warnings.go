package helm

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// The reasons of warnings, beside those of package apply.
const (
	// ReasonIgnoredInput names a part of the chart, or a patch, that has no effect.
	ReasonIgnoredInput = "IgnoredInput"
	// ReasonIgnoredValues names values that the chart does not read.
	ReasonIgnoredValues = "IgnoredValues"
	// ReasonObjectsSkipped names objects that a revision lists and did not apply.
	ReasonObjectsSkipped = "ObjectsSkipped"
	// ReasonRecreated names objects that were deleted and created again.
	ReasonRecreated = "Recreated"
	// ReasonRetained names objects that were not deleted, because they hold data.
	ReasonRetained = "Retained"
	// ReasonObjectsLeft says that an uninstall could not know all of a release's objects.
	ReasonObjectsLeft = "ObjectsLeft"
	// ReasonHistoryNotTrimmed says why there are more revisions than maxHistory.
	ReasonHistoryNotTrimmed = "HistoryNotTrimmed"
	// ReasonHookFailed is for a hook whose failure holds nothing up.
	ReasonHookFailed = "HookFailed"
)

// shownWarnings is how many lines one reason gets.
const shownWarnings = 6

// warnings collects those of an action. They are passed on as one for each reason,
// because Kubernetes drops the events of an object that has many.
type warnings struct {
	mu       sync.Mutex
	byReason map[string][]string
}

func (w *warnings) add(reason, message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byReason == nil {
		w.byReason = map[string][]string{}
	}
	w.byReason[reason] = append(w.byReason[reason], message)
}

func (w *warnings) flush(warn func(reason, message string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, reason := range slices.Sorted(maps.Keys(w.byReason)) {
		messages := slices.Compact(slices.Sorted(slices.Values(w.byReason[reason])))
		warn(reason, strings.Join(manifest.AtMost(shownWarnings, messages), "\n"))
	}
	w.byReason = nil
}
