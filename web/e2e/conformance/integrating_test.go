//go:build conformance

package conformance_test

import (
	"crypto/rand"
	"encoding/base64"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

// listing is a block of the page whose first line names its file.
var listing = regexp.MustCompile("(?s)```\\w+\n(?://|#) (\\w+\\.\\w+)\n(.*?)```")

func TestTheProgramsOfThePageForIntegrators(t *testing.T) {
	s, folder := webtest.New(t), project(t, "model.mjs")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	s.Must(err)
	_, port, _ := strings.Cut(free.Addr().String(), ":")
	s.Must(free.Close())
	page, err := os.ReadFile("../../../docs/guides/integrating.md")
	s.Must(err)
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	s.Must(s.Secrets.Set(t.Context(), audit.Actor{}, "host_webhook", secret))
	for _, file := range listing.FindAllStringSubmatch(strings.ReplaceAll(string(page), "8500", port), -1) {
		if s.Must(os.WriteFile(filepath.Join(folder, file[1]), []byte(file[2]), 0o600)); file[1] == "shop.yaml" {
			s.Apply(file[2])
		}
	}
	s.Exec("INSERT INTO app_shop.orders (customer, item, status) VALUES ('ann', 'lamp', 'open'), ('bob', 'desk', 'open'), ('cy', 'rug', 'open')")
	admin, support := s.Admin("shop"), s.Agent("shop", "support")
	support.Call("orders_list", `{}`).Want(200, `"rows":[]`)
	t.Setenv("REMIT_URL", s.URL+"/shop")
	t.Setenv("REMIT_KEY", support.Secret)
	t.Setenv("WEBHOOK_SECRET", secret)
	expect.Same(t, runScript(t, folder, "orders.mjs", "bob").line(), "desk")

	start := func() *script {
		host := runScript(t, folder, "host.mjs")
		expect.Same(t, host.line(), "listening")
		return host
	}
	post := func(path, body string) int {
		response, err := http.Post("http://127.0.0.1:"+port+path, "application/json", strings.NewReader(body))
		s.Must(err)
		defer response.Body.Close()
		return response.StatusCode
	}
	host, held := start(), map[string]string{}
	for _, customer := range []string{"ann", "bob", "cy"} {
		expect.Same(t, post("/tickets", `{"ticket": "`+customer+`", "customer": "`+customer+`", "message": "Please cancel."}`), 200)
		held[customer] = strings.TrimPrefix(host.line(), customer+" waits for ")
	}
	s.WantValue("0", "SELECT count(*) FROM app_shop.orders WHERE status <> 'open'")
	expect.Same(t, post("/remit", `{"data": {"action_uid": "`+held["ann"]+`"}}`), 500) // it is not signed

	host.stop()
	host = start()
	admin.Decide("approve", held["ann"], "").Want(200)
	expect.Contains(t, host.line(), "ann reply: Of lamp: ", `"status":"executed"`)
	admin.Decide("skip", held["bob"], `{"note": "It has shipped."}`).Want(200)
	expect.Contains(t, host.line(), "bob reply: Of desk: ", `"status":"skipped"`, "It has shipped.")
	s.Exec("UPDATE remit.scoped_keys SET expires_at = now()")
	admin.Decide("approve", held["cy"], "").Want(200)
	expect.Same(t, host.line(), "cy goes to a person: its key has ended, and its call is executed")
	s.WantValue("cancelled open cancelled", "SELECT string_agg(status, ' ' ORDER BY customer) FROM app_shop.orders")
}
