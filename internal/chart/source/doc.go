// Package source gets charts: from the URL of an archive, from a Helm
// repository, from an OCI registry, or from Git. Each of these is a source, and
// each kind of signature a verifier; pull.go has both interfaces.
//
// A Fetcher turns a Reference into a verified Archive. It keeps what it downloaded in
// memory, apart for each Access, so a caller never gets what only another's credentials
// could have read.
//
// Errors are written for a status condition. They are the same from one try to
// the next, and hold no password, query string or response body.
package source
