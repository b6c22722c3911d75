package status

import "testing"

func TestCauseLast(t *testing.T) {
	const context = "cannot deploy the chart podinfo as the Helm release shop/web: "
	for reason, tc := range map[string]struct{ message, remedy, cause string }{
		"A remedy is an imperative":       {"it exists: delete it, or set takeOwnership", "delete it, or set takeOwnership", "it exists"},
		"It may begin with its purpose":   {"1.2 is gone; to go back, set chart.version", "to go back, set chart.version", "1.2 is gone"},
		"It may be in parentheses":        {"no answer (set onMove (or not) to Orphan)", "set onMove (or not) to Orphan", "no answer"},
		"Two stay together":               {"no config: create it (to let go, orphan it)", "create it (to let go, orphan it)", "no config"},
		"The server's example is one":     {"must be lower case (e.g. 'a', regex '(a)*')", "e.g. 'a', regex '(a)*'", "must be lower case"},
		"Other parentheses are the cause": {message: "out of memory (OOMKilled, exit code 137)"},
		"So is an error of the network":   {message: "read tcp 10.0.0.1:443: read: connection reset by peer"},
		"So is a log":                     {message: `its log ends with "no \"db\": set DB_HOST first"`},
		"So is what a chart asks for":     {message: "execution error at (a.yaml:1:3): set image.tag"},
	} {
		want := context + tc.message
		if tc.remedy != "" {
			want = "Remedy: " + tc.remedy + ". Cause: " + context + tc.cause
		}
		if cause := WithoutRemedy(want); tc.remedy != "" && cause != context+tc.cause {
			t.Errorf("%s: without its remedy, it is %s", reason, cause)
		}
		// A stored message passes through again.
		if got := causeLast(context + tc.message); got != want || causeLast(got) != want {
			t.Errorf("%s:\nwant %s\ngot  %s\nthen %s", reason, want, got, causeLast(got))
		}
	}
	if short := "it exists: delete it"; causeLast(short) != short {
		t.Errorf("a message that is shown whole became %q", causeLast(short))
	}
}
