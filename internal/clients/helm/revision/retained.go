package revision

import (
	"encoding/json"
	"strings"
)

// maxRetainedBytes leaves half of what a Secret's annotations may hold to the others.
const maxRetainedBytes = 128 << 10

// An Object names one on the target.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// Retained is an object that was due to be deleted, and stays because it holds data.
type Retained struct {
	Object
	// Reason completes the words "it was not deleted, because".
	Reason string `json:"reason"`
}

// Explain returns the reason, and how to remove the object.
func (r Retained) Explain() string {
	resource := strings.ToLower(r.Kind)
	if group, _, grouped := strings.Cut(r.APIVersion, "/"); grouped {
		resource += "." + group
	}
	command := "kubectl delete " + resource + " " + r.Name
	if r.Namespace != "" {
		command += " -n " + r.Namespace
	}
	return r.Reason + beforeRemedy + command
}

const beforeRemedy = "; to remove it, run on the target: "

// Explained is the reverse of Explain.
func Explained(o Object, explanation string) Retained {
	reason, _, _ := strings.Cut(explanation, beforeRemedy)
	return Retained{Object: o, Reason: reason}
}

// encodeRetained writes a line of JSON for each object, as far as they fit.
func encodeRetained(all []Retained) string {
	var text strings.Builder
	for _, r := range all {
		line, _ := json.Marshal(r) // It holds only strings.
		if text.Len()+len(line) >= maxRetainedBytes {
			break
		}
		text.Write(line)
		text.WriteByte('\n')
	}
	return text.String()
}

func decodeRetained(text string) (all []Retained) {
	for line := range strings.Lines(text) {
		var r Retained
		if json.Unmarshal([]byte(line), &r) == nil {
			all = append(all, r)
		}
	}
	return all
}
