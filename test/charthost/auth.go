package charthost

import (
	"fmt"
	"net/http"
)

// BearerToken is what a Host with Options.Bearer hands out and accepts.
const BearerToken = "charthost-bearer-token"

// authorize reports whether a request may go on. If not, it has answered it.
func (h *Host) authorize(w http.ResponseWriter, r *http.Request) bool {
	o := h.options
	username, password, _ := r.BasicAuth()
	loggedIn := o.Username == "" && o.IdentityToken == "" || o.Username != "" && username == o.Username && password == o.Password

	challenge := `Basic realm="charthost"`
	switch {
	case o.Bearer && r.URL.Path == "/token":
		anonymous := r.Method == http.MethodGet && r.Header.Get("Authorization") == ""
		if loggedIn || o.Public && anonymous || o.IdentityToken != "" && r.PostFormValue("refresh_token") == o.IdentityToken {
			_, _ = fmt.Fprintf(w, `{"token":%[1]q,"access_token":%[1]q}`, BearerToken)
			return false
		}
	case o.Bearer && isRegistry(r):
		if r.Header.Get("Authorization") == "Bearer "+BearerToken {
			return true
		}
		challenge = fmt.Sprintf(`Bearer realm=%q,service="charthost"`, h.URL+"/token")
	case loggedIn:
		return true
	}
	w.Header().Set("WWW-Authenticate", challenge)
	http.Error(w, "log in first", http.StatusUnauthorized)
	return false
}
