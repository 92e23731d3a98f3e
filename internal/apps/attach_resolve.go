package apps

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// resolution fills in, from the database, all that an admin does not say of an app's attached tables.
type resolution struct {
	fault.Problems
	before, app *catalog.App
	// taken are the tables whose definition or trigger this change takes on anew.
	taken []*catalog.Table
	// hidden names the new columns that were redacted because an admin asked for that.
	hidden []string
}

// resolve gives the app's attached tables their definitions. look names a source that is asked in any case.
func (r *resolution) resolve(ctx context.Context, tx *database.Tx, look string) error {
	if err := r.identify(ctx, tx); err != nil {
		return err
	}
	attached := r.app.AttachedTables()
	if len(attached) == 0 {
		return nil
	}
	for _, source := range catalog.Databases(attached) {
		if err := r.compareAll(ctx, tx, source, source == "" || source == look); err != nil {
			return err
		}
	}
	if err := r.Err(); err != nil {
		return err
	}
	for _, table := range attached {
		r.derive(table)
	}
	return r.Err()
}

// compareAll compares the tables in one database with it. A source is asked only if it must be, so that one which is down
// holds up no other change.
func (r *resolution) compareAll(ctx context.Context, tx *database.Tx, source string, anyway bool) error {
	attached := r.app.AttachedIn(source)
	if !anyway && !slices.ContainsFunc(attached, r.takesOn) {
		for _, table := range attached {
			old := r.before.TableByID(table.ID).Source
			table.Source.Relation, table.Source.History = old.Relation, old.History
		}
		return nil
	}
	there, err := tx.Visit(ctx, source)
	if err != nil {
		return err
	}
	found, err := attach.Inspect(ctx, there, attached)
	if err != nil {
		return err
	}
	for _, table := range attached {
		r.compare(table, found[table.Source.RelationName])
	}
	return nil
}

// takesOn reports whether the change attaches a table, accepts it or makes it writable.
func (r *resolution) takesOn(table *catalog.Table) bool {
	old := r.before.TableByID(table.ID)
	return old == nil || table.Source.Accept || old.Source.ReadOnly && !table.Source.ReadOnly
}

// identify makes sure that a table keeps its id only with its rows, and admits the relations that are new to the app.
func (r *resolution) identify(ctx context.Context, tx *database.Tx) error {
	var added []*catalog.Table
	for _, table := range r.app.Tables {
		old := r.before.TableByID(table.ID)
		if old != nil && (old.Attached() != table.Attached() || table.Attached() && attachedLike(r.before, table.Source.RelationName) != old) {
			table.ID, old = 0, nil
		}
		if table.Attached() && old != nil {
			table.Source.RelationName, table.Source.Salt = old.Source.RelationName, old.Source.Salt
		} else if table.Attached() {
			added = append(added, table)
		}
	}
	if len(added) == 0 {
		return nil
	}
	// Two apps that want one table take turns, so that the second sees the first.
	var secret string
	if err := tx.QueryRow(ctx, "SELECT secret FROM remit.uid_secret FOR UPDATE").Scan(&secret); err != nil {
		return err
	}
	for _, source := range catalog.Databases(added) {
		candidates, err := attach.Candidates(ctx, tx, source, r.app.UID)
		if err != nil {
			return err
		}
		for _, table := range added {
			if table.Database() == source {
				r.admit(table, candidates, secret)
			}
		}
	}
	return r.Err()
}

func (r *resolution) admit(table *catalog.Table, candidates []attach.Candidate, secret string) {
	name, err := attach.Find(candidates, table.Source.RelationName)
	twin := slices.ContainsFunc(r.app.AttachedTables(), func(t *catalog.Table) bool { return t != table && t.Source.RelationName == name })
	switch {
	case table.Name != "":
	case twin: // a command named it in another case
		r.app.Tables = without(r.app.Tables, table)
		return
	default:
		table.Name = attach.TableName(r.app, name)
	}
	if err != nil {
		r.Add("tables."+table.Name+".attach", "%v", err)
	} else if twin {
		r.Add("tables."+table.Name+".attach", "%s is attached twice", name)
	}
	salt := sha256.Sum256([]byte(secret + name.Database + name.String()))
	table.Source.RelationName, table.Source.Salt = name, hex.EncodeToString(salt[:12])
}

// compare takes a table's harmless changes, and the others if they are being accepted.
func (r *resolution) compare(table *catalog.Table, now *attach.Found) {
	source, old := table.Source, r.before.TableByID(table.ID)
	if now == nil && (old == nil || source.Accept) {
		r.Add("tables."+table.Name+".attach", "%s is gone from the database; detach it", source)
		return
	} else if old == nil {
		source.Relation, r.taken = &now.Relation, append(r.taken, table)
		return
	}
	found := attach.Compare(old.Source, tables.Triggers(r.before, old), now)
	source.Relation, source.History, source.Difference = found.Accepted, old.Source.History, found.Difference
	if !found.Lost {
		source.Found = &now.Relation
	}
	accepting := table.Drifted() && source.Accept
	if accepting || old.Source.ReadOnly && !source.ReadOnly && !found.Lost {
		r.taken = append(r.taken, table)
	}
	if accepting || !table.Drifted() {
		source.Relation, source.Difference, source.Accepted, source.Refit = &now.Relation, catalog.Difference{}, found.Drift, found.Unguarded
	}
	if accepting {
		source.Only = r.stillChosen(old, source)
	}
}

// stillChosen carries an admin's list of columns over an accepted change.
func (r *resolution) stillChosen(old *catalog.Table, source *catalog.Source) (only []string) {
	for _, name := range source.Only {
		in := []string{name}
		if column := old.Column(name); column != nil && old.Source.Relation.Attribute(name) == nil {
			in = column.Stored.In
		}
		for _, name := range in {
			if a := attach.Successor(old.Source.Relation, source.Relation, name); a != nil {
				only = append(only, a.Name)
			}
		}
	}
	if len(only) == 0 && len(source.Only) > 0 {
		r.Add("tables."+old.Name+".columns", "none of the listed columns is left; detach the table, and attach it with a new list")
	}
	return only
}

// derive gives a table its columns. Each that continues an earlier one keeps its id, and what roles say of it.
func (r *resolution) derive(table *catalog.Table) {
	// A form leaves the columns that were; a file names none, and says all about its roles itself.
	earlier := slices.Clone(table.Columns)
	if err := attach.Derive(r.app, table); err != nil {
		r.Add("tables."+table.Name+".columns", "%v", err)
	}
	old := r.before.TableByID(table.ID)
	defer r.markVolatile(old, table)
	if old == nil {
		return
	}
	for _, name := range table.Source.HideFrom {
		if r.app.Role(name) == nil {
			r.Add("redact", "there is no role %s", fault.Quote(name))
		}
	}
	accepting := len(table.Source.Accepted) > 0
	if accepting {
		vacate(r.app, old, table)
		defer r.inherit(table)
	}
	derived, renames := table.Columns, map[*catalog.Column]string{}
	table.Columns = earlier
	for _, was := range old.Columns {
		in := successors(old, table, was.Stored.In)
		i := slices.IndexFunc(derived, func(c *catalog.Column) bool { return c.ID == 0 && slices.Equal(c.Stored.In, in) })
		if i >= 0 {
			derived[i].ID = was.ID
		}
		switch column := table.ColumnByID(was.ID); {
		case column == nil:
		case i >= 0 && derived[i].Name != was.Name:
			renames[column] = derived[i].Name
		case i < 0 && accepting:
			DropColumn(r.app, table, column)
		}
	}
	if len(renames) > 0 {
		renaming(r.app, func() { // all at once, since two may have swapped
			for column, name := range renames {
				column.Name = name
			}
		})
	}
	table.Columns = derived
	if !slices.Equal(successors(old, table, old.Source.Relation.Key), table.Source.Relation.Key) {
		table.ID = 0 // its rows have other uids now
	}
}

// markVolatile marks the columns that an admin has listed. The list follows a column that was renamed or has gone.
func (r *resolution) markVolatile(old, table *catalog.Table) {
	listed := table.Source.Volatile
	table.Source.Volatile = nil
	for _, name := range listed {
		column := table.Column(name)
		if old != nil && old.Column(name) != nil && old.Column(name).Volatile {
			column = table.ColumnByID(old.Column(name).ID)
		} else if column == nil {
			r.Add("tables."+table.Name+".volatile", "there is no column %s%s", fault.Quote(name), fault.Hint(name, catalog.Names(table.Columns)))
		}
		if column != nil {
			column.Volatile, table.Source.Volatile = true, append(table.Source.Volatile, column.Name)
		}
	}
}

// successors returns the names that some columns of a table have now, or nil if one of them is gone.
func successors(old, table *catalog.Table, names []string) (now []string) {
	if len(table.Source.Accepted) == 0 {
		return names
	}
	for _, name := range names {
		a := attach.Successor(old.Source.Relation, table.Source.Relation, name)
		if a == nil {
			return nil
		}
		now = append(now, a.Name)
	}
	return now
}

func sameJSON(a, b *catalog.Relation) bool {
	left, _ := json.Marshal(a) // a Relation holds nothing that JSON cannot
	right, _ := json.Marshal(b)
	return bytes.Equal(left, right)
}
