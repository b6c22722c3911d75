package inputs

// Tenant names whose a Release is when work has to wait: its namespace or, for the cluster-scoped
// kind, its ProviderConfig.
func (v Release) Tenant() string {
	if v.GetNamespace() == "" {
		return "ProviderConfig " + v.Target().ProviderConfig
	}
	return v.GetNamespace()
}
