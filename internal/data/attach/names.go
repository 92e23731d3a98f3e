package attach

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/jinzhu/inflection"

	"remit/internal/access/catalog"
	"remit/internal/lib/sheet"
)

var (
	usableTable  = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	usableColumn = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]*$`)
)

// TableName is the name that a relation gets in an app: its own, in snake_case if need be, and after its schema's if
// that is taken or reserved.
func TableName(app *catalog.App, relation catalog.RelationName) string {
	name := relation.Table
	if !usableTable.MatchString(name) {
		name = cmp.Or(sheet.LatinName(name, "table"), "table")
	}
	if app.Table(name) == nil && !catalog.ReservedTable(name) {
		return name
	}
	taken := map[string]bool{}
	for _, table := range app.Tables {
		taken[table.Name] = true
	}
	return sheet.Distinct(sheet.LatinName(relation.Schema+"_"+name, "table"), taken)
}

// ColumnName is a column's own name if every client accepts that.
func ColumnName(a *catalog.Attribute) string {
	switch {
	case strings.EqualFold(a.Name, "uid"):
		return "source_uid"
	case usableColumn.MatchString(a.Name):
		return a.Name
	}
	return cmp.Or(sheet.LatinName(a.Name, "column"), "column_"+strconv.Itoa(a.Number))
}

// referenceName is <thing>_uid: artist_uid for artist_id, ArtistId or artistid. A key of several columns is named
// after its target.
func referenceName(in []string, target *catalog.Table) string {
	thing := sheet.LatinName(in[0], "column")
	suffixes := []string{"_id", "_uid", "_uuid"}
	if key := strings.ToLower(target.Source.Relation.Key[0]); key != "id" && strings.HasSuffix(key, "id") && !strings.HasSuffix(key, "_id") {
		suffixes = append(suffixes, "id")
	}
	for _, suffix := range suffixes {
		if rest, found := strings.CutSuffix("_"+thing, suffix); found {
			thing = strings.TrimPrefix(rest, "_")
			break
		}
	}
	if thing == "" || len(in) > 1 {
		thing = sheet.LatinName(inflection.Singular(target.Name), "column")
	}
	return thing + "_uid"
}

// makeDistinct numbers the names that clash. A column that has its own name keeps it.
func makeDistinct(columns []*catalog.Column) {
	taken := map[string]bool{"uid": true}
	for _, own := range []bool{true, false} {
		var clashing []*catalog.Column
		for _, column := range columns {
			if lower := strings.ToLower(column.Name); own == (column.Name == column.Stored.In[0]) && taken[lower] {
				clashing = append(clashing, column)
			} else if own == (column.Name == column.Stored.In[0]) {
				taken[lower] = true
			}
		}
		for _, column := range clashing {
			stem, suffix := column.Name, ""
			if column.Type == catalog.TypeReference {
				stem, suffix = column.Thing(), "_uid"
			}
			for n := 2; taken[strings.ToLower(column.Name)]; n++ {
				column.Name = stem[:min(len(stem), 54)] + "_" + strconv.Itoa(n) + suffix
			}
			taken[strings.ToLower(column.Name)] = true
		}
	}
}
