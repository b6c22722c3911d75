package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/cli/validate"
)

const validateHelp = `It refuses what an API server would, and then what the provider would: a chart's address, schedules,
health rules, values, patches, hooks and cycles. It prints each mistake with its file and line, and exits 0
if there is none, or else 1.

Examples:
  provider validate -R -f releases/
  crossplane render xr.yaml composition.yaml functions.yaml | provider validate -f -
`

func defineValidate(c *kingpin.CmdClause) command {
	f, fileOptions := &flags{}, registerPaths(c)
	namespace := c.Flag("namespace", fileNamespaceHelp).Short('n').Default("default").String()
	f.register(c.Flag, useInputs)

	return func(ctx context.Context) (int, error) {
		o, err := f.quietOptions(&rest.Config{})
		if err != nil {
			return exitError, err
		}
		survey := files.ReadAll(fileOptions(*namespace))
		if len(survey.Entries) == 0 {
			return exitError, errors.New("the files hold no object of helm.crossplane.io or helm.m.crossplane.io" + notChecked(survey))
		}
		code, invalid := exitUnchanged, 0
		for _, r := range validate.Check(ctx, survey, o.Pass.Inputs) {
			for _, text := range slices.Concat(r.Errors, r.Warnings) {
				fmt.Println(text)
			}
			if len(r.Errors) > 0 {
				code = exitError
				invalid++
			}
		}
		fmt.Fprintf(os.Stderr, "%d valid, %d invalid%s\n", len(survey.Entries)-invalid, invalid, notChecked(survey))
		return code, nil
	}
}

// notChecked ends a sentence with what was passed over, so that nobody takes it for valid.
func notChecked(s files.Survey) string {
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(s.Others)) {
		counts = append(counts, fmt.Sprintf("%s (%d)", kind, s.Others[kind]))
	}
	if s.Skipped > 0 {
		counts = append(counts, fmt.Sprintf("files that are no manifests (%d)", s.Skipped))
	}
	if len(counts) == 0 {
		return ""
	}
	return "; not checked: " + strings.Join(counts, ", ")
}
