package main

import (
	"context"
	"fmt"

	"remit/internal/node/core"
	"remit/internal/org/auth"
	"remit/models"
)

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
