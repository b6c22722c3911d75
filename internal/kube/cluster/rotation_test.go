package cluster

import (
	"testing"
	"time"
)

func expectToken(t *testing.T, c *Connection, want, reason string) {
	t.Helper()
	if got, err := get(t.Context(), c); got != "Bearer "+want {
		t.Errorf("%s: the server got %q (error: %v), want %q", reason, got, err, want)
	}
}

func TestHeldConnectionTakesOnARotatedToken(t *testing.T) {
	server, p := serve(t, echoAuthorization), newPool(t, Policy{})
	in := func(namespace, token string) *Connection {
		return must(p.Connect(t.Context(), secretSpec, namespace, "", secret(kubeconfig(server, "token: "+token), "")))
	}
	held := in("team", "first")
	for _, token := range []string{"second", "first", "third"} {
		expectToken(t, in("team", token), token, "a new holder")
		expectToken(t, held, token, "the old holder")
	}
	expectToken(t, in("other", "first"), "first", "a copy of the old Secret")

	held.Release()
	p.closeIdle(time.Now())
	if held.Context().Err() == nil {
		t.Error("the old connection is never closed")
	}
}

func TestRotatedTokenStaysWithItsSecret(t *testing.T) {
	server := serve(t, echoAuthorization)
	old, rotated := kubeconfig(server, "token: old"), kubeconfig(server, "token: new")
	otherName, otherKey := secretSpec, secretSpec
	otherName.Credentials, otherKey.Credentials = fromSecret("kubeconfig"), fromSecret("identity")
	otherName.Credentials.SecretRef.Name = "other"

	for reason, then := range map[string]func(*Pool){
		"another namespace":    func(p *Pool) { must(p.Connect(t.Context(), secretSpec, "other", "", secret(rotated, ""))) },
		"another Secret":       func(p *Pool) { must(p.Connect(t.Context(), otherName, "team", "", secret(rotated, ""))) },
		"another key":          func(p *Pool) { must(p.Connect(t.Context(), otherKey, "team", "", secret("", rotated))) },
		"another impersonated": func(p *Pool) { must(p.Connect(t.Context(), secretSpec, "team", "user", secret(rotated, ""))) },
		"a connection that another namespace shares": func(p *Pool) {
			must(p.Connect(t.Context(), secretSpec, "other", "", secret(old, "")))
			must(p.Connect(t.Context(), secretSpec, "team", "", secret(old, "")))
			must(p.Connect(t.Context(), secretSpec, "team", "", secret(rotated, "")))
			must(p.Connect(t.Context(), secretSpec, "other", "", secret(kubeconfig(server, "token: newer"), "")))
		},
		"another way to the cluster": func(p *Pool) {
			for _, changed := range []string{
				kubeconfig(nowhere+", insecure-skip-tls-verify: true", "token: new"),
				kubeconfig(server+", tls-server-name: other", "token: new"),
				kubeconfig(server+`, proxy-url: "http://127.0.0.1:1"`, "token: new"),
				kubeconfig(server, "token: new, as: limited"),
			} {
				must(p.Connect(t.Context(), secretSpec, "team", "", secret(changed, "")))
			}
		},
	} {
		p := newPool(t, Policy{})
		held := must(p.Connect(t.Context(), secretSpec, "team", "", secret(old, "")))
		then(p)
		expectToken(t, held, "old", reason)
	}
}
