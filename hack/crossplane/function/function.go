package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	fnv1 "github.com/crossplane/crossplane/v2/proto/fn/v1"
	"github.com/pkg/errors"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	metaAPIVersion  = "meta.gotemplating.fn.crossplane.io/v1alpha1"
	nameAnnotation  = "gotemplating.fn.crossplane.io/composition-resource-name"
	readyAnnotation = "gotemplating.fn.crossplane.io/ready"
)

var (
	readiness = map[string]fnv1.Ready{"": fnv1.Ready_READY_UNSPECIFIED, "True": fnv1.Ready_READY_TRUE, "False": fnv1.Ready_READY_FALSE}
	statuses  = map[string]fnv1.Status{"True": fnv1.Status_STATUS_CONDITION_TRUE, "False": fnv1.Status_STATUS_CONDITION_FALSE, "Unknown": fnv1.Status_STATUS_CONDITION_UNKNOWN}
	targets   = map[string]fnv1.Target{"Composite": fnv1.Target_TARGET_COMPOSITE, "CompositeAndClaim": fnv1.Target_TARGET_COMPOSITE_AND_CLAIM}
)

type function struct {
	fnv1.UnimplementedFunctionRunnerServiceServer
}

// RunFunction serves a pipeline of one step: it starts from no desired state.
func (function) RunFunction(_ context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	manifest, err := render(req)
	if err != nil {
		return nil, err
	}
	rsp := &fnv1.RunFunctionResponse{
		Meta:    &fnv1.ResponseMeta{Tag: req.GetMeta().GetTag()},
		Desired: &fnv1.State{Composite: &fnv1.Resource{}, Resources: map[string]*fnv1.Resource{}},
	}
	for d := yaml.NewYAMLToJSONDecoder(manifest); ; {
		var u *unstructured.Unstructured
		switch err = d.Decode(&u); {
		case errors.Is(err, io.EOF):
			return rsp, nil
		case err != nil, u == nil:
		case u.GetAPIVersion() == metaAPIVersion:
			err = addMeta(rsp, u)
		default:
			err = addResource(rsp, u)
		}
		if err != nil {
			return nil, errors.Wrap(err, "cannot use the template's output")
		}
	}
}

// render runs the input's template, with the request as its data.
func render(req *fnv1.RunFunctionRequest) (io.Reader, error) {
	b, err := protojson.Marshal(req)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the request")
	}
	var data map[string]any
	if err := json.Unmarshal(b, &data); err != nil {
		return nil, errors.Wrap(err, "cannot decode the request")
	}
	text := req.GetInput().GetFields()["inline"].GetStructValue().GetFields()["template"].GetStringValue()
	t, err := template.New("inline").Funcs(sprig.TxtFuncMap()).Parse(text)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the template")
	}
	out := &bytes.Buffer{}
	return out, errors.Wrap(t.Execute(out, data), "cannot run the template")
}

func addResource(rsp *fnv1.RunFunctionResponse, u *unstructured.Unstructured) error {
	annotations := u.GetAnnotations()
	name := annotations[nameAnnotation]
	ready, ok := readiness[annotations[readyAnnotation]]
	if name == "" || !ok {
		return errors.Errorf("a %s needs %s, and True or False for %s", u.GetKind(), nameAnnotation, readyAnnotation)
	}
	delete(annotations, nameAnnotation)
	delete(annotations, readyAnnotation)
	u.SetAnnotations(annotations)
	s, err := structpb.NewStruct(u.Object)
	rsp.Desired.Resources[name] = &fnv1.Resource{Resource: s, Ready: ready}
	return errors.Wrapf(err, "cannot encode %s", name)
}

func addMeta(rsp *fnv1.RunFunctionResponse, u *unstructured.Unstructured) error {
	var meta struct {
		Data       map[string][]byte `json:"data"`
		Conditions []struct {
			Type    string `json:"type"`
			Status  string `json:"status"`
			Reason  string `json:"reason"`
			Message string `json:"message"`
			Target  string `json:"target"`
		} `json:"conditions"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &meta); err != nil {
		return errors.Wrapf(err, "cannot decode %s", u.GetKind())
	}
	switch u.GetKind() {
	case "CompositeConnectionDetails":
		rsp.Desired.Composite.ConnectionDetails = meta.Data
	case "ClaimConditions":
		for _, c := range meta.Conditions {
			rsp.Conditions = append(rsp.Conditions, &fnv1.Condition{
				Type: c.Type, Status: statuses[c.Status], Reason: c.Reason, Message: &c.Message, Target: targets[c.Target].Enum(),
			})
		}
	default:
		return errors.Errorf("%s is not supported", u.GetKind())
	}
	return nil
}
