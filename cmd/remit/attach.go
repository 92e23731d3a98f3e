package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/data/attach"
	"remit/internal/node/core"
)

type attachCommand struct {
	App      string       `arg:"" optional:"" help:"The app's slug or uid."`
	Tables   []string     `arg:"" optional:"" name:"schema.table" sep:"none" help:"The tables or views to govern."`
	Source   string       `placeholder:"NAME" help:"The source that they are in. Default: Remit's own database."`
	Lock     []catalog.Op `placeholder:"OP" help:"Lock create, update or delete, which then needs no privilege."`
	ReadOnly bool         `help:"Only read them, and add nothing to them."`
	Accept   bool         `help:"Accept how tables that are attached already have changed."`
	HideFrom []string     `placeholder:"ROLE" help:"With --accept, redact the new columns for these roles."`
	Check    bool         `help:"Print how attached tables have changed, and fail if any has. Without an app, check them all."`
	DryRun   bool         `help:"Print the SQL and the privileges that it needs, and change nothing."`
}

func (a *attachCommand) Run(ctx context.Context, node *core.Core) error {
	switch {
	case a.Check && (a.Accept || len(a.Tables) > 0 || a.Source != ""):
		return errors.New("--check looks at all of an app's attached tables, so it takes no table, no --source and no --accept")
	case a.Check:
		return checkDrift(ctx, node, a.App)
	case len(a.Tables) == 0:
		return errors.New("name an app and at least one schema.table")
	case len(a.HideFrom) > 0 && !a.Accept:
		return errors.New("--hide-from goes with --accept")
	}
	wish := apps.Attachment{Relations: a.Tables, Source: a.Source, ReadOnly: a.ReadOnly, Locks: a.Lock, Accept: a.Accept, HideFrom: a.HideFrom}
	plan, err := changeAttached(ctx, node, a.App, apps.Options{DryRun: a.DryRun}, wish.Edit)
	if err == nil && len(a.HideFrom) > 0 && len(plan.Hidden) == 0 {
		fmt.Fprintln(os.Stderr, "warning: --hide-from hides nothing, since this command accepts no new column. To hide another column, add it to the role's redact.")
	}
	return err
}

type detachCommand struct {
	App    string   `arg:"" help:"The app's slug or uid."`
	Tables []string `arg:"" optional:"" name:"schema.table" sep:"none" help:"The tables, by their names in the database or in the app."`
	Source string   `placeholder:"NAME" help:"The source that they are in. With no table, detach all of the app's there."`
	Gone   bool     `help:"Go ahead even if the source cannot be reached, and print what is left there."`
	DryRun bool     `help:"Print the SQL, and change nothing."`
}

func (d *detachCommand) Run(ctx context.Context, node *core.Core) error {
	if len(d.Tables) == 0 && d.Source == "" {
		return errors.New("name at least one table, or a --source")
	}
	_, err := changeAttached(ctx, node, d.App, apps.Options{DryRun: d.DryRun, Gone: d.Gone}, func(app *catalog.App) error {
		if d.Source != "" {
			return apps.DetachFrom(app, d.Source, d.Tables...)
		}
		return apps.Detach(app, d.Tables...)
	})
	return err
}

// changeAttached prints the steps of a change or, for a dry run, its SQL with the steps as comments.
func changeAttached(ctx context.Context, node *core.Core, slug string, options apps.Options, edit func(*catalog.App) error) (*apps.Plan, error) {
	app, err := node.Apps.Get(ctx, slug)
	if err != nil {
		return nil, err
	}
	plan, err := node.Apps.Change(ctx, operator(), app.UID, options, edit)
	if err != nil && (!options.DryRun || !errors.Is(err, apps.ErrPrivilege)) {
		return nil, err
	}
	printNotices(plan)
	printWarnings(plan)
	if options.DryRun {
		printSQL(plan)
		return plan, err
	}
	for _, step := range plan.Steps {
		fmt.Println("-", step.Text)
	}
	if len(plan.Steps) == 0 {
		fmt.Println("No changes.")
	}
	return plan, nil
}

func printSQL(plan *apps.Plan) {
	for _, step := range plan.Steps {
		fmt.Println("--", step.Text)
	}
	if len(plan.Privileges) > 0 {
		fmt.Println("\n-- The privileges that Remit's role needs:")
	}
	for _, grant := range attach.Grants(plan.Privileges) {
		fmt.Println("--", grant)
	}
	for _, statement := range plan.SQL {
		fmt.Println("\n" + statement)
	}
	fmt.Println("\n-- Dry run: nothing was changed.")
}

func printNotices(plan *apps.Plan) {
	for _, notice := range plan.Notices() {
		fmt.Fprintln(os.Stderr, "note:", notice)
	}
}

func printWarnings(plan *apps.Plan) {
	for _, warning := range plan.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
}
