package pages_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"remit/web/webtest"
)

func TestAnAdminAddsAWebhookAndSeesItsDeliveries(t *testing.T) {
	t.Parallel()
	var verifier atomic.Pointer[standard.Webhook]
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if v := verifier.Load(); v == nil || v.Verify(body, r.Header) != nil {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer receiver.Close()
	s := webtest.New(t)
	s.Apply(fmt.Sprintf(`{app: desk, tables: {notes: {columns: {text: text}}}, roles: {all: {grants: ['notes:*']}}, agents: {keeper: {roles: [all]}},
		outbound: {private_hosts: [%q]}, webhooks: {crm: {url: %q, secret: unset, events: [run.failed]}}}`, receiver.Listener.Addr(), receiver.URL))
	s.Admin("desk")
	browser := s.SignIn("admin@example.com")
	open := func() *webtest.Page { return browser.Get("/apps/desk").Follow("Integrations").Follow("Webhooks") }

	open().Want(200, "The secret unset is not set").
		Press("Add the webhook", "name", "crm", "url", "erp.example").Want(422, "events: must list").Marks("name", "url")
	s.WantValue("0", "SELECT count(*) FROM remit.secrets")
	added := open().Press("Add the webhook", "name", "erp", "url", receiver.URL, "events", "action.held").Want(200, "not shown again", "action.held")
	secret := regexp.MustCompile(`whsec_[\w+/]+=`).FindString(added.Shown())

	s.Agent("desk", "keeper").Call("notes_create", `{"values":{"text":"marker"}}`).Want(202)
	s.AwaitValue("It answered 401.", "SELECT outcome FROM remit.deliveries")
	knows, err := standard.NewWebhook(secret)
	s.Must(err)
	verifier.Store(knows)
	open().Want(200, "notes_create, pending", "It answered 401.").Lacks(secret, "marker").Press("Try now").Want(200, "trying 1 event again")
	s.AwaitValue("delivered", "SELECT state FROM remit.deliveries")
	s.WantValue("0", "SELECT count(*) FROM remit.actions WHERE strpos(actions::text, $1) > 0", secret)

	open().Want(200, "delivered").In("tr", "crm").Press("Remove…").Want(200, "Remove webhook crm").Press("Make this change").Want(200).Lacks("is not set")
	webtest.Same(t, len(s.App("desk").Webhooks), 1)
	browser.Get("/apps/desk/webhooks?cursor=x").Want(422)
}
