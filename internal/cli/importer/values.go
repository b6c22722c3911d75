package importer

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"

	"sigs.k8s.io/yaml"

	helmvalues "github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

// exponentFrom is the number from which a template prints a float as 1e+06.
const exponentFrom = 1_000_000

// A valueForm is one way to give a release its values.
type valueForm struct {
	document string
	// integers are set over the document, by their paths.
	integers map[string]string
}

// valueForms returns the ways in which a record's values may have been given. Helm reads a number
// in a file as a float, and one from --set as an integer. A record does not say which it was, and
// a large one renders differently.
func valueForms(config json.RawMessage, hash string) []valueForm {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(config))
	if decoder.UseNumber(); len(config) == 0 || decoder.Decode(&values) != nil || len(values) == 0 {
		return []valueForm{{}}
	}
	text, err := yaml.JSONToYAML(config)
	if err != nil || !hasValues(text, hash) {
		// JSON is YAML too. The converter refuses some characters, and makes a merge of the key <<.
		text = config
	}
	forms := []valueForm{{document: string(text)}, {document: string(text), integers: map[string]string{}}}
	for key, value := range values {
		findIntegers(escapeKey(key), value, forms[1].integers)
	}
	if len(forms[1].integers) == 0 {
		return forms[:1]
	}
	if (helmvalues.Document{Data: text}).Check() != nil {
		// Only a set keeps all digits of a long integer.
		return forms[1:]
	}
	return forms
}

func hasValues(document []byte, hash string) bool {
	read, _, err := helmvalues.Compose([]helmvalues.Document{{Data: document}}, nil, helmvalues.Options{})
	return err == nil && helmvalues.Hash(read) == hash
}

var special = regexp.MustCompile(`[.,=\[\\]`)

func escapeKey(key string) string { return special.ReplaceAllString(key, `\$0`) }

func findIntegers(path string, value any, found map[string]string) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			findIntegers(path+"."+escapeKey(key), item, found)
		}
	case []any:
		for i, item := range value {
			findIntegers(path+"["+strconv.Itoa(i)+"]", item, found)
		}
	case json.Number:
		if n, err := value.Int64(); err == nil && (n >= exponentFrom || n <= -exponentFrom) {
			found[path] = value.String()
		}
	}
}
