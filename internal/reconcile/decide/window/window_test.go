package window_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/reconcile/decide/window"
)

type spec struct{ schedule, duration, zone string }

func TestAt(t *testing.T) {
	evenings, small := spec{"0 22 * * 1-4", "4h", "Europe/Berlin"}, spec{"30 2 * * *", "30m", "Europe/Berlin"}
	// Berlin's clocks went from 02:00 to 03:00 on 29 March 2026, and from 03:00 to 02:00 on 25 October.
	cases := map[string]struct {
		windows []spec
		at      string
		open    bool
		until   string
	}{
		"it is closed until the scheduled time":         {[]spec{evenings}, "2026-01-05T21:59:59+01:00", false, "2026-01-05T22:00:00+01:00"},
		"it is open from that instant":                  {[]spec{evenings}, "2026-01-05T22:00:00+01:00", true, "2026-01-06T02:00:00+01:00"},
		"it stays open into a day that is not named":    {[]spec{evenings}, "2026-01-09T01:59:59.9+01:00", true, "2026-01-09T02:00:00+01:00"},
		"it is closed at its end":                       {[]spec{evenings}, "2026-01-09T02:00:00+01:00", false, "2026-01-12T22:00:00+01:00"},
		"the local time holds across a change":          {[]spec{evenings}, "2026-03-27T12:00:00+01:00", false, "2026-03-30T22:00:00+02:00"},
		"a skipped time opens at the jump":              {[]spec{small}, "2026-03-29T01:00:00+01:00", false, "2026-03-29T03:00:00+02:00"},
		"and then has its whole duration":               {[]spec{small}, "2026-03-29T03:29:00+02:00", true, "2026-03-29T03:30:00+02:00"},
		"a repeated time opens at the first":            {[]spec{small}, "2026-10-25T01:00:00+02:00", false, "2026-10-25T02:30:00+02:00"},
		"and not at the second":                         {[]spec{small}, "2026-10-25T02:40:00+01:00", false, "2026-10-26T02:30:00+01:00"},
		"an hourly one opens in the repeated hour too":  {[]spec{{"30 * * * *", "5m", "Europe/Berlin"}}, "2026-10-25T02:40:00+02:00", false, "2026-10-25T02:30:00+01:00"},
		"a duration is elapsed time":                    {[]spec{{"0 0 * * 0", "4h", "Europe/Berlin"}}, "2026-03-29T04:30:00+02:00", true, "2026-03-29T05:00:00+02:00"},
		"a midnight that is skipped still opens":        {[]spec{{"0 0 * * 0", "1h", "America/Santiago"}}, "2026-09-05T12:00:00-04:00", false, "2026-09-06T01:00:00-03:00"},
		"a jump of half an hour counts":                 {[]spec{{"15 2 * * *", "1h", "Australia/Lord_Howe"}}, "2026-10-04T00:00:00+10:30", false, "2026-10-04T02:30:00+11:00"},
		"the default zone is UTC, and the earliest won": {[]spec{evenings, {"0 12 29 2 *", "1h", ""}, {"0 20 * * *", "1m", ""}}, "2026-01-05T12:00:00+09:00", false, "2026-01-05T20:00:00Z"},
		"one open window is enough":                     {[]spec{small, evenings}, "2026-01-05T23:00:00+01:00", true, "2026-01-06T02:00:00+01:00"},
		"with no window it is always open":              {nil, "2026-01-05T23:00:00Z", true, "0001-01-01T00:00:00Z"},
	}
	for reason, tc := range cases {
		var set window.Set
		for _, s := range tc.windows {
			w, err := window.Parse(s.schedule, s.duration, s.zone)
			if err != nil {
				t.Fatalf("%s: %v", reason, err)
			}
			set = append(set, w)
		}
		at, err := time.Parse(time.RFC3339, tc.at)
		if err != nil {
			t.Fatal(err)
		}
		if open, until := set.At(at); open != tc.open || until.Format(time.RFC3339) != tc.until {
			t.Errorf("%s: want open %t until %s, got %t until %s", reason, tc.open, tc.until, open, until.Format(time.RFC3339))
		}
	}
}

// shownBetween returns the times that a clock shows, or jumps past, in the minute up to an instant.
func shownBetween(at time.Time) (shown []time.Time) {
	clock := func(t time.Time) time.Time {
		_, offset := t.Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second)
	}
	for t := clock(at.Add(-time.Minute)).Add(time.Minute); t.Before(clock(at)); t = t.Add(time.Minute) {
		shown = append(shown, t)
	}
	return append(shown, clock(at))
}

// The zones change their clocks at midnight on either side of UTC, before it, and by half an hour.
func TestEveryOpeningAroundAChangeOfTheClock(t *testing.T) {
	const around = 3 * 24 * time.Hour
	for _, name := range []string{"Europe/Berlin", "Africa/Cairo", "Asia/Beirut", "America/Santiago", "America/Havana", "America/Nuuk", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		_, first := time.Date(2026, time.January, 1, 0, 0, 0, 0, zone).ZoneBounds()
		_, second := first.ZoneBounds()
		for _, change := range []time.Time{first, second} {
			for _, hour := range []string{"*", "0", "2", "23"} {
				for _, day := range []time.Weekday{change.Add(-time.Minute).Weekday(), change.Weekday()} {
					schedule := fmt.Sprintf("15 %s * * %d", hour, day)
					w, err := window.Parse(schedule, "1m", name)
					if err != nil {
						t.Fatal(err)
					}
					var want, got []time.Time
					seen := map[time.Time]bool{}
					for at := change.Add(-around); at.Before(change.Add(around)); at = at.Add(time.Minute) {
						shown := shownBetween(at)
						if hour == "*" {
							shown, seen = shown[len(shown)-1:], map[time.Time]bool{}
						}
						for _, s := range shown {
							if s.Minute() == 15 && s.Weekday() == day && (hour == "*" || hour == strconv.Itoa(s.Hour())) && !seen[s] {
								want, seen[s] = append(want, at), true
							}
						}
					}
					for at := change.Add(-around); at.Before(change.Add(around)); {
						open, until := window.Set{w}.At(at)
						if open {
							got = append(got, at)
						}
						at = until
					}
					if diff := cmp.Diff(want, got); diff != "" {
						t.Errorf("%q in %s, around %s: -want +got:\n%s", schedule, name, change, diff)
					}
				}
			}
		}
	}
}

func TestAMistakeNamesItsField(t *testing.T) {
	for s, field := range map[spec]string{
		{"0 22 * *", "1h", ""}:                "schedule",
		{"0 25 * * *", "1h", ""}:              "schedule",
		{"0 0 30 2 *", "1h", ""}:              "schedule",
		{", * * * *", "1h", ""}:               "schedule",
		{"@every 1h", "1h", ""}:               "schedule",
		{"TZ=UTC", "1h", ""}:                  "schedule",
		{"0 22 * * *", "0s", ""}:              "duration",
		{"0 22 * * *", "99999999999h", ""}:    "duration",
		{"0 22 * * *", "1h", "Europe/Berlim"}: "timeZone",
		{"0 22 * * *", "1h", "Local"}:         "timeZone",
	} {
		if _, err := window.Parse(s.schedule, s.duration, s.zone); err == nil || !strings.HasPrefix(err.Error(), field) {
			t.Errorf("%v: want an error about %s, got %v", s, field, err)
		}
	}
}
