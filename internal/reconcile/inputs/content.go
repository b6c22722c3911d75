package inputs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm/patch"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/kube/charset"
	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/window"
)

const defaultTimeout = 5 * time.Minute

// Content is the spec and all that it refers to, parsed. It is never changed once made,
// so passes and operations can share it.
type Content struct {
	// Err says why it cannot be deployed. The release can still be uninstalled.
	Err      error
	Warnings []string
	// mistakes has the result of each check. Err is the first that is not nil.
	mistakes []error
	// altered and alteredByHelm3 are what decide.Refusals explains.
	altered, alteredByHelm3 error
	// unavailable is set if Err is only that a field of the target cannot be had.
	unavailable *decide.Problem

	Chart reference.Reference
	// ValuesFiles is chart.valuesFiles, cleaned.
	ValuesFiles []string
	Values      values.Values
	ValuesHash  string
	// Helm3ValuesHash is that of the values that Helm 3 would read, if a source has several YAML documents.
	Helm3ValuesHash string
	// Digits is values.Digits of Values.
	Digits   string
	Patches  patch.Set
	Metadata manifest.Metadata
	Timeout  time.Duration
	// Access is how to reach the chart's host. AccessErr matters only to a download.
	Access    source.Access
	AccessErr error

	HealthRules expr.Rules
	// After is the selector of rollout.after, or nil.
	After   labels.Selector
	rollout *decide.Rollout
	windows window.Set

	Redactor Redactor
	// secretParts are secret values that the values hold only inside a longer text.
	secretParts []string
	// validSecrets are the secret values of the last Content that had no error.
	validSecrets []string
	// targetFields is decide.Desired.TargetFields.
	targetFields map[string]string
	// salt and digest are explained in keys.go.
	salt   []string
	digest string
}

// A reader makes one Content.
type reader struct {
	*Content
	Options
	cp  ControlPlane
	rel Release
	// target is nil if there is no target cluster.
	target TargetObjects
	// sum is a hash of all data that has been read.
	sum hash.Hash
}

// Read reads and parses what a Release refers to, where there is no target cluster: a
// targetFieldRef is an error unless it is optional. previous is the last Content, or nil.
func Read(ctx context.Context, cp ControlPlane, rel Release, o Options, previous *Content) *Content {
	return ReadWithTarget(ctx, cp, nil, rel, o, previous)
}

// ReadWithTarget is Read for a Release whose TargetFields have been read.
func ReadWithTarget(ctx context.Context, cp ControlPlane, target TargetObjects, rel Release, o Options, previous *Content) *Content {
	r, params := reader{Content: &Content{Timeout: defaultTimeout}, Options: o, cp: cp, target: target, rel: rel, sum: sha256.New()}, rel.Params
	var chartErr, timeoutErr error
	r.Chart, chartErr = rel.ChartReference()
	if params.WaitTimeout != "" {
		d, err := time.ParseDuration(params.WaitTimeout)
		if err != nil {
			timeoutErr = errors.Errorf("waitTimeout %q is not a duration: write it like 90s or 5m", params.WaitTimeout)
		} else if d > 0 {
			r.Timeout = d
		}
	}
	valueSecrets, valuesErr := r.composeValues(ctx)
	patchSecrets, patchesErr := r.parsePatches(ctx)
	r.Metadata = manifest.Metadata(*cmp.Or(params.CommonMetadata, &common.Metadata{}))
	r.mistakes = []error{
		chartErr, r.cleanValuesFiles(), timeoutErr, valuesErr, patchesErr, r.Metadata.Validate("commonMetadata"),
		r.parseWindows(), r.parseRollout(), r.checkWaitFor(), r.compileHealthRules(),
	}
	r.Err = cmp.Or(r.mistakes...)
	if r.Err != nil {
		r.unavailable = nil
	} else if r.unavailable != nil {
		r.Err = errors.New(r.unavailable.Message)
	}

	secrets := slices.Concat(valueSecrets, patchSecrets, r.secretParts)
	if r.Err == nil {
		r.validSecrets = secrets
	} else if previous != nil {
		// An uninstall goes ahead, and its errors and logs must still be redacted.
		r.validSecrets, secrets = previous.validSecrets, append(secrets, previous.validSecrets...)
	}
	r.Redactor = newRedactor(secrets)

	salt := r.salt
	r.Access, r.AccessErr = r.access(ctx)
	// Stored hashes are salted with the Secrets of values and patches only.
	r.salt, r.digest = salt, string(r.sum.Sum(nil))
	return r.Content
}

// composeValues reads every source even if one is missing, so that the secret values
// of the others are known and can be redacted.
func (r reader) composeValues(ctx context.Context) (secrets []string, err error) {
	params := r.rel.Params
	docs, missing := r.documents(ctx, "valuesFrom", params.ValuesFrom, "values.yaml")
	if params.Values != nil {
		docs = append(docs, values.Document{Field: "values", Data: params.Values.Raw, Stored: true})
	}
	var sets []values.Set
	for i, s := range params.Set {
		set := values.Set{Field: fmt.Sprintf("set[%d]", i), Name: s.Name, Value: s.Value, Type: s.Type}
		missing = cmp.Or(missing, checkFormat(set.Field, s))
		if s.ValueFrom != nil {
			doc, err := r.source(ctx, set.Field+".valueFrom", *s.ValueFrom, "value")
			if missing = cmp.Or(missing, err); doc == nil {
				continue
			}
			if s.Type == values.TypeJSON {
				doc.Data = charset.Decode(doc.Data)
			}
			set.Value, set.Referenced, set.Secret = formatted(s.Format, string(doc.Data)), true, doc.Secret
			if doc.Secret && s.Format != "" {
				r.secretParts = append(r.secretParts, string(doc.Data))
			}
		}
		sets = append(sets, set)
	}
	unparsed := worker.Inputs{Values: docs, Sets: sets, Options: values.Options{MaxBytes: r.MaxValuesBytes}}
	refusal := r.afford(ctx, "valuesFrom, values and set", unparsed, func() { secrets, err = r.compose(docs, sets) })
	return secrets, cmp.Or(missing, refusal, err)
}

// compose sets the values, their hashes, and what is to be refused of them.
func (r reader) compose(docs []values.Document, sets []values.Set) (secrets []string, err error) {
	limits := values.Options{MaxBytes: r.MaxValuesBytes}
	r.Values, secrets, err = values.Compose(docs, sets, limits)
	if err != nil {
		return nil, err
	}
	stored, _ := json.Marshal(r.Values) // Compose gives only what JSON can hold.
	r.ValuesHash, r.Digits = values.Hash(r.Values), values.Digits(stored)
	r.altered, r.alteredByHelm3 = values.Check(docs, sets, r.Values), values.CheckForHelm3(docs)
	if r.alteredByHelm3 == nil {
		return secrets, nil
	}
	if first, _, err := values.Compose(values.FirstOfEach(docs), sets, limits); err == nil {
		r.Helm3ValuesHash = values.Hash(first)
	}
	return secrets, nil
}

func (r reader) parsePatches(ctx context.Context) (secrets []string, err error) {
	docs, missing := r.documents(ctx, "patchesFrom", r.rel.Params.PatchesFrom, "patch.yaml")
	if inline := r.rel.Params.Patches; len(inline) > 0 {
		data, _ := json.Marshal(map[string][]common.Patch{"patches": inline}) // They were decoded from JSON.
		docs = append(docs, values.Document{Field: patch.InlineField, Data: data})
	}
	var warnings []string
	refusal := r.afford(ctx, "patchesFrom and patches", worker.Inputs{Patches: docs}, func() { r.Patches, secrets, warnings, err = patch.Parse(docs) })
	r.Warnings = append(r.Warnings, warnings...)
	r.altered = cmp.Or(r.altered, r.Patches.Check())
	return secrets, cmp.Or(missing, refusal, err)
}

// afford calls parse, unless the named fields would cost this process too much to parse.
func (r reader) afford(ctx context.Context, fields string, unparsed worker.Inputs, parse func()) error {
	if r.Workers == nil {
		parse()
		return nil
	}
	return errors.Wrapf(r.Workers.For(r.rel.Tenant()).Afford(ctx, unparsed, parse), "cannot read %s", fields)
}

// documents returns those that can be read, as UTF-8, and the first error.
func (r reader) documents(ctx context.Context, field string, sources []v1beta1.Source, defaultKey string) (docs []values.Document, first error) {
	for i, s := range sources {
		doc, err := r.source(ctx, fmt.Sprintf("%s[%d]", field, i), s, defaultKey)
		if first = cmp.Or(first, err); doc != nil {
			doc.Data = charset.Decode(doc.Data)
			docs = append(docs, *doc)
		}
	}
	return docs, first
}

// document reads one source on the control plane. It returns nil for an optional one that is missing.
func (r reader) document(ctx context.Context, field string, s v1beta1.Source, defaultKey string) (*values.Document, error) {
	if s.TargetFieldRef != nil {
		return nil, errors.Errorf("%s cannot use targetFieldRef here: set only secretKeyRef or configMapKeyRef", field)
	}
	kind, ref := KindSecret, s.SecretKeyRef
	if ref == nil {
		kind, ref = KindConfigMap, s.ConfigMapKeyRef
	}
	if ref == nil || ref.Name == "" || ref.Namespace == "" {
		return nil, errors.Errorf("%s names no object: complete its secretKeyRef or configMapKeyRef", field)
	}
	d, err := r.cp.Data(ctx, Key{Kind: kind, Namespace: ref.Namespace, Name: ref.Name})
	what, name := fmt.Sprintf("%s %s/%s", kind.Kind, ref.Namespace, ref.Name), cmp.Or(ref.Key, defaultKey)
	content, ok := d.Values[name]
	switch {
	case errors.Is(err, errNotGiven):
		return nil, nil
	case err != nil && !kerrors.IsNotFound(err):
		return nil, errors.Wrapf(err, "%s: cannot read %s", field, what)
	case !ok && ref.Optional:
		return nil, nil
	case err != nil:
		return nil, errors.Errorf("%s: %s does not exist: create it, or correct the reference", field, what)
	case !ok:
		return nil, errors.Errorf("%s: %s has no key %s: add it, or set key", field, what, name)
	}
	if kind == KindSecret {
		r.salt = append(r.salt, string(d.UID))
	}
	fmt.Fprintf(r.sum, "%s %d ", field, len(content))
	r.sum.Write(content)
	return &values.Document{Field: field, Data: content, Secret: kind == KindSecret}, nil
}
