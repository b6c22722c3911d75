// Package window says when recurring windows are open. It has no clock.
//
// A schedule follows the clock of its time zone. When that clock skips the scheduled time,
// the window opens at the jump. When it shows the time twice, the window opens at the first,
// unless the schedule names every hour. A duration is elapsed time.
package window

import (
	"strings"
	"time"
	_ "time/tzdata" // The provider's image has no zone files.

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/pkg/errors"
	"github.com/robfig/cron/v3"
)

// everyHour is the hours of a cron.SpecSchedule that names all 24.
const everyHour = 1<<24 - 1

// zones lets a fleet share each zone's table of transitions, which takes kilobytes.
var zones, _ = lru.New[string, *time.Location](512) // Only a size below 1 is an error.

// A Window opens on a schedule, and stays open for a duration.
type Window struct {
	// schedule reads the clock of whichever time it is given.
	schedule *cron.SpecSchedule
	duration time.Duration
	zone     *time.Location
}

// Parse returns a window. An empty zone is UTC. Each error starts with the name of the field at fault.
func Parse(schedule, duration, zone string) (w Window, err error) {
	// The library takes a zone as a prefix too, and panics on a malformed one.
	if strings.ContainsAny(schedule, "=@") {
		return w, errors.Errorf("schedule %q is not valid: write five fields, such as 0 22 * * 1-4, and put a zone in timeZone", schedule)
	}
	parsed, err := cron.ParseStandard(schedule)
	if err != nil {
		return w, errors.Errorf("schedule %q is not valid (%v): write five fields, such as 0 22 * * 1-4", schedule, err)
	}
	// The library looks five years ahead, so any start will find a 29 February.
	if w.schedule = parsed.(*cron.SpecSchedule); w.schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		return w, errors.Errorf("schedule %q never comes due: name a day that exists", schedule)
	}
	if w.duration, err = time.ParseDuration(duration); err != nil || w.duration < time.Minute {
		return w, errors.Errorf("duration %q is not valid: set at least 1m", duration)
	}
	if w.zone, err = loadZone(zone); err != nil || w.zone == time.Local {
		return w, errors.Errorf("timeZone %q is not known: use a name from the IANA database, such as Europe/Berlin", zone)
	}
	return w, nil
}

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Get(name); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Add(name, zone)
	}
	return zone, err
}

// opensAfter returns the first opening that is later than t.
func (w Window) opensAfter(t time.Time) time.Time {
	if w.schedule.Hour&everyHour == everyHour {
		return w.nextShown(t)
	}
	// Given a zone, the library drops a time that is skipped and doubles one that is repeated.
	// So it gets what the clock shows, as if that were UTC.
	for shown := w.schedule.Next(t.UTC().Add(w.offsetAt(t))); !shown.IsZero(); shown = w.schedule.Next(shown) {
		if at := w.firstReaches(shown); at.After(t) {
			return at
		}
	}
	return time.Time{}
}

// nextShown returns when the zone's clock next shows a scheduled time. Given a zone, the library
// can pass over a whole day whose midnight is skipped, so it gets one offset at a time.
func (w Window) nextShown(t time.Time) time.Time {
	for period := t.In(w.zone); ; {
		_, offset := period.Zone()
		next := w.schedule.Next(t.In(time.FixedZone("", offset)))
		_, end := period.ZoneBounds()
		if end.IsZero() || next.Before(end) {
			return next.In(w.zone)
		}
		t, period = end.Add(-time.Second), end
	}
}

// firstReaches returns when the zone's clock first shows a time, or jumps past it.
func (w Window) firstReaches(shown time.Time) time.Time {
	const day = 24 * time.Hour
	before, after := w.offsetAt(shown.Add(-day)), w.offsetAt(shown.Add(day))
	for _, offset := range []time.Duration{before, after} {
		if at := shown.Add(-offset); w.offsetAt(at) == offset {
			return at.In(w.zone)
		}
	}
	jump, _ := shown.Add(-before).In(w.zone).ZoneBounds()
	return jump
}

func (w Window) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// A Set is open whenever one of its windows is. An empty Set is always open.
type Set []Window

// At reports whether the set is open at t. If it is, until is when to ask again, or zero for
// never. If it is not, until is the next opening, in the zone of that window.
func (s Set) At(t time.Time) (open bool, until time.Time) {
	for _, w := range s {
		switch opens := w.opensAfter(t.Add(-w.duration)); {
		case opens.IsZero():
		case !opens.After(t):
			return true, opens.Add(w.duration)
		case until.IsZero() || opens.Before(until):
			until = opens
		}
	}
	return len(s) == 0, until
}
