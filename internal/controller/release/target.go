package release

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/revision"
)

// A site is a Helm release that has been read.
type site struct {
	common.Target
	client  *helm.Client
	history revision.History
	// rival names the other Release that owns it, if there is one.
	rival string
}

// A config is a ProviderConfig of any of the three kinds.
type config struct {
	namespaced.ClusterProviderConfigSpec
	// namespace is empty for the cluster-scoped kinds.
	namespace string
	deleted   bool
}

// config reads a target's ProviderConfig and checks that the Release may use it.
func (p *pass) config(ctx context.Context, t common.Target) (config, error) {
	var c config
	var obj client.Object
	var fill func()
	switch {
	case p.rel.scope == Cluster:
		pc := &v1beta1.ProviderConfig{}
		obj, fill = pc, func() { c.ProviderConfigSpec = pc.Spec }
	case t.ProviderConfigKind == kindConfig:
		pc := &namespaced.ProviderConfig{}
		obj, fill, c.namespace = pc, func() { c.ProviderConfigSpec = pc.Spec }, p.rel.GetNamespace()
	case t.ProviderConfigKind == kindClusterConfig:
		pc := &namespaced.ClusterProviderConfig{}
		obj, fill = pc, func() { c.ClusterProviderConfigSpec = pc.Spec }
	default:
		return c, errors.Errorf("providerConfigRef.kind must be %s or %s", kindConfig, kindClusterConfig)
	}
	p.references.track(p.mem, key{kind: p.rel.scope.WithKind(t.ProviderConfigKind).GroupKind(), namespace: c.namespace, name: t.ProviderConfig})
	err := p.kube.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: t.ProviderConfig}, obj)
	if kerrors.IsNotFound(err) {
		return c, errors.Errorf("%s %s does not exist: create it, or correct providerConfigRef", t.ProviderConfigKind, t.ProviderConfig)
	}
	if err != nil {
		return c, errors.Wrapf(err, "cannot read %s %s", t.ProviderConfigKind, t.ProviderConfig)
	}
	fill()
	c.deleted = meta.WasDeleted(obj)

	allows := func(glob string) bool {
		ok, _ := path.Match(glob, p.rel.GetNamespace())
		return ok
	}
	if c.AllowedNamespaces != nil && !slices.ContainsFunc(*c.AllowedNamespaces, allows) {
		return c, errors.Errorf("the namespace %s is not in the allowedNamespaces of %s %s: use another config, or have it added", p.rel.GetNamespace(), t.ProviderConfigKind, t.ProviderConfig)
	}
	if c.RequireServiceAccount && t.ServiceAccountName == "" {
		return c, errors.Errorf("%s %s has requireServiceAccount: set serviceAccountName", t.ProviderConfigKind, t.ProviderConfig)
	}
	return c, nil
}

// validate checks a target's names. One from status may be a tenant's work.
func validate(t common.Target) error {
	if helm.ValidateName(t.Name) != nil {
		return errors.Errorf("%q cannot name a Helm release: set the annotation %s to at most %d lower-case letters, digits, dashes and dots", t.Name, meta.AnnotationKeyExternalName, helm.MaxNameLength)
	}
	if problems := validation.IsDNS1123Label(t.Namespace); len(problems) > 0 {
		return errors.Errorf("namespace %q is not valid: %s", t.Namespace, strings.Join(problems, "; "))
	}
	if t.ServiceAccountName != "" && len(validation.IsDNS1123Subdomain(t.ServiceAccountName)) > 0 {
		return errors.Errorf("serviceAccountName %q is not a valid name", t.ServiceAccountName)
	}
	return nil
}

// open returns a Helm client for t: the Release's present one if that still
// serves, else a new one, which the caller keeps or closes. With use, the Release
// counts as a user of t's config, if it may use that.
func (p *pass) open(ctx context.Context, t common.Target, use bool) (*helm.Client, error) {
	if err := validate(t); err != nil {
		return nil, blocked{err, common.ReasonInvalidInput}
	}
	cfg, err := p.config(ctx, t)
	if err == nil && use {
		err = p.trackUsage(ctx, t)
	}
	if err != nil {
		return nil, blocked{err, common.ReasonTargetUnavailable}
	}
	user := ""
	if t.ServiceAccountName != "" {
		// A tenant chooses the release's namespace, but not whose accounts it uses.
		home := t.Namespace
		if p.rel.scope == Namespaced {
			home = p.rel.GetNamespace()
		}
		user = "system:serviceaccount:" + home + ":" + t.ServiceAccountName
	}

	present, secretGone := p.mem.helm, false
	conn, err := p.Connections.Connect(ctx, cfg.ProviderConfigSpec, cfg.namespace, user, func(ctx context.Context, namespace, name string) (map[string][]byte, error) {
		d, err := p.references.read(ctx, p.mem, key{kind: kindSecret, namespace: namespace, name: name})
		secretGone = kerrors.IsNotFound(err)
		return d.values, err
	})
	if err != nil {
		// When a namespace or a composite is deleted, nothing holds back the
		// kubeconfig's Secret. The connection made from it may finish the job.
		if secretGone && cfg.deleted && meta.WasDeleted(p.rel) && present != nil && p.mem.target == t {
			return present, nil
		}
		return nil, blocked{errors.Wrapf(err, "cannot use %s %s", t.ProviderConfigKind, t.ProviderConfig), common.ReasonTargetUnavailable}
	}
	defer conn.Release()
	if present != nil && present.Serves(conn, t.Namespace, t.Name) {
		return present, nil
	}
	m := p.mem
	return p.Helm.Open(conn, t.Namespace, t.Name, func() {
		// An operation's end brings a pass anyway.
		if !m.busy.Load() {
			m.wake()
		}
	}), nil
}

// visit reads the Helm release at t and makes it the Release's present one.
func (p *pass) visit(ctx context.Context, t common.Target) (*site, error) {
	c, err := p.open(ctx, t, true)
	if err != nil {
		return nil, err
	}
	p.mem.use(c)
	p.mem.target = t
	return p.read(ctx, t, c)
}

func (p *pass) trackUsage(ctx context.Context, t common.Target) error {
	tooNewToBeCached := p.mem.target == t && p.now.Sub(p.mem.trackedAt) < time.Second
	if p.usage == nil || meta.WasDeleted(p.rel) || tooNewToBeCached {
		return nil
	}
	if err := p.usage.track(ctx, p.rel, t); err != nil {
		return err
	}
	p.mem.trackedAt = p.now
	return nil
}

// peek reads the Helm release at t, and keeps no client for it.
func (p *pass) peek(ctx context.Context, t common.Target) (*site, error) {
	c, err := p.open(ctx, t, false)
	if err != nil {
		return nil, err
	}
	if c != p.mem.helm {
		defer c.Close()
	}
	return p.read(ctx, t, c)
}

func (p *pass) read(ctx context.Context, t common.Target, c *helm.Client) (*site, error) {
	h, current := c.Known()
	// A deletion or a move lets go on what is read here, so it takes no watch's word.
	if !current || meta.WasDeleted(p.rel) || !samePlace(t, p.rel.wanted()) {
		if p.readers.park(c.Connection(), max(p.MaxConcurrentReconciles/4, 1), p.mem) {
			return nil, errCrowded
		}
		leave := p.readers.enter(c.Connection())
		var err error
		h, err = c.ReadHistory(ctx)
		leave()
		if err != nil {
			return nil, blocked{err, common.ReasonTargetUnavailable}
		}
	}
	rival, err := p.rival(ctx, t, h)
	if err != nil {
		return nil, blocked{err, common.ReasonTargetUnavailable}
	}
	return &site{Target: t, client: c, history: h, rival: rival}, nil
}
