package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"remit/internal/org/backup"
)

type backupCommand struct {
	File string `arg:"" type:"path" help:"Where to write the backup."`
}

func (b *backupCommand) Run(ctx context.Context, at *installation) error {
	address, err := at.address(ctx)
	if err != nil {
		return err
	}
	unreadable, err := backup.Save(ctx, address, b.File)
	if err != nil {
		return err
	}
	if unreadable != "" {
		fmt.Fprintf(os.Stderr, "The backup holds only Remit's own schemas, and no attached table, since the database role cannot read all of %s. Back the rest up as its owner.\n", unreadable)
	}
	_, err = fmt.Printf("Saved %s. It does not hold the secret key: keep that apart.\n", b.File)
	return err
}

type restoreCommand struct {
	File *os.File `arg:"" help:"A file that remit backup wrote."`
}

func (r *restoreCommand) Run(ctx context.Context, at *installation) error {
	defer r.File.Close()
	address, err := at.address(ctx)
	if err != nil {
		return err
	}
	leftOut, err := backup.Restore(ctx, address, r.File)
	if err != nil {
		return err
	}
	if len(leftOut) > 0 {
		fmt.Fprintf(os.Stderr, "Left out, since the database role cannot make them here and Remit needs none: %s.\n", strings.Join(leftOut, "; "))
	}
	_, err = fmt.Println("Restored. Serve it with the secret key that it had. What was waiting to be sent will end as unknown.")
	return err
}
