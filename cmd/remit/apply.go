package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/node/core"
	"remit/internal/org/secrets"
	"remit/internal/work/playbook"
)

// operator is who makes the changes that commands make.
func operator() audit.Actor { return audit.Actor{} }

type applyCommand struct {
	File          *os.File `arg:"" help:"The app file, or - for standard input."`
	DryRun        bool     `help:"Print the plan, and change nothing."`
	AllowDataLoss bool     `help:"Go ahead even if tables, columns or values are dropped."`
}

func (a *applyCommand) Run(ctx context.Context, node *core.Core) error {
	data, err := io.ReadAll(io.LimitReader(a.File, appfile.MaxSize+1))
	if err != nil {
		return err
	}
	file, err := appfile.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", a.File.Name(), err)
	}
	plan, err := node.Apps.Apply(ctx, operator(), file.App, apps.Options{DryRun: a.DryRun, AllowDataLoss: a.AllowDataLoss})
	if errors.Is(err, apps.ErrDataLoss) {
		return fmt.Errorf("%w To go ahead, add --allow-data-loss; to keep the data under a new name, say renamed_from", err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", a.File.Name(), file.Locate(err))
	}
	a.report(plan)
	printNotices(plan)
	for _, email := range slices.Sorted(maps.Keys(plan.Invitations)) {
		fmt.Printf("Send %s this link, to choose a password: %s%s\n", email, node.PublicURL, plan.Invitations[email])
	}
	if !a.DryRun {
		discoverTools(ctx, node, plan.After)
		plan.Recheck()
	}
	printWarnings(plan)
	used := append(secrets.Used(plan.After.Endpoints...), playbook.Secrets(plan.After.Playbooks...)...)
	for _, hook := range plan.After.Webhooks {
		used = append(used, hook.Secret)
	}
	missing, err := node.Secrets.MissingOf(ctx, used)
	for _, name := range missing {
		fmt.Fprintf(os.Stderr, "warning: the secret %s is not set; set it with: remit secret set %[1]s\n", name)
	}
	for _, endpoint := range plan.After.Endpoints {
		if warning := endpoint.Warning(); warning != "" {
			fmt.Fprintf(os.Stderr, "warning: %s: %s\n", endpoint.Name, warning)
		}
	}
	return err
}

func (a *applyCommand) report(plan *apps.Plan) {
	for _, step := range plan.Steps {
		if step.Loss != "" {
			step.Text += " (destroys " + step.Loss + ")"
		}
		fmt.Println("-", step.Text)
	}
	switch {
	case len(plan.Steps) == 0:
		fmt.Printf("No changes: %s matches its file.\n", plan.After.Slug)
	case a.DryRun && len(plan.Losses()) > 0 && !a.AllowDataLoss:
		fmt.Println("Dry run: nothing was changed. Applying this needs --allow-data-loss.")
	case a.DryRun:
		fmt.Println("Dry run: nothing was changed.")
	default:
		fmt.Printf("Applied %s.\n", plan.After.Slug)
	}
}

type exportCommand struct {
	App string `arg:"" help:"The app's slug or uid."`
}

func (e *exportCommand) Run(ctx context.Context, node *core.Core) error {
	app, err := node.Apps.Get(ctx, e.App)
	if err != nil {
		return err
	}
	file, err := appfile.Export(app)
	if err == nil {
		_, err = os.Stdout.Write(file)
	}
	return err
}
