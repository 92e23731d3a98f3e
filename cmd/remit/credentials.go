package main

import (
	"context"
	"fmt"

	"remit/internal/access/catalog"
	"remit/internal/node/core"
	"remit/internal/org/auth"
	"remit/internal/platform/fault"
	"remit/models"
)

type expiry struct {
	Expires string `placeholder:"WHEN" help:"A span such as 90d or 12h, or a date. Default: never."`
}

func credentialHeader(owners ...string) []string {
	return append(append([]string{"UID", "STARTS"}, owners...), "STATE", "EXPIRES", "LAST USED")
}

func credentialRow(c models.Credential, owners ...string) []string {
	return append(append([]string{c.UID.String(), c.Hint}, owners...), c.State(), moment(c.ExpiresAt), moment(c.LastUsedAt))
}

type tokenCommands struct {
	Create tokenCreate `cmd:"" help:"Print a new token for a person."`
	List   tokenList   `cmd:"" help:"List tokens."`
	Revoke tokenRevoke `cmd:"" help:"End a token."`
}

type tokenCreate struct {
	Email string `arg:""`
	expiry
}

func (t *tokenCreate) Run(ctx context.Context, node *core.Core) error {
	expires, err := auth.ParseExpiry(t.Expires)
	if err != nil {
		return err
	}
	token, err := node.Auth.CreateToken(ctx, operator(), t.Email, expires)
	if err == nil {
		_, err = fmt.Println(token)
	}
	return err
}

type tokenList struct {
	Email string `arg:"" optional:"" help:"Only this person's."`
}

func (t *tokenList) Run(ctx context.Context, node *core.Core) error {
	people, err := node.Auth.People(ctx)
	if t.Email != "" {
		people = make([]*models.Person, 1)
		people[0], err = node.Auth.Person(ctx, t.Email)
	}
	if err != nil {
		return err
	}
	rows := [][]string{credentialHeader("PERSON")}
	for _, person := range people {
		tokens, err := node.Auth.Tokens(ctx, person.UID)
		if err != nil {
			return err
		}
		for _, token := range tokens {
			rows = append(rows, credentialRow(token, person.Email))
		}
	}
	return printTable(rows)
}

type tokenRevoke struct {
	Token string `arg:"" help:"The token, its uid, or its start as listed."`
}

func (t *tokenRevoke) Run(ctx context.Context, node *core.Core) error {
	return node.Auth.RevokeToken(ctx, operator(), t.Token)
}

type keyCommands struct {
	Create keyCreate `cmd:"" help:"Print a new key for an agent."`
	List   keyList   `cmd:"" help:"List keys."`
	Revoke keyRevoke `cmd:"" help:"End a key."`
}

type keyCreate struct {
	App   string `arg:""`
	Agent string `arg:""`
	expiry
}

func (k *keyCreate) Run(ctx context.Context, node *core.Core) error {
	expires, err := auth.ParseExpiry(k.Expires)
	if err != nil {
		return err
	}
	app, err := node.Apps.Get(ctx, k.App)
	if err != nil {
		return err
	}
	agent, err := findAgent(app, k.Agent)
	if err != nil {
		return err
	}
	key, err := node.Auth.CreateKey(ctx, operator(), app, agent, expires)
	if err == nil {
		_, err = fmt.Println(key)
	}
	return err
}

func findAgent(app *catalog.App, name string) (*catalog.Agent, error) {
	if agent := app.Agent(name); agent != nil {
		return agent, nil
	}
	var names []string
	for _, known := range app.Agents {
		names = append(names, known.Name)
	}
	return nil, fmt.Errorf("%s has no agent %s%s", app.Slug, fault.Quote(name), fault.Hint(name, names))
}

type keyList struct {
	App   string `arg:"" optional:"" help:"Only this app's."`
	Agent string `arg:"" optional:"" help:"Only this agent's."`
}

func (k *keyList) Run(ctx context.Context, node *core.Core) error {
	apps, err := node.Apps.List(ctx)
	if k.App != "" {
		apps = make([]*catalog.App, 1)
		apps[0], err = node.Apps.Get(ctx, k.App)
	}
	if err == nil && k.Agent != "" {
		_, err = findAgent(apps[0], k.Agent)
	}
	if err != nil {
		return err
	}
	rows := [][]string{credentialHeader("APP", "AGENT")}
	for _, app := range apps {
		keys, err := node.Auth.Keys(ctx, app.UID)
		if err != nil {
			return err
		}
		for _, key := range keys {
			if agent := app.AgentByUID(key.AgentUID); agent != nil && (k.Agent == "" || k.Agent == agent.Name) {
				rows = append(rows, credentialRow(key.Credential, app.Slug, agent.Name))
			}
		}
	}
	return printTable(rows)
}

type keyRevoke struct {
	Key string `arg:"" help:"The key, its uid, or its start as listed."`
}

func (k *keyRevoke) Run(ctx context.Context, node *core.Core) error {
	return node.Auth.RevokeKey(ctx, operator(), k.Key)
}
