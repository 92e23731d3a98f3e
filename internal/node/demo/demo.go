// Package demo adds an app that looks like a small company's books, with agents that have been at work in it.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/node/core"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

//go:embed billing.yaml
var definition []byte

const email = "admin@demo.example"

// Tour is how to try the demo.
type Tour struct {
	App, Email, Password, Key string
	// Members sign in with the same password: two controllers, then an auditor.
	Members []string
	// Invoice is the number of one that the key's agent may ask to delete.
	Invoice, InvoiceUID string
}

// Install adds the demo unless it is there. Since neither can be read again, each call makes a new key and gives the
// demo's admin a new password.
func Install(ctx context.Context, node *core.Core) (*Tour, error) {
	file, err := appfile.Parse(definition)
	if err != nil {
		return nil, err
	}
	var fresh *books
	app, err := node.Apps.Get(ctx, file.App.Slug)
	if errors.Is(err, apps.ErrNoApp) {
		fresh = generate(time.Now().In(file.App.Location()))
		app, err = addApp(ctx, node, definition, fresh.vendors, fresh.invoices, fresh.payments)
	}
	if err != nil {
		return nil, err
	}
	if app == nil {
		return nil, errors.New("another node is adding the demo; start this one again")
	}
	bookkeeper := app.Agent("bookkeeper")
	if bookkeeper == nil {
		return nil, fmt.Errorf("the app %s has no agent bookkeeper; delete the app to start the demo afresh", app.Slug)
	}
	tour := &Tour{App: app.Slug, Email: email, Password: strings.ToLower(rand.Text()[:16])}
	if err := admit(ctx, node, tour.Password); err != nil {
		return nil, err
	}
	if fresh != nil {
		if err := enact(ctx, node, app, fresh); err != nil {
			return nil, err
		}
	}
	for _, email := range []string{"controller1@demo.example", "controller2@demo.example", "auditor@demo.example"} {
		if person, err := node.Auth.Person(ctx, email); err != nil || person.Disabled || app.Member(email) == nil {
			continue // the demo is there to be changed
		}
		if err := node.Auth.SetPassword(ctx, audit.Actor{}, email, tour.Password); err != nil {
			return nil, err
		}
		tour.Members = append(tour.Members, email)
	}
	if err := addSales(ctx, node); err != nil {
		return nil, err
	}
	if err := addSupport(ctx, node); err != nil {
		return nil, err
	}
	if tour.Key, err = node.Auth.CreateKey(ctx, audit.Actor{}, app, bookkeeper, nil); err != nil {
		return nil, err
	}
	s := &scene{node: node, app: app}
	newest := s.call(ctx, "bookkeeper", "invoices_list", "", `{"filter":"status = 'open'","sort":"invoice_number desc","limit":1}`).Get("rows").Items
	if len(newest) > 0 {
		tour.Invoice = newest[0].Get("invoice_number").Text
		tour.InvoiceUID = newest[0].Get("uid").Text
	}
	return tour, s.err
}

// admit lets the demo's admin sign in with a password, unless someone has decided against that.
func admit(ctx context.Context, node *core.Core, password string) error {
	person, err := node.Auth.Person(ctx, email)
	switch {
	case fault.Is(err, fault.NotFound):
		_, err = node.Auth.CreatePerson(ctx, audit.Actor{}, email, password, true)
		return err
	case err != nil:
		return err
	case person.Disabled:
		return fmt.Errorf("%s is disabled; serve without --demo, or run: remit user enable %[1]s", email)
	}
	return node.Auth.SetPassword(ctx, audit.Actor{}, email, password)
}

// addApp makes an app, with rows in its first tables. It returns nil if the app is there.
func addApp(ctx context.Context, node *core.Core, definition []byte, contents ...[]record) (*catalog.App, error) {
	file, err := appfile.Parse(definition)
	if err != nil {
		return nil, err
	}
	if _, err := node.Apps.Get(ctx, file.App.Slug); !errors.Is(err, apps.ErrNoApp) {
		return nil, err
	}
	plan, err := node.Apps.Create(ctx, audit.Actor{}, file.App, apps.Options{Then: func(tx *database.Tx, app *catalog.App) error { return store(ctx, tx, app, contents...) }})
	if err != nil {
		return nil, err
	}
	return plan.After, nil
}

// enact has the agents work in new books: for a month, with the admin deciding, and then today.
func enact(ctx context.Context, node *core.Core, app *catalog.App, b *books) error {
	admin, err := node.Auth.Person(ctx, email)
	s := &scene{node: node, app: app, err: err}
	s.playHistory(ctx, b, admin)
	s.play(ctx, b)
	return s.err
}
