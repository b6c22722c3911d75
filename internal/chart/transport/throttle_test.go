package transport

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfterForms(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	date := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for _, tc := range []struct {
		retryAfter, date string
		want             time.Duration
	}{
		{"60", "", time.Minute}, {"", "", 0}, {"soon", "", 0}, {"-5", "", 0}, {"9999999999999", "", time.Hour},
		{date(time.Minute), "", time.Minute}, {date(-9 * time.Minute), date(-10 * time.Minute), time.Minute}, {date(48 * time.Hour), "", time.Hour},
	} {
		if got := NewThrottle(func() time.Time { return now }).retryAfter(http.Header{"Retry-After": {tc.retryAfter}, "Date": {tc.date}}); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}
