package demo

import (
	"context"
	_ "embed"
	"strings"

	"remit/internal/node/core"
	"remit/models"
)

//go:embed sales.yaml
var salesDefinition []byte

// addSales adds an app whose playbook has drafted some reminders, unless it is there. The demo's admin must exist.
func addSales(ctx context.Context, node *core.Core) error {
	var customers, quotes []record
	for _, q := range [][5]string{
		{"Hotel Seeblick", "Ms Aydin", "40 bedside tables", "18400.00", "sent"},
		{"Kanzlei Rowan", "Mr Rowan", "Oak conference table", "6250.00", "sent"},
		{"Bistro Pomelo", "Ms Varga", "Bar and 12 stools", "9780.00", "sent"},
		{"Lindenhof School", "Mr Oyelaran", "Library shelving", "14120.00", "accepted"},
		{"Atelier Nord", "Ms Holm", "Display cabinets", "4300.00", "declined"},
	} {
		uid := models.NewUID().String()
		customers = append(customers, record{"uid": uid, "name": q[0], "contact": q[1], "email": "office@" + strings.ToLower(strings.ReplaceAll(q[0], " ", "-")) + ".example"})
		quotes = append(quotes, record{"uid": models.NewUID().String(), "customer_uid": uid, "title": q[2], "value": q[3], "stage": q[4]})
	}
	app, err := addApp(ctx, node, salesDefinition, customers, quotes)
	if app == nil {
		return err
	}
	admin, err := node.Auth.Person(ctx, email)
	if err == nil {
		_, err = node.Playbooks.Start(ctx, node.Gate.Viewer(app, admin), "remind_of_quotes", "")
	}
	if err != nil {
		return err
	}
	return node.Playbooks.Drain(ctx)
}
