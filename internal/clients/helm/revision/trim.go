package revision

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Excess returns the revisions to delete so that limit remain, oldest first; a
// limit of 0 keeps all.
//
// Failed attempts go first, then rollbacks, which only copy another revision, and
// then the oldest good revisions. Revisions that recovery needs are never returned.
// A failed one that stays for that reason does not count against the good ones, so
// the history can be longer than limit while attempts fail.
func (h History) Excess(limit int) History {
	if limit <= 0 {
		return nil
	}
	kept := h.trimmed(limit).numbers(func(Revision) bool { return true })
	return slices.DeleteFunc(slices.Clone(h), func(r Revision) bool { return kept.Has(r.Number) })
}

// trimmed returns h without its excess.
func (h History) trimmed(limit int) History {
	kept, needed, failed := slices.Clone(h), h.needed(), h.failedAttempts()
	drop := func(n int, selected func(Revision) bool) {
		kept = slices.DeleteFunc(kept, func(r Revision) bool {
			if n <= 0 || !selected(r) || needed.Has(r.Number) {
				return false
			}
			n--
			return true
		})
	}
	hasFailed := func(r Revision) bool { return failed.Has(r.Number) }
	good := func() int { return len(kept) - len(kept.numbers(hasFailed)) }

	drop(len(kept)-limit, hasFailed)
	// An uninstalled record must not go before the older ones, or they would be live again.
	drop(good()-limit, func(r Revision) bool { return r.Rollback && r.State != Uninstalled })
	drop(good()-limit, func(Revision) bool { return true })
	if len(kept) == len(h) {
		return kept
	}
	// A revision that was dropped may have been the reason to keep another.
	return kept.trimmed(limit)
}

func (h History) numbers(selected func(Revision) bool) sets.Set[int] {
	numbers := sets.New[int]()
	for _, r := range h {
		if selected(r) {
			numbers.Insert(r.Number)
		}
	}
	return numbers
}

// failedAttempts returns the revisions that failed, or whose tests did. With ignoreFailures the
// next revision has such a one as its base, and it counts as good.
func (h History) failedAttempts() sets.Set[int] {
	bases := sets.New[int]()
	for _, r := range h {
		bases.Insert(r.Base)
	}
	return h.numbers(func(r Revision) bool {
		replaced := r.State != Uninstalled && r.Number != h.Last().Number
		undone := r.Test == TestFailed && replaced && !bases.Has(r.Number)
		return r.State == Failed || undone
	})
}

// needed returns the revisions that recovery may need.
func (h History) needed() sets.Set[int] {
	last := h.Last()
	// Each may be the only record of an object or a field on the cluster.
	needed := h.Applied().unrepeated().Insert(last.Number)
	if last.State != Deployed || last.Test == TestPending || last.Test == TestFailed {
		base, _ := h.CopyOf(last.Base)
		needed.Insert(base.Number)
	}
	if undone, ok := h.Find(last.Number - 1); ok && undone.Conflict != "" && last.Rollback {
		// Its label tells when the conflict has been settled and a retry is due.
		needed.Insert(undone.Number)
	}
	return needed
}

// unrepeated returns all revisions but the failed attempts that a later one repeats, with the
// same inputs and objects. The inputs alone do not say so: a template can name an object after
// the revision.
func (h History) unrepeated() sets.Set[int] {
	type attempt struct{ inputs, content, objects string }
	numbers, later := sets.New[int](), sets.New[attempt]()
	for _, r := range slices.Backward(h) {
		this := attempt{r.Inputs, r.Content, r.Objects}
		known := r.Inputs != "" && r.Objects != "" && !r.Rollback
		repeated := known && r.State == Failed && later.Has(this)
		if !repeated {
			numbers.Insert(r.Number)
		}
		if known {
			later.Insert(this)
		}
	}
	return numbers
}
