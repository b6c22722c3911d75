package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A document is one YAML document that a template rendered.
type document struct {
	// source is the template's path.
	source, text string
	// hook is nil for a part of the manifest.
	hook    *Hook
	objects []*manifest.Object
}

// documents splits rendered files into documents, in Helm's order, and parses them.
func (c *loadedChart) documents(files map[string]string) ([]*document, error) {
	docs, err := c.sort(files)
	if err != nil {
		return nil, err
	}
	for _, d := range docs {
		if d.hook != nil {
			// As in Helm, a malformed hook is an error only when it is due to run.
			d.objects, _ = manifest.Parse(d.text)
			continue
		}
		// Parse the document with the separator and newline that the stored manifest adds.
		if d.objects, err = manifest.Parse("---\n" + d.text + "\n"); err != nil {
			return nil, errors.Wrap(err, d.source)
		}
	}
	return docs, nil
}

// rewrite replaces the document's objects, and formats its text from them.
func (d *document) rewrite(objs []*manifest.Object) error {
	text, err := manifest.Format(objs)
	d.objects, d.text = objs, strings.TrimSuffix(text, "\n")
	return errors.Wrap(err, d.source)
}

// patch applies the patches. Only a document that they change is written anew.
func (c *loadedChart) patch(docs []*document, r Request) ([]*document, []string, error) {
	if r.Patches.Empty() {
		return docs, nil, nil
	}
	// Helm 4 shows hooks to a post-renderer, and Helm 3 does not.
	patchable := slices.DeleteFunc(slices.Clone(docs), func(d *document) bool { return d.hook != nil && r.Version != Helm4 })
	var objs []*manifest.Object
	for _, d := range patchable {
		objs = append(objs, d.objects...)
	}
	patched, warnings, err := r.Patches.Apply(objs)
	if err != nil {
		return nil, nil, err
	}
	for _, d := range patchable {
		own := patched[:len(d.objects)]
		if patched = patched[len(own):]; slices.Equal(own, d.objects) {
			continue
		}
		if err := d.rewrite(slices.DeleteFunc(own, func(o *manifest.Object) bool { return o == nil })); err != nil {
			return nil, nil, err
		}
	}
	docs = slices.DeleteFunc(docs, func(d *document) bool { return d.text == "" })
	if r.Version != Helm4 {
		return docs, warnings, nil
	}
	// Helm 4 sorts afterwards, so a patch can make a hook or change its weight.
	files := map[string]string{}
	for _, d := range docs {
		files[d.source] += "---\n" + strings.TrimSuffix(d.text, "\n") + "\n"
	}
	docs, err = c.documents(files)
	return docs, warnings, err
}

// assemble adds the common metadata, and sets the manifest and the hooks.
func (r *Result) assemble(docs []*document, common manifest.Metadata) error {
	var text strings.Builder
	for _, d := range docs {
		malformed := manifest.CheckMetadata(d.objects...)
		if malformed != nil && d.hook == nil {
			return errors.Wrap(malformed, d.source)
		}
		if !common.Empty() && malformed == nil && len(d.objects) > 0 {
			for _, o := range d.objects {
				common.AddTo(o)
			}
			if err := d.rewrite(d.objects); err != nil {
				return err
			}
		}
		if d.hook != nil {
			d.hook.Manifest = d.text
			r.Hooks = append(r.Hooks, d.hook)
			continue
		}
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", d.source, d.text)
		r.Objects = append(r.Objects, d.objects...)
	}
	r.Manifest = text.String()
	return nil
}
