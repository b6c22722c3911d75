package common

import "time"

// Times and durations are strings in Go too. They are then stored as they were
// written, and a malformed one cannot stop the informer that all Releases share.
// For the same reason no number is an int32: the server does not check its range.

// A Duration is a Go duration such as 90s or 1h30m.
// ---
// The rule repeats the pattern, because a pattern cannot give a remedy. The pattern is for editors,
// which check files without CEL.
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')",message="write a number and a unit (s, m or h), such as 300s or 1h30m"
// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
// +kubebuilder:validation:MaxLength=32
type Duration string

// Or returns the duration, or fallback if it is unset or not positive.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if v, err := time.ParseDuration(string(d)); err == nil && v > 0 {
		return v
	}
	return fallback
}

// An Instant is a time in RFC 3339.
type Instant string

// At returns t, to the millisecond.
func At(t time.Time) Instant { return Instant(t.UTC().Format("2006-01-02T15:04:05.999Z07:00")) }

// Time returns the instant, or the zero time if it is unset.
func (i Instant) Time() time.Time {
	t, _ := time.Parse(time.RFC3339, string(i))
	return t
}
