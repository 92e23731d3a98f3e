package policy_test

import (
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
)

const (
	vendors catalog.ID = iota + catalog.FirstID
	name
	iban
	invoices
	amount
	owner
	// dropped was a column of vendors, and retyped is what iban was.
	dropped
	retyped
)

var droppedAt = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// books has one member for each role, with the role's name.
func books() *catalog.App {
	app := &catalog.App{
		Tables: []*catalog.Table{
			{ID: vendors, Name: "vendors", Locks: []catalog.Op{catalog.Delete}, Columns: []*catalog.Column{
				{ID: name, Name: "name", Type: catalog.TypeText}, {ID: iban, Name: "iban", Type: catalog.TypeText}}},
			{ID: invoices, Name: "invoices", Columns: []*catalog.Column{
				{ID: amount, Name: "amount", Type: catalog.TypeDecimal}, {ID: owner, Name: "owner", Type: catalog.TypeText}}},
		},
		Roles: []*catalog.Role{
			{Name: "all", Grants: []string{"vendors:*", "invoices:*"}},
			{Name: "newcomer", Grants: []string{"vendors:*", "invoices:*"}},
			{Name: "blind", Grants: []string{"vendors:list", "invoices:list"}, Redact: map[string][]string{"vendors": {"iban"}}},
			{Name: "small", Grants: []string{"vendors:list", "invoices:list", "invoices:update"}, Rows: map[string]string{"invoices": "amount < 100"}},
			{Name: "own", Grants: []string{"invoices:list"}, Rows: map[string]string{"invoices": "owner = user.email"}},
			{Name: "tools", Grants: []string{"tools:*", "agents:*"}},
		},
		Retired: map[catalog.ID]catalog.Retired{
			dropped: {Name: "note", At: droppedAt, SeenBy: []string{"all", "blind"}},
			retyped: {Name: "iban", At: droppedAt, SeenBy: []string{"all", "blind"}, Became: iban},
		},
	}
	for _, role := range app.Roles {
		app.Members = append(app.Members, &catalog.Member{Email: role.Name, Roles: []string{role.Name}})
	}
	return app
}

func person(email string) policy.Caller {
	return policy.Caller{Person: &models.Person{Email: email, Admin: email == "admin"}}
}

func agent(roles ...string) policy.Caller {
	return policy.Caller{Agent: &catalog.Agent{Name: "bot", Roles: roles}}
}

func actingFor(email string, roles ...string) policy.Caller {
	return policy.Caller{Agent: agent(roles...).Agent, Person: person(email).Person}
}
