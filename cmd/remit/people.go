package main

import (
	"context"
	"fmt"

	"remit/internal/node/core"
)

type userCommands struct {
	Create   userCreate   `cmd:"" help:"Make an account. The password is read from standard input."`
	List     userList     `cmd:"" help:"List everyone."`
	Disable  userDisable  `cmd:"" help:"End a person's sign-ins and tokens, and keep them out."`
	Enable   userEnable   `cmd:"" help:"Let a disabled person sign in again."`
	Password userPassword `cmd:"" help:"Set a password, read from standard input."`
	Unbind   userUnbind   `cmd:"" help:"Forget a person's account at the OpenID provider, and end their sign-ins."`
}

type userCreate struct {
	Email string `arg:""`
	Admin bool   `help:"Give them every grant."`
}

func (u *userCreate) Run(ctx context.Context, node *core.Core) error {
	password, err := readSecret("Password")
	if err != nil {
		return err
	}
	person, err := node.Auth.CreatePerson(ctx, operator(), u.Email, password, u.Admin)
	if err == nil {
		fmt.Printf("Created %s.\n", person.Email)
	}
	return err
}

type userList struct{}

func (userList) Run(ctx context.Context, node *core.Core) error {
	people, err := node.Auth.People(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"EMAIL", "KIND", "STATE", "UID"}}
	for _, person := range people {
		rows = append(rows, []string{person.Email, person.Kind(), person.State(), person.UID.String()})
	}
	return printTable(rows)
}

type userDisable struct {
	Email string `arg:""`
}

func (u *userDisable) Run(ctx context.Context, node *core.Core) error {
	return node.Auth.Disable(ctx, operator(), u.Email)
}

type userEnable struct {
	Email string `arg:""`
}

func (u *userEnable) Run(ctx context.Context, node *core.Core) error {
	return node.Auth.Enable(ctx, operator(), u.Email)
}

type userUnbind struct {
	Email string `arg:""`
}

func (u *userUnbind) Run(ctx context.Context, node *core.Core) error {
	return node.Auth.Unbind(ctx, operator(), u.Email)
}

type userPassword struct {
	Email string `arg:""`
}

func (u *userPassword) Run(ctx context.Context, node *core.Core) error {
	password, err := readSecret("New password")
	if err != nil {
		return err
	}
	return node.Auth.SetPassword(ctx, operator(), u.Email, password)
}
