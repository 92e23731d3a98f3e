package main

import (
	"context"
	"fmt"
	"os"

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
	if err := backup.Save(ctx, address, b.File); err != nil {
		return err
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
	if err := backup.Restore(ctx, address, r.File); err != nil {
		return err
	}
	_, err = fmt.Println("Restored. Serve it with the secret key that it had. What was waiting to be sent will end as unknown.")
	return err
}
