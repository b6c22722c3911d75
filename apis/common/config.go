package common

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// ProviderConfigSpec says how to reach one target cluster.
type ProviderConfigSpec struct {
	// Credentials is where the cluster's kubeconfig comes from.
	// InjectedIdentity is the cluster that the provider runs in.
	Credentials ProviderCredentials `json:"credentials"`

	// Identity is a cloud login that supplies the kubeconfig's user.
	// +optional
	Identity *Identity `json:"identity,omitempty"`

	// ChartCredentials serve Releases that have no pullSecretRef. The longest
	// matching prefix wins. They are withheld from a Release that sets
	// plainHTTP, insecureSkipTLSVerify or caBundle.
	// +optional
	ChartCredentials []ChartCredential `json:"chartCredentials,omitempty"`

	// ChartMirrors rewrite the start of a chart's address, and of a dependency's or an archive's.
	// The longest matching prefix wins. Adding or removing one makes no revision.
	// +optional
	ChartMirrors []ChartMirror `json:"chartMirrors,omitempty"`
}

// A ChartMirror serves the charts under one URL from another.
type ChartMirror struct {
	// Prefix of the addresses to replace, matched by whole path segments.
	// +kubebuilder:validation:Pattern=`^(https?|oci|ssh)://[^/]+`
	Prefix string `json:"prefix"`

	// Replacement for that prefix. It may be a registry, also for a Helm repository. Its login
	// goes into chartCredentials.
	// +kubebuilder:validation:Pattern=`^(https?://[^/@?#]+|oci://[^/@?#]+|ssh://[^/?#]+)(/[^?#]*)?$`
	Replacement string `json:"replacement"`
}

// ProviderCredentials selects a credential.
type ProviderCredentials struct {
	// Source of the credential.
	// +kubebuilder:validation:Enum=None;Secret;InjectedIdentity;Environment;Filesystem
	Source xpv2.CredentialsSource `json:"source"`

	xpv2.CommonCredentialSelectors `json:",inline"`
}

// IdentityType names a cloud login.
// +kubebuilder:validation:Enum=GoogleApplicationCredentials;AzureServicePrincipalCredentials;AzureWorkloadIdentityCredentials;UpboundTokens;AWSWebIdentityCredentials;NebiusServiceAccountCredentials
type IdentityType string

// The cloud logins.
const (
	IdentityGoogle                IdentityType = "GoogleApplicationCredentials"
	IdentityAzureServicePrincipal IdentityType = "AzureServicePrincipalCredentials"
	IdentityAzureWorkload         IdentityType = "AzureWorkloadIdentityCredentials"
	IdentityUpbound               IdentityType = "UpboundTokens"
	IdentityAWS                   IdentityType = "AWSWebIdentityCredentials"
	IdentityNebius                IdentityType = "NebiusServiceAccountCredentials"
)

// An Identity is a cloud login to the target cluster.
type Identity struct {
	// Type of the login.
	Type IdentityType `json:"type"`

	ProviderCredentials `json:",inline"`
}

// A ChartCredential is the login for the charts under one URL.
type ChartCredential struct {
	// Prefix of the chart's URL or repository, matched on a path boundary, such
	// as oci://registry.example/team or ssh://git.example/team.
	// +kubebuilder:validation:Pattern=`^(https?|oci|ssh)://[^/]+`
	Prefix string `json:"prefix"`

	// SecretRef names a Secret with the keys username and password, or of type
	// kubernetes.io/dockerconfigjson. For Git over SSH it has the keys identity and
	// known_hosts.
	SecretRef ChartSecretReference `json:"secretRef"`
}

// A ChartSecretReference names a Secret on the control plane.
type ChartSecretReference struct {
	// Name of the Secret.
	Name string `json:"name"`

	// Namespace of the Secret. A namespaced ProviderConfig always uses its own.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}
