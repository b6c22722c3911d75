package common

// Chart selects a chart.
// +kubebuilder:validation:XValidation:rule="!has(self.repository) || size(self.repository) == 0 || has(self.name) || has(self.url)",message="a repository holds many charts: set name too"
// +kubebuilder:validation:XValidation:rule="!has(self.git) || ((!has(self.url) || size(self.url) == 0) && (!has(self.repository) || size(self.repository) == 0))",message="a chart has one source: beside git, remove url and repository"
// +kubebuilder:validation:XValidation:rule="!has(self.git) || !(has(self.digest) || has(self.minAge))",message="digest and minAge do not apply to git: to pin the chart, set git.ref to a commit"
type Chart struct {
	// Repository is the URL of a Helm repository, or an oci:// path that holds
	// the chart.
	// +optional
	Repository string `json:"repository,omitempty"`

	// Name of the chart in the repository. Ignored beside url.
	// +optional
	Name string `json:"name,omitempty"`

	// Version is an exact version or a range. With a range or none, the newest
	// match is installed and then kept. Ignored beside an archive URL, or an OCI tag
	// or digest.
	// +optional
	Version string `json:"version,omitempty"`

	// URL of a chart archive, or oci://host/path with an optional tag or digest.
	// It wins over repository.
	// +optional
	URL string `json:"url,omitempty"`

	// Git takes the chart from a folder of a Git repository.
	// +optional
	Git *Git `json:"git,omitempty"`

	// Digest of the OCI manifest, or of the archive for other sources. It wins
	// over a tag, and is verified.
	// +kubebuilder:validation:Pattern=`^sha256:[a-f0-9]{64}$`
	// +optional
	Digest string `json:"digest,omitempty"`

	// ValuesFiles are paths inside the chart, such as values-production.yaml. They are merged
	// in order over its values.yaml, and under the Release's own values.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	ValuesFiles []string `json:"valuesFiles,omitempty"`

	// RefreshInterval is how often a range, a missing version, a tag, a branch or a
	// URL is resolved again; at least 10s. Unset: never.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="set at least 10s"
	// +optional
	RefreshInterval Duration `json:"refreshInterval,omitempty"`

	// MinAge makes a range take only versions that were published at least this
	// long ago. A version without a date is skipped. It never lowers the deployed
	// version.
	// +optional
	MinAge Duration `json:"minAge,omitempty"`

	// PassCredentials sends the username and password of pullSecretRef to other
	// hosts that the index lists, or that a Git chart's dependencies name, as
	// Helm's --pass-credentials does.
	// +optional
	PassCredentials bool `json:"passCredentials,omitempty"`
}

// Git is a chart's folder in a Git repository.
type Git struct {
	// URL of the repository: https://host/path, ssh://user@host/path or
	// user@host:path.
	// +kubebuilder:validation:MinLength=1
	URL string `json:"url"`

	// Ref is a branch, a tag or the 40 digits of a commit. Default: the
	// repository's HEAD. A branch is followed only with refreshInterval or a
	// reconcile request.
	// +optional
	Ref string `json:"ref,omitempty"`

	// Path of the folder that holds Chart.yaml. Default: the repository's root.
	// +optional
	Path string `json:"path,omitempty"`
}

// A CosignIdentity is a signer whom a keyless signature's certificate may name.
type CosignIdentity struct {
	// Issuer is a regular expression for the whole of the OIDC issuer's URL.
	// +kubebuilder:validation:MinLength=1
	Issuer string `json:"issuer"`

	// Subject is a regular expression for the whole of the signer's name, such
	// as an email address or a workflow's URL.
	// +kubebuilder:validation:MinLength=1
	Subject string `json:"subject"`
}

// A NewerVersion is a version in the chart's range that is not yet old enough.
type NewerVersion struct {
	// Version of the chart. Of several, it is the first that will be old enough.
	// +optional
	Version string `json:"version,omitempty"`

	// Published is the date that its host gives.
	// +optional
	Published Instant `json:"published,omitempty"`

	// Until is when the version will be old enough.
	// +optional
	Until Instant `json:"until,omitempty"`

	// Undated are newer versions that were skipped because their host does not say
	// when they were published; at most 5.
	// +optional
	Undated []string `json:"undated,omitempty"`
}
