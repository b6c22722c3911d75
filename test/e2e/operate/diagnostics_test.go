package operate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	changelogs "github.com/crossplane/crossplane-runtime/v2/apis/changelogs/proto/v1alpha1"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"google.golang.org/grpc"

	"github.com/providerhelm/provider-helm/test/harness"
)

// A sidecar keeps the change logs that it is sent.
type sidecar struct {
	changelogs.UnimplementedChangeLogServiceServer
	mu      sync.Mutex
	entries []string
}

func (s *sidecar) SendChangeLog(_ context.Context, r *changelogs.SendChangeLogRequest) (*changelogs.SendChangeLogResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := r.GetEntry()
	s.entries = append(s.entries, fmt.Sprintf("%s %s %s", e.GetName(), e.GetOperation(), e.GetAdditionalDetails()["action"]))
	return &changelogs.SendChangeLogResponse{}, nil
}

func (s *sidecar) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.entries)
}

func TestChangeLogsHaveOneEntryForEachChange(t *testing.T) {
	t.Parallel()
	c, logs, server := ownProvider(t), &sidecar{}, grpc.NewServer()
	socket := filepath.Join(harness.ControlPlane(t).Dir, "changes.sock")
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "unix", socket)
	harness.Must(t, err)
	changelogs.RegisterChangeLogServiceServer(server, logs)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	c.StartProviderWith(harness.ProviderOptions{Env: []string{"ENABLE_CHANGE_LOGS=true", "CHANGELOGS_SOCKET_PATH=" + socket}})

	r := c.Release(harness.Namespaced, "web", sample(t))
	r.Wait(harness.Ready)
	r.Edit(`values: {message: changed}`)
	r.Wait(harness.Ready, harness.Revision(2))
	r.Stays(2*harness.Poll, harness.Ready)
	r.Delete()
	r.Wait(harness.Gone)

	// The runtime also logs each pass that finds the deletion still going on.
	got := slices.DeleteFunc(logs.received(), func(e string) bool { return e == r.Name+" OPERATION_TYPE_DELETE " })
	want := []string{r.Name + " OPERATION_TYPE_CREATE Install", r.Name + " OPERATION_TYPE_UPDATE Upgrade", r.Name + " OPERATION_TYPE_DELETE Uninstall"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("change logs: -want +got:\n%s", diff)
	}
}

func TestProbesProfilesAndLogs(t *testing.T) {
	t.Parallel()
	c := ownProvider(t)
	ports, err := harness.ControlPlane(t).Ports(1)
	harness.Must(t, err)
	pprof := fmt.Sprint("127.0.0.1:", ports[0])
	p := c.StartProvider("--no-debug", "--pprof-bind-address="+pprof)
	r := c.Release(harness.Namespaced, "web", sample(t))
	r.Wait(harness.Ready, harness.Event("Installed"))

	for url, want := range map[string]int{
		p.HealthURL + "/healthz":                                           http.StatusOK,
		p.HealthURL + "/readyz":                                            http.StatusOK,
		"http://" + pprof + "/debug/pprof/heap":                            http.StatusOK,
		p.HealthURL + "/debug/pprof/heap":                                  http.StatusNotFound,
		strings.TrimSuffix(p.MetricsURL, "/metrics") + "/debug/pprof/heap": http.StatusNotFound,
	} {
		if got, _ := get(t, url); got != want {
			t.Errorf("%s: want %d, got %d", url, want, got)
		}
	}

	p.Terminate(t)
	quiet := logLines(t, p)
	if !slices.Contains(quiet, logLine{Level: "info", Release: "Release " + c.Namespace + "/" + r.Name, Reason: "Installed"}) {
		t.Errorf("no line tells of the install:\n%s", p.Log())
	}
	isDebug := func(l logLine) bool { return l.Level == "debug" }
	if slices.ContainsFunc(quiet, isDebug) {
		t.Errorf("there are debug lines without --debug:\n%s", p.Log())
	}

	p = c.StartProvider("--debug")
	r.Edit(`values: {message: changed}`)
	r.Wait(harness.Ready, harness.Revision(2))
	p.Terminate(t)
	if !slices.ContainsFunc(logLines(t, p), isDebug) {
		t.Errorf("there is no debug line with --debug:\n%s", p.Log())
	}
}

type logLine struct{ Level, Release, Reason string }

// logLines requires all that a provider has printed to be JSON, with the time,
// the level and the message as text under the same keys.
func logLines(t *testing.T, p *harness.Provider) (lines []logLine) {
	t.Helper()
	for line := range strings.Lines(p.Log()) {
		var fields map[string]any
		harness.Must(t, errors.Wrapf(json.Unmarshal([]byte(line), &fields), "cannot parse the line %s", line))
		text := func(key string) string {
			s, _ := fields[key].(string)
			return s
		}
		if text("ts") == "" || text("level") == "" || text("msg") == "" {
			t.Fatalf("a line lacks ts, level or msg: %s", line)
		}
		lines = append(lines, logLine{Level: text("level"), Release: text("release"), Reason: text("reason")})
	}
	return lines
}
