package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/loader"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
)

var (
	// ErrDenied means that the host refused the login, or the lack of one.
	ErrDenied = errors.New("access denied")
)

// A Failure is an error whose text is fit for a status condition. The errors of
// net/http and oras are not: they quote URLs, ports and what the host sent.
type Failure struct {
	Text  string
	Cause error
}

func (f *Failure) Error() string { return f.Text }
func (f *Failure) Unwrap() error { return f.Cause }

// Failf returns a Failure with no cause.
func Failf(format string, args ...any) error {
	return &Failure{Text: fmt.Sprintf(format, args...)}
}

// MissingOrDenied reports whether the host says that it lacks something, or denies it.
// Hosts differ in which of the two they say.
func MissingOrDenied(err error) bool {
	return errors.Is(err, reference.ErrNotFound) || errors.Is(err, ErrDenied)
}

// TooLarge returns the error for passing a limit that a flag raises.
func TooLarge(what string, limit int64, flag string) error {
	return Failf("%s is larger than the limit of %s (the provider's flag %s)", what, loader.ByteSize(limit), flag)
}

// statusText returns a status code with its standard text, never the host's own.
func statusText(code int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
}

// StatusFailure returns the error for an HTTP status.
func StatusFailure(code int) error {
	f := &Failure{Text: "the host answered " + statusText(code)}
	switch code {
	case http.StatusNotFound, http.StatusGone:
		f.Cause = reference.ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		f.Cause = ErrDenied
	}
	return f
}

// NetworkFailure names the cause of a failed exchange.
func NetworkFailure(err error) error {
	var (
		known     *Failure
		dns       *net.DNSError
		hostname  x509.HostnameError
		invalid   x509.CertificateInvalidError
		untrusted *tls.CertificateVerificationError
		record    tls.RecordHeaderError
		op        *net.OpError
		errno     syscall.Errno
	)
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return Failf("the download was stopped")
	case errors.As(err, &op) && op.Op == "proxyconnect":
		return Failf("cannot reach the proxy: %s", NetworkFailure(op.Err))
	case errors.As(err, &dns) && dns.IsNotFound:
		return Failf("DNS knows no host %s", dns.Name)
	case errors.As(err, &dns):
		return Failf("cannot look up %s in DNS", dns.Name)
	case errors.As(err, &hostname):
		return Failf("the TLS certificate is not valid for %s", hostname.Host)
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return Failf("the TLS certificate has expired or is not yet valid")
	case errors.As(err, &untrusted):
		return Failf("the TLS certificate is not from a trusted authority: set caBundle")
	case errors.As(err, &record), errors.Is(err, http.ErrSchemeMismatch):
		return Failf("the host does not speak TLS: use an http:// URL, or plainHTTP for a registry")
	case op != nil && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate"):
		return Failf("the host refused the TLS handshake: %s: set clientCertificate to one that it accepts", op.Err)
	case op != nil && op.Op == "remote error":
		return Failf("the host refused the TLS handshake: %s", op.Err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return Failf("the connection was closed before the answer was complete")
	case errors.As(err, &errno):
		return Failf("%s", errno)
	}
	return Failf("the host or a proxy sent no valid HTTP answer")
}
