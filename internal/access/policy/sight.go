package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"remit/internal/access/catalog"
)

// Sight stands for what the caller may read. While it stays the same, a stored result may be shown to them again.
func (a *Access) Sight() string { return a.sight }

func (a *Access) digestSight() string {
	digest := sha256.New()
	for _, h := range a.holders {
		fmt.Fprintf(digest, "%t", h.admin)
		for _, role := range h.roles {
			fmt.Fprintf(digest, "%q%q", role.Rows, role.Redact)
			for _, table := range a.App.Tables {
				if view := a.View(table); Grants(role, TableAction(table, catalog.List)) || Grants(role, TableAction(table, catalog.Get)) {
					fmt.Fprint(digest, table.ID, view.May(catalog.List), view.May(catalog.Get))
				}
			}
		}
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

// SeesEverything reports whether nothing in the app is hidden from the caller.
func (a *Access) SeesEverything() bool {
	return a.Admin() || !slices.ContainsFunc(a.App.Tables, func(t *catalog.Table) bool { return !a.View(t).Whole() })
}

// Unlimited reports whether there is a caller, and none of their roles limits rows or redacts columns.
func (a *Access) Unlimited() bool {
	limits := func(r *catalog.Role) bool { return len(r.Rows)+len(r.Redact) > 0 }
	return a.Caller != Caller{} && !slices.ContainsFunc(a.holders, func(h holder) bool { return slices.ContainsFunc(h.roles, limits) })
}

// SeesColumns reports whether the caller may see each column among the ids that a call's arguments name. Where there is no
// such record, or a column has gone since, nobody knows what was named, so no column may be hidden from them.
func (a *Access) SeesColumns(named []int32) bool {
	redacts := slices.ContainsFunc(a.holders, func(h holder) bool {
		return slices.ContainsFunc(h.roles, func(r *catalog.Role) bool { return len(r.Redact) > 0 })
	})
	hidden := func(id int32) bool {
		return a.App.TableByID(catalog.ID(id)) == nil &&
			!slices.ContainsFunc(a.App.Tables, func(t *catalog.Table) bool { return a.View(t).Sees(catalog.ID(id)) })
	}
	return !redacts || (named != nil && !slices.ContainsFunc(named, hidden))
}

// SeesNamed is SeesColumns for someone who did not make the call. They must also read every row of each table into
// which it follows a reference.
func (a *Access) SeesNamed(named []int32) bool {
	return a.SeesColumns(named) && !slices.ContainsFunc(named, func(id int32) bool {
		table := a.App.TableByID(catalog.ID(id))
		return table != nil && !a.Admin() && !a.View(table).ReadRows().All()
	})
}

// Mentions reports whether a message that was made just now has a word that is the name of a column which is redacted
// for the caller.
func (a *Access) Mentions(text string) bool {
	var hidden []string
	for _, h := range a.holders {
		for _, role := range h.roles {
			for _, columns := range role.Redact {
				for _, column := range columns {
					hidden = append(hidden, column, strings.TrimSuffix(column, "_uid"))
				}
			}
		}
	}
	if len(hidden) == 0 {
		return false
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if slices.Contains(hidden, word) {
			return true
		}
	}
	return false
}
