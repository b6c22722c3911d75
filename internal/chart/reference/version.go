package reference

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
)

var threeNumbers = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)

// IsExact reports whether s is one version. "1.2" is a range, though a
// registry may have a tag of that name.
func IsExact(s string) bool {
	_, err := semver.NewVersion(s)
	return err == nil && threeNumbers.MatchString(s)
}

// TagVersion returns the version of an OCI tag. A tag cannot hold "+", so Helm writes "_" for it.
func TagVersion(tag string) string { return strings.ReplaceAll(tag, "_", "+") }

// VersionTag is the reverse of TagVersion.
func VersionTag(version string) string { return strings.ReplaceAll(version, "+", "_") }

// matcher returns the test for a wanted version or range. Build metadata counts
// only where an exact version states it.
func matcher(want string) func(*semver.Version) bool {
	if IsExact(want) {
		w := semver.MustParse(want)
		return func(v *semver.Version) bool {
			return w.Equal(v) && (w.Metadata() == "" || w.Metadata() == v.Metadata())
		}
	}
	c, err := semver.NewConstraint(want)
	return func(v *semver.Version) bool { return err == nil && c.Check(v) }
}

// Satisfies reports whether a version is the wanted one, or in the wanted range.
func Satisfies(version, want string) bool {
	v, err := semver.NewVersion(version)
	return err == nil && matcher(want)(v)
}

// newestMatch returns the position of the version that Helm would pick: the one
// spelled as wanted, or else the newest match. Wanting nothing means the newest
// that is not a pre-release. It returns -1 if there is none.
func newestMatch(versions []string, want string) int {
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

// Choose returns the position of the version that the reference asks for. published gives
// the date of the version at a position. It is called only if versions have to wait.
func (r Reference) Choose(versions []string, now time.Time, published func(int) (time.Time, error)) (int, TooNew, error) {
	i := newestMatch(versions, r.Version)
	switch {
	case i < 0:
		return i, TooNew{}, r.noVersion(versions)
	case r.WaitsForAge():
		// A range that excludes the deployed version, and has nothing above it, asks for a lower one.
		if floor, newest := parseListed(r.floor), parseListed(versions[i]); floor != nil && newest != nil && !r.Admits(r.floor) && newest.LessThan(floor) {
			r.floor = ""
		}
		return r.chooseByAge(versions, now, published)
	}
	if floor, newest := parseListed(r.floor), parseListed(versions[i]); floor != nil && newest != nil && r.Admits(r.floor) && newest.LessThan(floor) {
		return -1, TooNew{}, NotFoundf("the host no longer has the deployed version %s, nor a newer one; to go back to %s, set chart.version to it", r.floor, newest.Original())
	}
	return i, TooNew{}, nil
}

func (r Reference) noVersion(versions []string) error {
	message := "the host has no matching version of that chart"
	if r.Version == "" {
		message = "the host has no stable version of that chart; for a pre-release, set chart.version to it or to >0.0.0-0"
	}
	if near := nearest(versions, r.Version); len(near) > 0 {
		message += "; the nearest versions are " + strings.Join(near, ", ")
	}
	return NotFoundf("%s", message)
}

var firstNumbers = regexp.MustCompile(`\d+(\.\d+){0,2}`)

// nearest returns a few versions around the wanted one, or the newest, in ascending order.
// What is not a version is left out, because the host could have written anything.
func nearest(versions []string, want string) (near []string) {
	const shown = 5
	var all []*semver.Version
	for _, s := range versions {
		if v := parseListed(s); v != nil {
			all = append(all, v)
		}
	}
	slices.SortFunc(all, (*semver.Version).Compare)
	at := len(all)
	if anchor, err := semver.NewVersion(firstNumbers.FindString(want)); err == nil {
		at, _ = slices.BinarySearchFunc(all, anchor, (*semver.Version).Compare)
	}
	end := min(max(at+shown/2, shown), len(all))
	for _, v := range all[max(end-shown, 0):end] {
		near = append(near, v.Original())
	}
	return near
}

// parseListed returns nil unless a host's text is a version that is fit to show.
func parseListed(s string) *semver.Version {
	const maxLength = 128
	if v, err := semver.NewVersion(s); err == nil && len(s) <= maxLength {
		return v
	}
	return nil
}

// ErrNotFound means that the host answered, and has no such chart, version, tag or digest.
var ErrNotFound = errors.New("not found")

type notFound string

func (e notFound) Error() string { return string(e) }
func (notFound) Unwrap() error   { return ErrNotFound }

// NotFoundf returns an ErrNotFound with a message of its own.
func NotFoundf(format string, args ...any) error { return notFound(fmt.Sprintf(format, args...)) }
