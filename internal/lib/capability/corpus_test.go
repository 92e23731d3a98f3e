package capability

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jinzhu/inflection"
)

// corpus is a set of tools, and requests labelled with the tool that answers each.
type corpus struct {
	documents []Document
	intents   []intent
}

type intent struct{ Query, Tool string }

// noTool labels a request that nothing should match.
const noTool = "-"

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// readApps reads each file of a directory in the form that testdata/builtin.txt describes.
func readApps(t testing.TB, directory string) []corpus {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", directory, "*.txt"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no apps in %s: %v", directory, err)
	}
	var apps []corpus
	for _, path := range paths {
		apps = append(apps, readApp(t, path))
	}
	return apps
}

func readApp(t testing.TB, path string) corpus {
	t.Helper()
	text := readFile(t, path)
	if strings.HasPrefix(text, "table ") {
		text += readFile(t, "testdata/builtin.txt")
	}
	var c corpus
	for _, line := range lines(text) {
		head, rest, _ := strings.Cut(line, ":")
		switch kind, name, _ := strings.Cut(head, " "); kind {
		case "table":
			c.documents = append(c.documents, tableTools(name, strings.Split(strings.TrimSpace(rest), ", "))...)
		case "tool":
			parts := strings.Split(rest, "|")
			c.documents = append(c.documents, Document{name, parts[0], parts[1], strings.Fields(parts[2])})
		case "?":
			c.intents = append(c.intents, intent{strings.TrimSpace(rest), name})
		default:
			t.Fatalf("%s: cannot read %q", path, line)
		}
	}
	for _, i := range c.intents {
		if i.Tool != noTool && !slices.ContainsFunc(c.documents, func(d Document) bool { return d.Name == i.Tool }) {
			t.Fatalf("%s: no tool is named %s", path, i.Tool)
		}
	}
	return c
}

// tableTools words a table's tools as package records does.
func tableTools(table string, columns []string) []Document {
	plural := strings.ReplaceAll(table, "_", " ")
	noun := inflection.Singular(plural)
	var fields, described []string
	for _, column := range columns {
		name, values, isEnum := strings.Cut(column, "=")
		fields = append(fields, strings.FieldsFunc(column, func(r rune) bool { return r == '=' || r == '/' })...)
		if !isEnum {
			values = "text"
		}
		described = append(described, fmt.Sprintf("%s (%s)", name, strings.ReplaceAll(values, "/", "|")))
	}
	about := "Columns: uid, " + strings.Join(described, ", ") + ", created_at, updated_at."
	return []Document{
		{table + "_list", "List rows of " + table, "List or search " + plural + ", a page at a time. " + about,
			append([]string{"filter", "sort", "fields", "limit"}, fields...)},
		{table + "_get", "Get a row from " + table, "Get one " + noun + " by its uid. " + about, append([]string{"uid", "fields"}, fields...)},
		{table + "_create", "Create a row in " + table, "Create one " + noun + " from values, or several from rows: all of them, or none.",
			append([]string{"values", "rows"}, fields...)},
		{table + "_update", "Update rows of " + table, "Change " + plural + ", chosen by one of uid, uids or filter.",
			append([]string{"uid", "uids", "filter", "values"}, fields...)},
		{table + "_delete", "Delete a row from " + table, "Delete one " + noun + " by its uid. If other rows refer to it, deleteStrategy " +
			"restrict (the default) refuses, cascade deletes them too, and nullify empties their reference.", []string{"uid", "deleteStrategy"}},
	}
}

// readDirectory reads tools.json, an array of {name, description}, and queries.jsonl, lines of {query, tool}.
func readDirectory(t testing.TB, directory string) corpus {
	t.Helper()
	var c corpus
	if err := json.Unmarshal([]byte(readFile(t, filepath.Join(directory, "tools.json"))), &c.documents); err != nil {
		t.Fatal(err)
	}
	for _, line := range lines(readFile(t, filepath.Join(directory, "queries.jsonl"))) {
		var i intent
		if err := json.Unmarshal([]byte(line), &i); err != nil {
			t.Fatal(err)
		}
		c.intents = append(c.intents, i)
	}
	return c
}

func (c corpus) names(positions []int) []string {
	var names []string
	for _, position := range positions {
		names = append(names, c.documents[position].Name)
	}
	return names
}
