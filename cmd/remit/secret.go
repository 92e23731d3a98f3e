package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"remit/internal/node/core"
)

type secretCommands struct {
	Set    secretSet    `cmd:"" help:"Store a secret. Its value is read from standard input."`
	List   secretList   `cmd:"" help:"List the names of secrets."`
	Remove secretRemove `cmd:"" help:"Delete a secret."`
	Rotate secretRotate `cmd:"" help:"Encrypt every secret under a new key."`
	Reset  secretReset  `cmd:"" help:"For a key that is lost: delete every secret, so that a new key can be used."`
}

type secretSet struct {
	Name string `arg:""`
}

func (s *secretSet) Run(ctx context.Context, node *core.Core) error {
	value, err := readSecret("Value")
	if err != nil {
		return err
	}
	return node.Secrets.Set(ctx, operator(), s.Name, value)
}

type secretList struct{}

func (secretList) Run(ctx context.Context, node *core.Core) error {
	list, err := node.Secrets.List(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "SET"}}
	for _, secret := range list {
		rows = append(rows, []string{secret.Name, moment(&secret.UpdatedAt)})
	}
	return printTable(rows)
}

type secretRemove struct {
	Name string `arg:""`
}

func (s *secretRemove) Run(ctx context.Context, node *core.Core) error {
	return node.Secrets.Remove(ctx, operator(), s.Name)
}

type secretRotate struct {
	NewKey string `placeholder:"KEY" help:"The next key. Default: a generated one, kept in the data folder."`
}

func (s *secretRotate) Run(ctx context.Context, node *core.Core) error {
	if err := node.Secrets.Rotate(ctx, operator(), s.NewKey); err != nil {
		return err
	}
	if s.NewKey != "" {
		fmt.Fprintln(os.Stderr, "Restart each server with the new key as its --secret-key. Until then it cannot use secrets.")
	}
	return nil
}

type secretReset struct {
	AllowDataLoss bool `help:"Go ahead."`
}

func (s *secretReset) Run(ctx context.Context, node *core.Core) error {
	if !s.AllowDataLoss {
		return errors.New("this deletes every secret, and the model's key; to go ahead, add --allow-data-loss")
	}
	return node.Secrets.Reset(ctx, operator())
}
