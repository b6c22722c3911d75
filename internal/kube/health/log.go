package health

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Far more is fetched than shown, so that a secret that reaches into the shown
// part is whole when it is redacted.
const (
	fetchedLines = 1000
	fetchedBytes = 256 << 10
)

// A LogTail says how much of a log to show.
type LogTail struct {
	// Container defaults to the one at fault, and else to the first.
	Container    string
	Lines, Bytes int
	// Redact is given all that was fetched, before any of it is cut.
	Redact func(string) string
}

// Log returns the end of the log of a live Pod, or of a live Job's Pod: the one that
// Cause names, or else the newest. It returns nothing if that cannot be read.
func (i *Inspector) Log(ctx context.Context, live *unstructured.Unstructured, tail LogTail) string {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	pods, _ := i.podsOf(ctx, live, func(*corev1.Pod) bool { return true }) // Without Pods there is no log.
	if len(pods) == 0 {
		return ""
	}
	slices.SortStableFunc(pods, newestFirst)
	pod, p := worstProblem(pods)
	if pod == nil || completion(nil, live).done {
		pod, p = pods[0], problem{}
	}

	opts := &corev1.PodLogOptions{Container: cmp.Or(tail.Container, p.container, pod.Spec.Containers[0].Name), TailLines: new(int64(fetchedLines))}
	stream, err := i.conn.Kubernetes().CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, opts).Stream(ctx)
	if err != nil {
		return ""
	}
	defer stream.Close() //nolint:errcheck // Nothing was written.
	var end lastBytes
	// A stream that breaks off could end in half a secret. For a container that has just
	// been removed, the kubelet sends its own error as if it were the log.
	if _, err := io.Copy(&end, stream); err != nil || strings.HasPrefix(string(end), "unable to retrieve container logs for ") {
		return ""
	}
	return tail.cut(tail.Redact(string(end)))
}

// lastBytes keeps the last fetchedBytes that are written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	*b = (*b)[max(0, len(*b)-fetchedBytes):]
	return len(p), nil
}

func (t LogTail) cut(log string) string {
	log = strings.TrimRight(log, "\r\n")
	lines := strings.Split(log[max(0, len(log)-t.Bytes):], "\n")
	return strings.ToValidUTF8(strings.Join(lines[max(0, len(lines)-t.Lines):], "\n"), "")
}
