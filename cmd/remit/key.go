package main

import (
	"context"
	"fmt"

	"remit/internal/access/catalog"
	"remit/internal/node/core"
	"remit/internal/org/auth"
	"remit/internal/platform/fault"
)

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
