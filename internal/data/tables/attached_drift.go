package tables

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/attach"
	"remit/internal/lib/query"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

// A team's migration may commit at any moment, also between Remit's look at a table and its use of it. Once a statement
// holds its lock on the table, no other can. So a read checks its columns as it runs, and a write checks the table when it is done.

// ErrMigrated refuses a statement that a migration has overtaken.
var ErrMigrated = fault.New(fault.Unavailable, "The schema of an attached table has just changed. Nothing was written; try again.")

// usurpersSQL selects, of the stored columns that a table shows or has as its key, those whose name now stands for another
// column or another kind of type.
func usurpersSQL(table *catalog.Table) string {
	relation := table.Source.Relation
	names := slices.Clone(relation.Key)
	for _, column := range table.Columns {
		names = append(names, column.Stored.In...)
	}
	identities := lists.Map(names, func(name string) string { return literal(relation.Attribute(name).Identity) })
	return fmt.Sprintf("SELECT attname::text FROM pg_catalog.pg_attribute a WHERE attrelid = '%d' AND %s <> nullif((ARRAY[%s]::text[])[array_position(ARRAY[%s]::name[], attname)], '')",
		relation.OID, attach.IdentitySQL, strings.Join(identities, ", "), strings.Join(lists.Map(names, literal), ", "))
}

// usurped is what unmigratedSQL fails on.
const usurped = "a column of this name is another now"

// unmigratedSQL is true, or else fails: it never lets a new or retyped column be read as the old one. SQL has no other
// way to raise an error than such a cast.
func unmigratedSQL(table *catalog.Table) string {
	return "(SELECT (CASE WHEN EXISTS (" + usurpersSQL(table) + ") THEN '" + usurped + "' ELSE 'true' END)::boolean)"
}

// explainMigration words that failure, and that of a statement which was prepared before a column was widened.
func explainMigration(err error) error {
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok && (strings.Contains(pg.Message, usurped) || pg.Routine == "RevalidateCachedQuery") {
		return ErrMigrated
	}
	return err
}

// errUnaccepted refuses a new row that needs a column which is new or withdrawn. It is nil if there is none.
func errUnaccepted(table *catalog.Table, r record) error {
	for _, a := range table.Source.Relation.Attributes {
		shown := func(c *catalog.Column) bool { return slices.Contains(c.Stored.In, a.Name) }
		if table.Drifted() && a.NotNull && !a.Filled && r[a.Name] == nil && !slices.ContainsFunc(table.Columns, shown) {
			return &fault.Error{Code: fault.Unavailable, Cause: policy.ErrWithdrawn, Message: "The database's schema has changed: a new row of " + table.Name +
				" needs a column that has no default, and that an admin has yet to accept. Nothing was written."}
		}
	}
	return nil
}

// unaccepted lists the new and the withdrawn columns of a table that has drifted.
func unaccepted(table *catalog.Table) []*catalog.Attribute {
	source := table.Source
	if !table.Drifted() || source.Baseline == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(source.Relation.Attributes), func(a *catalog.Attribute) bool {
		return slices.ContainsFunc(source.Baseline.Attributes, func(old *catalog.Attribute) bool {
			return attach.Same(source.Baseline, source.Relation, old) == a && !slices.Contains(source.Unsound, old.Name)
		})
	})
}

// unshown lists the stored columns that none of a table's own shows, but for its key and what a trigger fills.
func unshown(table *catalog.Table) []*catalog.Attribute {
	if !table.Attached() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(table.Source.Relation.Attributes), func(a *catalog.Attribute) bool {
		return a.Filled && a.Default == "" || slices.Contains(table.Source.Relation.Key, a.Name) ||
			slices.ContainsFunc(table.Columns, func(c *catalog.Column) bool { return slices.Contains(c.Stored.In, a.Name) })
	})
}

// filledSQL is true of a row t in which one of some columns holds more than a new row would get. It is empty if none can.
func filledSQL(columns []*catalog.Attribute) string {
	var tests []string
	for _, a := range columns {
		if !a.Generated && !a.Rewritten && !a.Varies {
			tests = append(tests, fmt.Sprintf("t.%s::text IS DISTINCT FROM ((%s)::%s)::text", quote(a.Name), cmp.Or(a.Default, "NULL"), a.Type))
		}
	}
	return strings.Join(tests, " OR ")
}

// stale is the name under which a record keeps a value whose column has since been retyped. No column has it, so the
// row cannot be put back.
const stale = ""

// underNamesOfToday returns an image whose stored record follows the columns that have since been renamed, and lacks
// those that were dropped or are now generated.
func underNamesOfToday(table *catalog.Table, image catalog.Row) catalog.Row {
	shape := textOrEmpty(image[catalog.ShapeColumn])
	if image[catalog.StoredColumn] == nil || !table.Attached() || shape == table.Source.Relation.Shape {
		return image
	}
	today := record{}
	for name, value := range storedRecord(image) {
		name, retyped := table.Source.NameToday(shape, name)
		switch a := table.Source.Relation.Attribute(name); {
		case name == "" || a != nil && a.Generated:
		case retyped && string(value) != "null":
			today[stale] = value
		default:
			today[name] = value
		}
	}
	encoded, _ := json.Marshal(today) // each value is JSON already
	image = maps.Clone(image)
	image[catalog.StoredColumn], image[catalog.ShapeColumn] = new(string(encoded)), &table.Source.Relation.Shape
	return image
}

func textOrEmpty(cell catalog.Cell) string {
	if cell == nil {
		return ""
	}
	return *cell
}

// watchedImagesSQL sets old_image and new_image in the function that watches an attached table. Until Remit has noticed
// a migration, it reads the columns one by one, leaves out those that it cannot, and says so by an empty ShapeColumn.
func watchedImagesSQL(app *catalog.App, table *catalog.Table) string {
	cells := lists.Map(table.AllColumns(), func(c *catalog.Column) string {
		names := table.Source.Relation.Key
		if !c.Builtin() {
			names = c.Stored.In
		}
		read := "SELECT " + c.Type.TextSQL(valueSQL(app, table, c, "($1)")) + ", " + c.Type.TextSQL(valueSQL(app, table, c, "($2)"))
		return fmt.Sprintf("('%d', ARRAY[%s], %s)", c.ID, strings.Join(lists.Map(names, literal), ", "), literal(read))
	})
	return fmt.Sprintf(`
    DECLARE -- for the shape %s
        usurpers text[] := ARRAY(%s);
        cell record;
        old_text text;
        new_text text;
    BEGIN
        BEGIN
            IF usurpers = '{}' THEN
                SELECT CASE WHEN TG_OP <> 'INSERT' THEN %s END, CASE WHEN TG_OP <> 'DELETE' THEN %s END INTO old_image, new_image;
            END IF;
        EXCEPTION WHEN OTHERS THEN NULL;
        END;
        IF old_image IS NULL AND new_image IS NULL THEN
            old_image := CASE WHEN TG_OP <> 'INSERT' THEN '{"%d": ""}'::jsonb END;
            new_image := CASE WHEN TG_OP <> 'DELETE' THEN '{"%[5]d": ""}'::jsonb END;
            FOR cell IN SELECT * FROM (VALUES %s) cells (id, names, query) LOOP
                BEGIN
                    CONTINUE WHEN cell.names && usurpers;
                    EXECUTE cell.query INTO old_text, new_text USING OLD, NEW;
                    old_image := old_image || jsonb_build_object(cell.id, old_text);
                    new_image := new_image || jsonb_build_object(cell.id, new_text);
                EXCEPTION WHEN OTHERS THEN NULL;
                END;
            END LOOP;
            IF coalesce(new_image, old_image) -> '%d' IS NULL THEN
                RETURN NULL;
            END IF;
        END IF;
    END;`, table.Source.Relation.Shape, usurpersSQL(table), imageSQL(app, table, "OLD"), imageSQL(app, table, "NEW"),
		catalog.ShapeColumn, strings.Join(cells, ",\n                "), catalog.UIDColumn)
}

// BlameWithdrawal rewords the refusal of a query that would pass if nothing were withdrawn.
func (s *Schema) BlameWithdrawal(tree *query.Tree, refusal error) error {
	if s.access.AsAccepted() == nil {
		return refusal
	}
	if _, err := query.Check(tree, s.naming.Schema(s.access.AsAccepted())); err != nil {
		return refusal
	}
	return policy.Withdrawn("a table or column of this query")
}
