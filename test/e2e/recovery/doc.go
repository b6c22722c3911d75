// Package recovery tests, end to end, that no state is a dead end: failures and
// their remediation, locks, restarts, ownership, moves and deletion.
package recovery
