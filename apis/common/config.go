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
// +kubebuilder:validation:XValidation:rule="!has(self.aws) || self.type == 'AWSWebIdentityCredentials'",message="aws needs the type AWSWebIdentityCredentials"
type Identity struct {
	// Type of the login.
	Type IdentityType `json:"type"`

	ProviderCredentials `json:",inline"`

	// AWS holds the options of the type AWSWebIdentityCredentials.
	// +optional
	AWS *AWSIdentity `json:"aws,omitempty"`
}

// AWSIdentity holds the options of a login to EKS.
type AWSIdentity struct {
	// AssumeRoleChain lists the roles to assume in turn, starting from the provider's own
	// identity. The last one logs in to the cluster, which may be in another account.
	// +kubebuilder:validation:MaxItems=10
	// +optional
	AssumeRoleChain []AssumeRole `json:"assumeRoleChain,omitempty"`
}

// An AssumeRole is one link of a chain of roles.
type AssumeRole struct {
	// RoleARN names the role, as in arn:aws:iam::111122223333:role/deployer.
	// +kubebuilder:validation:Pattern=`^arn:[a-z-]+:iam::[0-9]{12}:role/.+$`
	RoleARN string `json:"roleARN"`

	// ExternalID is the one that the role's trust policy asks for, if any.
	// +optional
	ExternalID string `json:"externalID,omitempty"`
}

// ClusterStatus is what the connections of a ProviderConfig's Releases know of its cluster.
type ClusterStatus struct {
	// Reachable is false while the cluster gives no answer at all.
	Reachable bool `json:"reachable"`

	// Since is when that was first seen.
	// +optional
	Since Instant `json:"since,omitempty"`

	// Version of Kubernetes, once a deploy has asked for it.
	// +optional
	Version string `json:"version,omitempty"`

	// Message says why the cluster is not reachable.
	// +optional
	Message string `json:"message,omitempty"`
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
