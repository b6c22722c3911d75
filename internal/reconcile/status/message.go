package status

import (
	"regexp"
	"strings"
)

// Messages are written as "context: cause: remedy". `crossplane resource trace` shows only the end of one
// condition's message: that of Synced if it is not True, and else that of Ready. So that one ends in its cause.

const (
	// tracedBytes is how much of a message the trace shows.
	tracedBytes = 64
	remedyLabel = "Remedy: "
	causeLabel  = ". Cause: "
)

// remedyVerbs are the imperatives with which the provider's remedies begin.
const remedyVerbs = `add|change|check|collect|commit|complete|correct|create|delete|edit|fill|fix|get|give|grant|have|keep|label|let|list|look|` +
	`make|merge|move|name|package|publish|put|quote|raise|read|remove|reset|restore|revert|run|scale|see|serve|set|shorten|sign|split|` +
	`store|supply|type|uninstall|upgrade|use|write`

var (
	// remedyStart matches what leads to a clause that begins with one of those verbs, with its purpose or
	// condition, or with the API server's example of a valid value.
	remedyStart = regexp.MustCompile(`([:;] |, so | \()(?:(?:` + remedyVerbs + `) |(?:to|if|for) [^:;]+, |e\.g\. )`)
	// foreignText matches others' words that can look like a remedy: what is quoted, a chart's own
	// error, and Go's errors of the network.
	foreignText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(?s:execution error at .*)|(?:read|write) (?:tcp|udp)`)
)

// causeLast moves a message's remedy to its front, if the trace would not show all of it.
func causeLast(message string) string {
	if len(message) <= tracedBytes || strings.HasPrefix(message, remedyLabel) {
		return message
	}
	own := foreignText.ReplaceAllStringFunc(message, func(text string) string { return strings.Repeat("_", len(text)) })
	at := remedyStart.FindStringSubmatchIndex(own)
	if at == nil {
		return message
	}
	cause, separator, remedy := message[:at[2]], message[at[2]:at[3]], message[at[3]:]
	if separator == " (" {
		remedy = withoutClosingParenthesis(remedy)
	}
	return remedyLabel + strings.TrimSuffix(remedy, ".") + causeLabel + cause
}

// WithoutRemedy returns a condition's message without the remedy that was moved to its front, if one was.
func WithoutRemedy(message string) string {
	if _, cause, found := strings.Cut(message, causeLabel); found && strings.HasPrefix(message, remedyLabel) {
		return cause
	}
	return message
}

// withoutClosingParenthesis removes the first one that closes nothing.
func withoutClosingParenthesis(text string) string {
	depth := 0
	for i, c := range text {
		switch {
		case c == '(':
			depth++
		case c == ')' && depth == 0:
			return text[:i] + text[i+1:]
		case c == ')':
			depth--
		}
	}
	return text
}
