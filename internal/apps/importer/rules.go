package importer

import (
	"context"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/audit"
	"remit/internal/actions/rules"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// obeyRules refuses an import whose rows a rule matches, since it cannot wait for approval. An override goes into its entry.
func (r *run) obeyRules(ctx context.Context, tx *database.Tx, app *catalog.App, entry *audit.Entry) error {
	if len(app.Rules) == 0 || entry.Rows == 0 {
		return nil
	}
	check := rules.NewCheck(policy.Authority(app), &models.Action{UID: entry.UID, CreatedAt: database.Now()})
	if err := check.AddJournal(ctx, tx); err != nil {
		return err
	}
	matched, err := check.Override(ctx, tx)
	if err != nil || len(matched) == 0 {
		return err
	}
	names := "the rule " + matched[0].Name
	if len(matched) > 1 {
		names = "the rules " + strings.Join(matched.Names(), ", ")
	}
	if !r.OverrideRules {
		return fault.New(fault.Forbidden, "Nothing was imported: its rows come under %s, "+
			"and an import cannot wait for approval. An admin can override that with --override-rules, which is logged.", names)
	}
	entry.Summary, entry.Details = "override rules to "+entry.Summary, append(entry.Details, "overrode "+names)
	return nil
}
