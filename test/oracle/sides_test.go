package oracle

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/drift"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

// An action is what a step asks of Helm.
type action struct {
	// verb is install, upgrade, rollback, test or uninstall.
	verb string
	// chart and values are for an install or an upgrade, and revision for a rollback.
	chart    []byte
	values   string
	revision int
}

// A place is a namespace of a cluster, reached through a proxy that records requests.
type place struct {
	t         *testing.T
	cluster   *harness.Cluster
	namespace string
	proxy     *harness.Proxy
	// written holds each resource/name that this side has written and not deleted.
	written map[string]bool
}

func (p place) get(apiVersion, kind, name string) *harness.Object {
	p.t.Helper()
	return p.cluster.Get(p.t, harness.Ref{APIVersion: apiVersion, Kind: kind, Namespace: p.namespace, Name: name})
}

// A program is a Helm CLI.
type program struct {
	place
	cli        harness.CLI
	kubeconfig string
	// flags are added to an upgrade.
	flags []string
}

func newProgram(t *testing.T, cli harness.CLI, c *harness.Cluster, namespace string) *program {
	t.Helper()
	proxy, err := harness.NewProxy(c.Config())
	harness.Must(t, err)
	t.Cleanup(proxy.Close)
	p := &program{place: place{t, c, namespace, proxy, map[string]bool{}}, cli: cli}
	p.kubeconfig = p.file("kubeconfig", proxy.Kubeconfig())
	return p
}

func (p *program) file(name string, content []byte) string {
	path := filepath.Join(p.t.TempDir(), name)
	harness.Must(p.t, os.WriteFile(path, content, 0o600))
	return path
}

func (p *program) do(a action) error {
	args := []string{a.verb, releaseName, "--kubeconfig", p.kubeconfig}
	switch a.verb {
	case "install", "upgrade":
		// The server validates too. The CLI's own check only costs a large download.
		args = append(args, p.file("chart.tgz", a.chart), "--values", p.file("values.yaml", []byte(a.values)), "--disable-openapi-validation")
		if a.verb == "upgrade" {
			args = append(append(args, "--reset-values"), p.flags...)
		}
	case "rollback":
		args = append(args, strconv.Itoa(a.revision))
	case "uninstall":
		args = append(args, "--keep-history")
	}
	out, err := (&harness.Case{T: p.t, Namespace: p.namespace, Target: p.cluster}).HelmCommand(p.cli, args...).CombinedOutput()
	return errors.Wrapf(err, "%s", out)
}

// A client is the provider's Helm client.
type client struct {
	place
	*helm.Client
	engine  revision.Engine
	ignore  []manifest.Ignore
	force   bool
	timeout time.Duration
	// retainData is dataPolicy: Retain. The comparisons with Helm leave it off.
	retainData          bool
	recreate, skipHooks bool
	// rendered are the objects of the revisions that doAsPredicted has seen.
	rendered sets.Set[harness.Ref]
	// warnings are those of the last action, each after its reason.
	warnings []string
}

// engineOf returns how a CLI renders and applies a first install.
func engineOf(cli harness.CLI) revision.Engine {
	if cli == harness.Helm4 {
		return revision.Engine{Helm: 4, ServerSide: true}
	}
	return revision.Engine{Helm: 3}
}

func newClient(t *testing.T, e revision.Engine, c *harness.Cluster, namespace string) *client {
	t.Helper()
	conn, proxy := direct.Connect(t, c)
	factory := &helm.Factory{Process: "oracle", Heartbeat: time.Hour, Workers: direct.Workers}
	opened := factory.Open(conn, "", namespace, releaseName, func() {})
	t.Cleanup(opened.Close)
	return &client{place: place{t, c, namespace, proxy, map[string]bool{}}, Client: opened, engine: e, rendered: sets.New[harness.Ref]()}
}

func (c *client) do(a action) error {
	c.warnings = nil
	return c.operate(a, func(ctx context.Context, d helm.Deployment) error {
		switch a.verb {
		case "install":
			return c.Install(ctx, d)
		case "upgrade":
			return c.Upgrade(ctx, d)
		case "rollback":
			return c.Rollback(ctx, d.Options, a.revision, revision.Facts{})
		case "test":
			return c.Test(ctx, d.Options, "")
		default:
			return c.Uninstall(ctx, helm.Removal{Options: d.Options, KeepHistory: true})
		}
	})
}

// preview returns what diff would show for an action.
func (c *client) preview(a action) (p plan.Plan, err error) {
	err = c.operate(a, func(ctx context.Context, d helm.Deployment) (err error) {
		switch a.verb {
		case "rollback":
			p, err = c.PreviewRollback(ctx, d.Options, a.revision)
		case "uninstall":
			p, err = c.PreviewUninstall(ctx, helm.Removal{Options: d.Options, KeepHistory: true})
		default:
			p, err = c.PreviewDeploy(ctx, helm.Preview{Deployment: d, Install: a.verb == "install"})
		}
		return err
	})
	return p, err
}

// operate runs work in an operation, with the action's chart and values.
func (c *client) operate(a action, work func(context.Context, helm.Deployment) error) error {
	history, err := c.ReadHistory(c.t.Context())
	harness.Must(c.t, err)
	d := helm.Deployment{Engine: c.engine, Requested: time.Now()}
	if a.chart != nil {
		d.Chart = direct.Archive(c.t, a.chart)
		d.Values, _, err = values.Compose([]values.Document{{Data: []byte(a.values)}}, nil, values.Options{})
		harness.Must(c.t, err)
	}
	runner := operation.NewRunner(1, time.Hour, logging.NewNopLogger())
	op := runner.Run(releaseName, func() {}, func(ctx context.Context, op *operation.Operation) error {
		d.Options = helm.Options{
			History: history, Operation: op, Timeout: cmp.Or(c.timeout, harness.Timeout), Ignore: c.ignore, ForceConflicts: c.force,
			DeleteData: !c.retainData, Retained: history.Last().Retained, RecreateImmutable: c.recreate, SkipHooks: c.skipHooks,
			Redact: func(text string) string { return text },
			Warn:   func(reason, message string) { c.warnings = append(c.warnings, reason+": "+message) },
		}
		return work(ctx, d)
	})
	<-op.Done()
	return op.Err()
}

// deployed returns the objects of the last revision.
func (c *client) deployed() []*manifest.Object {
	history, err := c.ReadHistory(c.t.Context())
	harness.Must(c.t, err)
	objs, err := c.Manifest(c.t.Context(), history.Last())
	harness.Must(c.t, err)
	return objs
}

// drift describes what a drift check finds.
func (c *client) drift() string {
	drifts, err := drift.Detect(c.t.Context(), c.Connection(), c.deployed(), c.ignore, drift.Shortcuts{})
	harness.Must(c.t, err)
	var found []string
	for _, d := range drifts {
		found = append(found, fmt.Sprint(d.Kind, " ", d.Name, " ", d.Paths))
	}
	return strings.Join(found, "; ")
}
