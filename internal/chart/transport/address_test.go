package transport

import (
	"net"
	"net/http"
	"net/url"
	"testing"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
)

// The checks are called on their own, so nothing is dialled.
func TestLinkLocalIsRefused(t *testing.T) {
	for host, refused := range map[string]bool{
		"169.254.10.10": true, "::ffff:169.254.10.10": true, "fe80::1": true, "fe80::1%eth0": true, "fd00:ec2::10": true,
		"127.0.0.1": false, "10.0.0.1": false, "fd00::1": false, "example.com": false,
	} {
		address := net.JoinHostPort(host, "443")
		if err := checkDial("tcp", address, nil); (err != nil) != refused {
			t.Errorf("resolved to %s: got %v", host, err)
		}
		if err := new(Client).check(&http.Request{URL: &url.URL{Scheme: reference.SchemeHTTPS, Host: address}}); (err != nil) != refused {
			t.Errorf("a URL of %s: got %v", host, err)
		}
	}
}
