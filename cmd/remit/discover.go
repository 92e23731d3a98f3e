package main

import (
	"context"
	"fmt"
	"os"

	"remit/internal/access/catalog"
	"remit/internal/node/core"
	"remit/internal/platform/fault"
	"remit/internal/tools/remote"
)

// discoverTools asks an app's tool servers for their tools. The file is applied by then, so a failure is only a warning.
func discoverTools(ctx context.Context, node *core.Core, app *catalog.App) {
	for _, binding := range app.Bindings {
		err := node.Remote.Discover(ctx, binding.Name)
		if err == nil {
			binding.Server, err = node.Apps.Server(ctx, binding.Name)
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "warning: %s: %s Its tools arrive once remit serve can reach it.\n", binding.Name, fault.Shorten(err.Error(), 1000))
			continue
		}
		for _, warning := range remote.Warnings(app, binding) {
			fmt.Fprintln(os.Stderr, "warning:", warning)
		}
	}
}
