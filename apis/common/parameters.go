package common

import "k8s.io/apimachinery/pkg/runtime"

// Parameters are the parts of spec.forProvider that refer to no other object
// by namespace.
type Parameters struct {
	// Values for the chart. They win over valuesFrom and lose to set.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Values *runtime.RawExtension `json:"values,omitempty"`

	// Installed set to false keeps the Helm release absent while this Release
	// exists. Default: true.
	// +optional
	Installed *bool `json:"installed,omitempty"`

	// SkipCreateNamespace leaves it to others to create the namespace.
	// +optional
	SkipCreateNamespace bool `json:"skipCreateNamespace,omitempty"`

	// NamespaceMetadata is put on the release's namespace, unless
	// skipCreateNamespace is set. Changing it makes no revision.
	// +optional
	NamespaceMetadata *NamespaceMetadata `json:"namespaceMetadata,omitempty"`

	// Wait until the release's objects are ready, or on uninstall gone.
	// +optional
	Wait bool `json:"wait,omitempty"`

	// WaitForJobs is wait, and also waits until the chart's Jobs have completed.
	// +optional
	WaitForJobs bool `json:"waitForJobs,omitempty"`

	// WaitTimeout bounds each wait: for objects, for a chart's hook or test, on
	// rollback and on uninstall. It needs a unit, as in 300s. Default: 5m.
	// ---
	// Earlier CRDs stored any string here, so the rule lets an unchanged value pass. Ratcheting
	// is not enough: some servers lack it, and others skip it for status writes. A server without
	// ratcheting also drops optionalOldSelf, so the rule must compile with either type of oldSelf.
	// There it checks changes only. The expression is the grammar of time.ParseDuration.
	// +kubebuilder:validation:XValidation:rule="oldSelf in [dyn(self), dyn(optional.of(self))] || self.matches('^([-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|m|h))+))?$')",optionalOldSelf=true,message="write a number and a unit (s, m or h), such as 300s or 1h30m"
	// +optional
	WaitTimeout string `json:"waitTimeout,omitempty"`

	// SkipCRDs leaves out the chart's crds folder. It wins over crdPolicy.
	// +optional
	SkipCRDs bool `json:"skipCRDs,omitempty"`

	// CRDPolicy says what to do with the chart's crds folder on install and
	// upgrade. Create, the default, adds missing CRDs; CreateReplace also updates
	// existing ones. None is ever deleted.
	// +optional
	CRDPolicy CRDPolicy `json:"crdPolicy,omitempty"`

	// SkipHooks leaves out the chart's own hooks. It is also honoured once
	// deletion has begun.
	// +optional
	SkipHooks bool `json:"skipHooks,omitempty"`

	// SkipSchemaValidation does not check values against the chart's schema.
	// +optional
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty"`

	// InsecureSkipTLSVerify accepts any certificate from the chart's host.
	// +optional
	InsecureSkipTLSVerify bool `json:"insecureSkipTLSVerify,omitempty"`

	// PlainHTTP talks to an OCI registry without TLS.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`

	// TakeOwnership adopts objects that already exist, until the first
	// successful deploy.
	// +optional
	TakeOwnership bool `json:"takeOwnership,omitempty"`

	// HelmVersion is the major version of Helm that renders the chart: 3 or 4.
	// Unset: the higher of the provider's --helm-version and the version that wrote
	// the last revision. Setting another than that revision's makes one upgrade.
	// +kubebuilder:validation:Enum=3;4
	// +optional
	HelmVersion int `json:"helmVersion,omitempty"`

	// ApplyMethod is how objects are written: ClientSide or ServerSide. Unset: as in
	// the last revision, and for a first install ClientSide with Helm 3 and ServerSide
	// with Helm 4. Setting another than that revision's makes one upgrade.
	// +optional
	ApplyMethod ApplyMethod `json:"applyMethod,omitempty"`

	// OnImmutable says what happens to an object whose update is refused only because a
	// field is immutable: the revision fails (Fail, the default), or the object is deleted
	// and created again (Recreate). The annotation helm.crossplane.io/on-immutable on a
	// rendered object overrides it.
	// +optional
	OnImmutable ImmutablePolicy `json:"onImmutable,omitempty"`

	// DataPolicy says what happens to objects that hold data: claims, volumes, what owns them,
	// Namespaces, and CRDs that have resources. With Retain, the default, no upgrade, rollback or
	// recreation deletes one, and an uninstall deletes only the release's own data. Delete does as Helm.
	// +optional
	DataPolicy DataPolicy `json:"dataPolicy,omitempty"`

	// ShowNotes puts the chart's NOTES.txt into status.atProvider.notes. Values from Secrets
	// and passwords that the chart generates are redacted.
	// +optional
	ShowNotes bool `json:"showNotes,omitempty"`

	// SSAForceConflicts takes fields from other managers under server-side apply,
	// where a conflict otherwise fails the revision. Client-side apply has no conflicts.
	// +optional
	SSAForceConflicts bool `json:"ssaForceConflicts,omitempty"`

	// CommonMetadata is put on every object and hook that the chart renders, over
	// its own. Selectors, Pod templates and the crds folder are left alone.
	// +optional
	CommonMetadata *Metadata `json:"commonMetadata,omitempty"`

	// Patches are kustomize patches for what the chart renders, applied after those
	// of patchesFrom.
	// +optional
	Patches []Patch `json:"patches,omitempty"`

	// MaxHistory is how many revisions to keep; 0 keeps all.
	// +kubebuilder:default=20
	// +optional
	MaxHistory *int `json:"maxHistory,omitempty"`

	// ServiceAccountName is impersonated for everything done on the target. The
	// account lives in the release's namespace; for a namespaced Release, in the
	// one of the same name as the Release's own namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// OnMove says what happens to the old Helm release when the release's name,
	// namespace or ProviderConfig changes. Block, the default, leaves it running
	// and installs nothing; Uninstall removes it first; Orphan leaves it.
	// +optional
	OnMove MovePolicy `json:"onMove,omitempty"`

	// Remediation says what follows a failed revision or test.
	// +optional
	Remediation *Remediation `json:"remediation,omitempty"`

	// Uninstall tunes how the Helm release is removed.
	// +optional
	Uninstall *Uninstall `json:"uninstall,omitempty"`

	// DependsOn names Releases of the same kind and namespace that must be Ready
	// before this one is installed or upgraded, and are uninstalled after it.
	// +optional
	DependsOn []Dependency `json:"dependsOn,omitempty"`

	// WaitFor holds each install and upgrade until these objects exist on the target and
	// are healthy. A namespaced Release may name cluster-scoped objects, and those in the
	// release's namespace.
	// +kubebuilder:validation:MaxItems=32
	// +optional
	WaitFor []TargetObjectRef `json:"waitFor,omitempty"`

	// Windows are the times in which an upgrade may start. A first install, a retry, a
	// rollback and a forced upgrade need none. Unset: any time.
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Windows []Window `json:"windows,omitempty"`

	// Rollout holds an upgrade until other Releases have succeeded with it. A first
	// install, a retry, a rollback and a forced upgrade do not wait.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// Hooks are Jobs that run on the target around each apply. They must be
	// idempotent, as each runs at least once.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Hooks []Hook `json:"hooks,omitempty"`

	// ApplyInterval starts an apply this often even when nothing changed, which
	// runs the Prepare, PreApply and Cleanup hooks. Unset: never.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="set at least 1s"
	// +optional
	ApplyInterval Duration `json:"applyInterval,omitempty"`

	// DriftDetection compares live objects with the deployed manifest whenever they change.
	// +optional
	DriftDetection *DriftDetection `json:"driftDetection,omitempty"`

	// HealthCheck keeps Ready tied to the objects' health after the deploy.
	// +optional
	HealthCheck bool `json:"healthCheck,omitempty"`

	// HealthRules replace the built-in judgement of a kind in wait, healthCheck and waitFor.
	// +kubebuilder:validation:MaxItems=32
	// +optional
	HealthRules []HealthRule `json:"healthRules,omitempty"`

	// Test runs the chart's tests, once per revision.
	// +optional
	Test *Test `json:"test,omitempty"`

	// Approval set to Manual stops each install, upgrade and installed: false at
	// status.atProvider.plan, until the annotation helm.crossplane.io/approve
	// holds the plan's id. Default: Automatic.
	// +optional
	Approval Approval `json:"approval,omitempty"`
}

// SetValue is one value set by its path.
type SetValue struct {
	// Name is the value's path, as in helm --set: a.b[0].c.
	Name string `json:"name"`

	// Value to set. valueFrom wins over it.
	// +optional
	Value string `json:"value,omitempty"`

	// Type says how the value is read: Auto, the default, as by --set; String as
	// by --set-string; Literal byte for byte; JSON as by --set-json.
	// +kubebuilder:validation:Enum=Auto;String;Literal;JSON
	// +optional
	Type string `json:"type,omitempty"`

	// Format is text around the value from valueFrom, which takes the place of its one %s,
	// as in postgres://%s:5432. Every other % stands for itself.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Format string `json:"format,omitempty"`
}

// KeySelector selects one key of a Secret or ConfigMap on the control plane.
type KeySelector struct {
	// Name of the object.
	Name string `json:"name"`

	// Key to read. Default: values.yaml for valuesFrom, value for set, patch.yaml
	// for patchesFrom, ca.crt for caBundle, keyring.gpg for a keyring, cosign.pub for a
	// cosign key, trusted_root.json for a trusted root.
	// +optional
	Key string `json:"key,omitempty"`

	// Optional skips the entry when the object or key is missing. A missing
	// keyring, cosign key or trusted root is always an error.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// NamespaceMetadata is labels and annotations for a namespace.
type NamespaceMetadata struct {
	// Labels to set.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations to set.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ApplyMethod is how objects are written to the target.
// +kubebuilder:validation:Enum=ClientSide;ServerSide
type ApplyMethod string

// The apply methods.
const (
	ApplyClientSide ApplyMethod = "ClientSide"
	ApplyServerSide ApplyMethod = "ServerSide"
)

// DataPolicy says whether a change may delete objects that hold data.
// +kubebuilder:validation:Enum=Retain;Delete
type DataPolicy string

// The data policies.
const (
	DataRetain DataPolicy = "Retain"
	DataDelete DataPolicy = "Delete"
)

// CRDPolicy says what to do with a chart's crds folder.
// +kubebuilder:validation:Enum=Create;CreateReplace
type CRDPolicy string

// The CRD policies.
const (
	CRDCreate        CRDPolicy = "Create"
	CRDCreateReplace CRDPolicy = "CreateReplace"
)

// A ConnectionDetail copies one field of an object on the target into the
// connection secret.
type ConnectionDetail struct {
	// APIVersion of the object.
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// Kind of the object.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Namespace of the object. Default, and always for a namespaced Release: the
	// release's namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name of the object.
	// +optional
	Name string `json:"name,omitempty"`

	// FieldPath to read, such as spec.clusterIP or data.password. A Secret's data
	// is decoded; maps and lists are written as JSON.
	// +optional
	FieldPath string `json:"fieldPath,omitempty"`

	// UID is part of an object reference. The object is found by name alone.
	// +optional
	UID string `json:"uid,omitempty"`

	// ResourceVersion is part of an object reference. The current version is read.
	// +optional
	ResourceVersion string `json:"resourceVersion,omitempty"`

	// ToConnectionSecretKey is the key to write.
	// +optional
	ToConnectionSecretKey string `json:"toConnectionSecretKey,omitempty"`

	// SkipPartOfReleaseCheck allows an object that lacks this release's
	// meta.helm.sh annotations.
	// +optional
	SkipPartOfReleaseCheck bool `json:"skipPartOfReleaseCheck,omitempty"`
}
