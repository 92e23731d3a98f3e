package tables

import (
	"context"
	"fmt"
	"slices"

	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// Listed returns those of the recipients that a column, written table.column, lists. It reads the column as people fill
// one: in any letter case, with a name around an address, and with spaces, dashes or 00 in a phone number. No lock or
// role hides a row from it, since a do-not-contact list must hold for everyone.
func (s Session) Listed(ctx context.Context, authority *policy.Access, path string, recipients []string) ([]string, error) {
	table, column := authority.App.ColumnAt(path)
	if accepted, _ := authority.App.AsAccepted().ColumnAt(path); table == nil && accepted != nil {
		return nil, policy.Withdrawn("a list of recipients that must be checked first")
	} else if table == nil {
		return nil, fault.New(fault.NotConfigured, "A list of recipients that the app names no longer exists, so nothing can be sent. An admin must mend that.")
	}
	if table.Attached() {
		hidden, err := s.reading(authority.View(table)).column(ctx, fmt.Sprintf("SELECT 'hidden' WHERE row_security_active(%d::oid)", table.Source.Relation.OID))
		if err != nil {
			return nil, err
		} else if len(hidden) > 0 {
			return nil, fault.New(fault.NotConfigured, "Row-level security hides part of a list of recipients from Remit, so nothing can be sent. An admin must mend that.")
		}
	}
	s.Used = nil // the list is the app's to check
	st := s.reading(authority.View(table))
	cell := "lower(" + st.field(policy.Field{Column: column}) + `::text COLLATE "default")`
	spellings := `regexp_split_to_array(` + cell + `, '[\s<>,;"]+|mailto:') || regexp_replace(regexp_replace(` + cell + `, '\(0\)|[^0-9+]', '', 'g'), '^(00|\+)?', '+')`
	found, err := st.column(ctx, "SELECT DISTINCT spelling"+st.from()+", unnest("+spellings+") spelling WHERE spelling = ANY("+st.param(recipients)+"::text[])")
	return slices.DeleteFunc(slices.Clone(recipients), func(recipient string) bool { return !slices.Contains(found, recipient) }), err
}
