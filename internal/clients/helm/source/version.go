package source

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

var threeNumbers = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)

// isExact reports whether s is one version. "1.2" is a range, though a
// registry may have a tag of that name.
func isExact(s string) bool {
	_, err := semver.NewVersion(s)
	return err == nil && threeNumbers.MatchString(s)
}

// An OCI tag cannot hold "+", so Helm writes "_" for it.
func tagVersion(tag string) string     { return strings.ReplaceAll(tag, "_", "+") }
func versionTag(version string) string { return strings.ReplaceAll(version, "+", "_") }

// matcher returns the test for a wanted version or range. Build metadata counts
// only where an exact version states it.
func matcher(want string) func(*semver.Version) bool {
	if isExact(want) {
		w := semver.MustParse(want)
		return func(v *semver.Version) bool {
			return w.Equal(v) && (w.Metadata() == "" || w.Metadata() == v.Metadata())
		}
	}
	c, err := semver.NewConstraint(want)
	return func(v *semver.Version) bool { return err == nil && c.Check(v) }
}

func satisfies(version, want string) bool {
	v, err := semver.NewVersion(version)
	return err == nil && matcher(want)(v)
}

// choose returns the position of the version that Helm would pick: the one
// spelled as wanted, or else the newest match. Wanting nothing means the newest
// that is not a pre-release. It returns -1 if there is none.
func choose(versions []string, want string) int {
	want = cmp.Or(want, "*")
	if i := slices.Index(versions, want); i >= 0 {
		return i
	}
	matches := matcher(want)
	chosen := -1
	var newest *semver.Version
	for i, s := range versions {
		v, err := semver.NewVersion(s)
		if err == nil && matches(v) && (newest == nil || v.GreaterThan(newest)) {
			chosen, newest = i, v
		}
	}
	return chosen
}
