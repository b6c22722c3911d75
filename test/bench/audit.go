package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// ownAgent marks the benchmark's own requests.
const ownAgent = "provider-helm-bench"

// auditPolicy logs each request once: a watch as it starts, the rest as they
// end. Unlike the API server's metrics, it leaves out what the server asks of
// itself, such as an address for each Service.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, users: [admin], verbs: [watch], omitStages: [ResponseComplete]}
- {level: Metadata, users: [admin]}
- {level: Metadata, userGroups: ["system:serviceaccounts"], verbs: [watch], omitStages: [ResponseComplete]}
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
`

// A request is a kind of request.
type request struct {
	verb string
	// resource has its subresource. For a request without one, such as
	// discovery, it is the path's first element.
	resource string
	dryRun   bool
	// refusal is the HTTP status, if that is an error.
	refusal int
}

// A tally counts requests by kind.
type tally map[request]int

// total leaves out watches.
func (t tally) total() int {
	return t.sum(func(r request) bool { return r.verb != "watch" })
}

func (t tally) writes() int {
	return t.sum(func(r request) bool { return !r.dryRun && !slices.Contains([]string{"get", "list", "watch"}, r.verb) })
}

func (t tally) sum(keep func(request) bool) int {
	sum := 0
	for r, n := range t {
		if keep(r) {
			sum += n
		}
	}
	return sum
}

type auditEvent struct {
	Verb, RequestURI, UserAgent string
	ObjectRef                   struct{ Resource, Subresource string }
	ResponseStatus              struct{ Code int }
}

func (e auditEvent) request() request {
	where, query, _ := strings.Cut(e.RequestURI, "?")
	r := request{verb: e.Verb, resource: path.Join(e.ObjectRef.Resource, e.ObjectRef.Subresource), dryRun: strings.Contains(query, "dryRun=")}
	if r.resource == "" {
		first, _, _ := strings.Cut(strings.TrimPrefix(where, "/"), "/")
		r.resource = "/" + first
	}
	if e.ResponseStatus.Code >= http.StatusBadRequest {
		r.refusal = e.ResponseStatus.Code
	}
	return r
}

// An auditLog is read between measurements, so that counting takes no CPU from them.
type auditLog struct {
	path   string
	offset int64
}

// awaitSilence returns once the log has not grown for a while, with the time at which it last did.
func (a *auditLog) awaitSilence(ctx context.Context, length time.Duration) (last time.Time, err error) {
	err = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
		info, err := os.Stat(a.path)
		if err != nil {
			return false, err
		}
		last = info.ModTime()
		return time.Since(last) > length, nil
	})
	return last, errors.Wrap(err, "cannot wait for the requests to end")
}

// drain counts the requests since the last call.
func (a *auditLog) drain() (tally, error) {
	f, err := os.Open(a.path)
	if err != nil {
		return nil, errors.Wrap(err, "cannot open the audit log")
	}
	defer f.Close() //nolint:errcheck // It is only read.
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Wrap(err, "cannot open the audit log")
	}
	t, start := tally{}, a.offset
	events := json.NewDecoder(io.NewSectionReader(f, start, info.Size()-start))
	for {
		var e auditEvent
		err := events.Decode(&e)
		// An event that is half written is left for the next call.
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return t, nil
		}
		if err != nil {
			return nil, errors.Wrap(err, "cannot read the audit log")
		}
		a.offset = start + events.InputOffset()
		if e.UserAgent != ownAgent {
			t[e.request()]++
		}
	}
}
