// Package address lists the network addresses that a user's kubeconfig or chart
// URL must not make the provider connect to.
package address

import "net/netip"

// awsMetadata is the one well-known metadata range that is not link-local.
var awsMetadata = netip.MustParsePrefix("fd00:ec2::/32")

// IsMetadata reports whether a cloud could serve a node's credentials at addr:
// it is link-local, or in AWS's IPv6 metadata range.
func IsMetadata(addr netip.Addr) bool {
	addr = addr.WithZone("").Unmap()
	return addr.IsLinkLocalUnicast() || addr.IsLinkLocalMulticast() || awsMetadata.Contains(addr)
}
