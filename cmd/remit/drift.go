package main

import (
	"context"
	"fmt"

	"remit/internal/access/catalog"
	"remit/internal/node/core"
)

// checkDrift prints how the attached tables of an app, or with no slug of every app, differ from what is accepted. It
// fails if any does, or cannot be looked at.
func checkDrift(ctx context.Context, node *core.Core, slug string) error {
	all, err := node.Apps.List(ctx)
	if slug != "" {
		all = make([]*catalog.App, 1)
		all[0], err = node.Apps.Get(ctx, slug)
	}
	if err != nil {
		return err
	}
	drifted := 0
	for _, app := range all {
		for _, source := range catalog.Databases(app.AttachedTables()) {
			if app, err = node.Apps.Notice(ctx, app, app.AttachedIn(source)); err != nil {
				return err
			}
		}
		for _, table := range app.Tables {
			if table.Drifted() {
				drifted++
				for _, line := range table.Source.Drift {
					fmt.Printf("%s.%s: %s\n", app.Slug, table.Name, line)
				}
			}
			if consequence := table.Consequence(); consequence != "" {
				fmt.Printf("%s.%s: meanwhile %s\n", app.Slug, table.Name, consequence)
			}
		}
	}
	if drifted > 0 {
		return fmt.Errorf("the schema of %s has changed; accept that on the table's page, or with remit attach APP SCHEMA.TABLE --accept", catalog.Count(drifted, "table"))
	}
	fmt.Println("No drift.")
	return nil
}
