package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"remit/internal/access/catalog"
	"remit/models"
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
	// A scope's values stay the same for whoever owns a result, and would make each key's sight another.
	for _, name := range slices.Sorted(maps.Keys(a.Scope)) {
		fmt.Fprintf(digest, "%q", name)
	}
	if a.Watched() {
		fmt.Fprint(digest, a.labels)
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

// SeesEverything reports whether nothing in the app is hidden from the caller.
func (a *Access) SeesEverything() bool {
	return a.Admin() || !slices.ContainsFunc(a.App.Tables, func(t *catalog.Table) bool { return !a.View(t).Whole() })
}

// SeesEverythingSince is SeesEverything for what was stored at some time. A table or column that has gone since must not
// have been hidden from the caller either.
func (a *Access) SeesEverythingSince(then time.Time) bool {
	return a.SeesEverything() && a.sawAllSince(then)
}

func (a *Access) sawAllSince(then time.Time) bool {
	for id, retired := range a.App.Retired {
		if !retired.At.Before(then) && !a.Saw(id) {
			return false
		}
	}
	return true
}

// Saw reports whether a table or column that has been dropped or retyped was visible to the caller, as is what it became.
func (a *Access) Saw(id catalog.ID) bool {
	retired := a.App.Retired[id]
	listed := a.Agent == nil && a.Person != nil && slices.Contains(retired.SeenBy, a.Person.Email)
	return a.Admin() || (listed && (retired.Became == 0 || a.seesColumn(retired.Became)))
}

func (a *Access) seesColumn(id catalog.ID) bool {
	if _, retired := a.App.Retired[id]; retired {
		return a.Saw(id)
	}
	return slices.ContainsFunc(a.App.Tables, func(t *catalog.Table) bool { return a.View(t).Sees(id) })
}

// Unlimited reports whether there is a caller, and none of their roles limits rows or redacts columns.
func (a *Access) Unlimited() bool {
	limits := func(r *catalog.Role) bool { return len(r.Rows)+len(r.Redact) > 0 }
	return (a.Agent != nil || a.Person != nil) && !slices.ContainsFunc(a.holders, func(h holder) bool { return slices.ContainsFunc(h.roles, limits) })
}

// SeesColumns reports whether the caller may see each column that an action's arguments name. Where that was not
// recorded it could be any, so no column may be hidden from them, or have been since.
func (a *Access) SeesColumns(action *models.Action) bool {
	if action.Named == nil {
		return a.sawAllSince(action.CreatedAt) && !slices.ContainsFunc(a.holders, func(h holder) bool {
			return slices.ContainsFunc(h.roles, func(r *catalog.Role) bool { return len(r.Redact) > 0 })
		})
	}
	return !slices.ContainsFunc(action.Named, func(id int32) bool {
		return a.App.TableByID(catalog.ID(id)) == nil && !a.seesColumn(catalog.ID(id))
	})
}

// SeesNamed is SeesColumns for someone who did not make the call. They must also read every row of each table into
// which it follows a reference.
func (a *Access) SeesNamed(action *models.Action) bool {
	return a.SeesColumns(action) && !slices.ContainsFunc(action.Named, func(id int32) bool {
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
