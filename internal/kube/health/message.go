package health

import (
	"regexp"
	"strings"
)

// noise matches the parts of Kubernetes' messages that differ between two tries, or
// that only repeat that something failed.
var noise = regexp.MustCompile(strings.Join([]string{
	`\(combined from similar events\): `,
	`rpc error: code = \w+ desc = `,

	// Controllers name each Pod that they tried to create.
	`Error creating: `,
	`(?i:create Pod \S+ in StatefulSet \S+ failed error: )`,
	`(?:pods|Pod) "[^"]*" is (?:forbidden|invalid): `,

	// The scheduler.
	` (?:no new claims to deallocate, )?preemption: .*`,

	// Pulling an image.
	`(?:Back-off pulling image|[Ff]ailed to (?:pull and unpack image|pull image|resolve reference)) "[^"]*"(?:: |$)`,
	`ErrImagePull: `,
	`failed to do request: `,

	// Starting a container.
	`failed to (?:create containerd task|create shim task|start containerd task "\w+"): `,
	`(?:OCI runtime|runc) create failed: `,
	`unable to start container process: `,
	`error during container init: `,
	`: unknown$`,
	` "[0-9a-f]{64}"`,

	// Probes, and the local end of a connection.
	`(?:Readiness|Liveness|Startup) probe failed: `,
	`(?:[0-9.]+|\[[0-9a-f:]+\]):\d+->`,
}, "|"))

func withoutNoise(message string) string {
	return strings.TrimSpace(noise.ReplaceAllString(strings.TrimSpace(message), ""))
}

// withDetail adds what Kubernetes said, if that leaves anything.
func withDetail(subject, message string) string {
	if detail := withoutNoise(message); detail != "" {
		return subject + ": " + detail
	}
	return subject
}

func oneLine(s string) string { return strings.NewReplacer("\r", "", "\n", " ").Replace(s) }
