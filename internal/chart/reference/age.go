package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

const (
	// maxDatedTags bounds the manifests that are read to find one that is old enough.
	maxDatedTags = 100
	maxUndated   = 5
)

// TooNew describes the versions in a range that are newer than the chosen one.
type TooNew struct {
	// Version is the first of them that will be old enough. It may be empty.
	Version   string
	Published time.Time
	// Undated are the newest of those that have no date.
	Undated []string
}

// ParseCreated returns the zero time for what is no date. Reproducible builds write the start
// of 1970, and Go the year 1, where they have none.
func ParseCreated(text string) time.Time {
	if t, err := time.Parse(time.RFC3339, text); err == nil && t.Unix() > 0 {
		return t
	}
	return time.Time{}
}

// OldEnoughAt is when a version has reached the minimum age.
func (r Reference) OldEnoughAt(published time.Time) time.Time { return published.Add(r.minAge) }

// chooseByAge returns the position of the newest match that is old enough or is the floor.
func (r Reference) chooseByAge(versions []string, now time.Time, published func(int) (time.Time, error)) (int, TooNew, error) {
	type listed struct {
		position int
		*semver.Version
	}
	var matches []listed
	inRange, floor, mayStay := matcher(cmp.Or(r.Version, "*")), parseListed(r.floor), r.Admits(r.floor)
	for i, s := range versions {
		if v := parseListed(s); v != nil && (mayStay && floor != nil && v.Equal(floor) || inRange(v) && (floor == nil || v.GreaterThan(floor))) {
			matches = append(matches, listed{i, v})
		}
	}
	// Of builds of one version, the deployed one comes first.
	slices.SortStableFunc(matches, func(a, b listed) int {
		if order := b.Compare(a.Version); order != 0 || a.Original() != r.floor {
			return order
		}
		return -1
	})

	var held TooNew
	for n, m := range matches {
		if floor != nil && m.Equal(floor) {
			return m.position, held, nil
		}
		// A registry counts each of these as a pull, and a publisher dates all versions or none.
		if r.Kind == KindOCI && (n >= maxDatedTags || len(held.Undated) == maxUndated) {
			continue
		}
		created, err := published(m.position)
		switch {
		case err != nil:
			return -1, held, err
		case created.IsZero():
			if len(held.Undated) < maxUndated {
				held.Undated = append(held.Undated, m.Original())
			}
		case !r.OldEnoughAt(created).After(now):
			return m.position, held, nil
		case held.Version == "" || created.Before(held.Published):
			held.Version, held.Published = m.Original(), created
		}
	}
	return -1, held, r.noneOldEnough(held)
}

func (r Reference) noneOldEnough(held TooNew) error {
	causes := []string{"no version in the range is as old as chart.minAge"}
	switch {
	case r.floor == "":
	case r.Admits(r.floor):
		causes[0] = fmt.Sprintf("the host no longer has the deployed version %s, and no newer one is as old as chart.minAge", r.floor)
	default:
		causes[0] = fmt.Sprintf("the range excludes the deployed version %s, and no newer one is as old as chart.minAge", r.floor)
	}
	if held.Version != "" {
		causes = append(causes, fmt.Sprintf("%s will be at %s", held.Version, r.OldEnoughAt(held.Published).UTC().Format(time.RFC3339)))
	}
	if len(held.Undated) > 0 {
		causes = append(causes, "skipped for having no date: "+strings.Join(held.Undated, ", "))
	}
	return NotFoundf("%s; to take a version now, set chart.version to it", strings.Join(causes, "; "))
}
