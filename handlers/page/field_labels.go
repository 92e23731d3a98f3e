package page

import (
	"fmt"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
)

// fieldLabel names a field as its form shows it, where a changeset's steps count from 1.
func fieldLabel(field string) string {
	if parts := strings.SplitN(field, ".", 3); len(parts) == 3 && parts[0] == "steps" {
		if place, err := strconv.Atoi(parts[1]); err == nil {
			return fmt.Sprintf("Step %d, %s", place+1, fieldLabel(strings.TrimPrefix(parts[2], "arguments.")))
		}
	}
	if input, ok := strings.CutPrefix(field, "try."); ok {
		return "Dry run, " + fieldLabel(input)
	}
	if column, ok := strings.CutPrefix(field, "values."); ok {
		return column
	}
	return pathWords(field)
}

// fileSections says what the name that follows each of these keys of the app file is.
var fileSections = map[string]string{
	"tables": "table", "columns": "column", "roles": "role", "agents": "agent", "members": "member", "endpoints": "endpoint",
	"playbooks": "playbook", "templates": "template", "rules": "rule", "webhooks": "webhook", "tool_servers": "tool server",
	"rows": "row limit on", "redact": "hidden columns of", "readonly": "readonly columns of", "input": "input",
	"graduations": "graduation", "budgets": "budget", "steps": "step", "grants": "grant",
}

// pathWords says a path into the app file in words: roles.clerk.rows.invoices is "Role clerk, row limit on invoices".
// Any other name stays as it is.
func pathWords(path string) string {
	parts := strings.Split(path, ".")
	if len(parts) < 2 || fileSections[parts[0]] == "" {
		return path
	}
	var words []string
	for ; len(parts) > 0; parts = parts[1:] {
		section := fileSections[parts[0]]
		if section == "" || len(parts) == 1 {
			words = append(words, strings.ReplaceAll(parts[0], "_", " "))
			continue
		}
		parts = parts[1:]
		if section == "member" { // an email has dots of its own
			parts = []string{strings.TrimSuffix(strings.Join(parts, "."), ".roles")}
		} else if place, err := strconv.Atoi(parts[0]); err == nil {
			parts[0] = strconv.Itoa(place + 1)
		}
		words = append(words, section+" "+parts[0])
	}
	return catalog.Capital(strings.Join(words, ", "))
}
