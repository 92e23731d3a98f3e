// Package appfile reads and writes the YAML file that describes an app. It checks the file's shape; whether the app
// makes sense is for package apps, whose errors Locate then points at their lines.
package appfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"remit/internal/catalog"
	"remit/internal/fault"
	"remit/models"
)

// MaxSize is the largest app file, in bytes.
const MaxSize = 4 << 20

const unquotedTemplate = `YAML reads an unquoted {{ as a mapping; put the whole value in quotes`

// File is an app as its file describes it.
type File struct {
	App    *catalog.App
	reader *reader
}

// Parse reads an app file. Its error has a line for each problem.
func Parse(data []byte) (*File, error) {
	root, err := load(data)
	if err != nil {
		return nil, err
	}
	app, r := &catalog.App{}, &reader{lines: map[string]int{"": 1}}
	file := node{reader: r, yaml: root}
	file.fields(keys{
		"app":             text(&app.Slug),
		"name":            text(&app.Name),
		"timezone":        text(&app.Timezone),
		"approval_expiry": text(&app.ApprovalExpiry),
		"tables":          named(&app.Tables, readTable),
		"roles":           named(&app.Roles, readRole),
		"agents":          named(&app.Agents, readAgent),
		"members":         named(&app.Members, readMember),
		"endpoints":       named(&app.Endpoints, readEndpoint),
		"tool_servers":    named(&app.Bindings, readBinding),
		"outbound":        readOutbound(&app.Outbound),
		"graduations":     listOf(&app.Graduations, readGraduation),
		"templates":       named(&app.Templates, readText),
		"playbooks":       named(&app.Playbooks, readPlaybook),
	})
	if r.visited > maxNodes {
		return nil, fault.New(fault.TooLarge, "with its aliases written out, the file passes the limit of %d values", maxNodes)
	}
	if app.Slug == "" {
		file.fail(`the file must name its app, as in "app: billing"`)
	}
	if len(r.problems) > 0 {
		return nil, report(r.problems)
	}
	return &File{App: app, reader: r}, nil
}

func load(data []byte) (*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, fault.New(fault.TooLarge, "the file passes the limit of 4 MiB")
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, fault.New(fault.Invalid, "the file is empty")
	}
	if err == nil {
		if err = decoder.Decode(&second); errors.Is(err, io.EOF) || (err == nil && node{yaml: second.Content[0]}.null()) {
			return document.Content[0], nil
		} else if err == nil {
			return nil, report([]problem{{second.Line, "a second document starts here; a file holds one app"}})
		}
	}
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return nil, fault.New(fault.Invalid, "this is not YAML: %v", err)
	}
	return nil, report([]problem{{syntax.Mark.Line, "this is not YAML: " + syntax.Message + likelyCause(data, syntax.Mark.Line)}})
}

// likelyCause explains the mistakes for which the YAML parser's own message is obscure.
func likelyCause(data []byte, line int) string {
	lines := strings.Split(string(data), "\n")
	if line < 1 || line > len(lines) {
		return ""
	}
	text := strings.TrimLeft(lines[line-1], " ")
	switch {
	case strings.HasPrefix(text, "\t"):
		return ". Indent with spaces, not tabs"
	case strings.HasPrefix(text, "```"):
		return ". Remove the ``` lines around the file"
	case strings.Contains(text, "{{"):
		return ". " + unquotedTemplate
	// The parser may notice only on the next line.
	case strings.Contains(lines[max(0, line-2)]+text, "\u00a0"):
		return ". Here or just above is a no-break space, as web pages have; type a plain space in its place"
	}
	return ""
}

// Locate puts the file's line before each problem in an error about the app's definition.
func (f *File) Locate(err error) error {
	invalid, ok := errors.AsType[*fault.Error](err)
	if !ok || len(invalid.Fields) == 0 {
		return err
	}
	var problems []problem
	for path, text := range invalid.Fields {
		problems = append(problems, problem{f.reader.lineOf(path), path + ": " + text})
	}
	return report(problems)
}

func report(problems []problem) error {
	slices.SortFunc(problems, func(a, b problem) int { return cmp.Or(a.line-b.line, strings.Compare(a.text, b.text)) })
	var lines []string
	for _, p := range problems[:min(len(problems), 20)] {
		lines = append(lines, fmt.Sprintf("line %d: %s", p.line, fault.Shorten(p.text, 500)))
	}
	return fault.New(fault.Invalid, "%s", strings.Join(lines, "\n"))
}

func readTable(name string, n node) *catalog.Table {
	table, source := &catalog.Table{Name: name}, &catalog.Source{}
	var columns *node
	n.fields(keys{
		"attach": func(n node) {
			var err error
			if source.RelationName, err = catalog.ParseRelationName(n.text()); err != nil {
				n.fail("%v", err)
			}
			table.Source = source
		},
		"read_only":    flag(&source.ReadOnly),
		"description":  text(&table.Description),
		"renamed_from": text(&table.RenamedFrom),
		"locks":        list(&table.Locks),
		"columns":      func(n node) { columns = &n },
	})
	switch {
	case source.ReadOnly && !table.Attached():
		n.fail("read_only is for an attached table; for any other, use locks")
	case columns == nil:
	case !table.Attached():
		named(&table.Columns, readColumn)(*columns)
	case columns.yaml.Kind == yaml.MappingNode:
		columns.fail("an attached table's types come from the database; list only the names of the columns to show, as in [name, email]")
	default:
		if source.Only = columns.list(); len(source.Only) == 0 {
			columns.fail("is empty; leave it out to show every column")
		}
	}
	return table
}

func readColumn(name string, n node) *catalog.Column {
	column := &catalog.Column{Name: name}
	if n.yaml.Kind != yaml.MappingNode {
		column.Type = catalog.Type(n.text())
		return column
	}
	var fallback *node
	n.fields(keys{
		"type":         text(&column.Type),
		"description":  text(&column.Description),
		"required":     flag(&column.Required),
		"unique":       flag(&column.Unique),
		"index":        flag(&column.Index),
		"values":       list(&column.Values),
		"table":        text(&column.Table),
		"renamed_from": text(&column.RenamedFrom),
		"default":      func(n node) { fallback = &n },
	})
	switch {
	case fallback == nil || fallback.null():
	case column.Type == catalog.TypeJSON && fallback.yaml.Kind != yaml.ScalarNode:
		column.Default = new(fallback.json(0).String())
	default:
		column.Default = new(fallback.text())
	}
	return column
}

func readRole(name string, n node) *catalog.Role {
	role := &catalog.Role{Name: name}
	n.fields(keys{
		"description": text(&role.Description),
		"grants":      list(&role.Grants),
		"rows":        mapping(&role.Rows, node.text),
		"redact":      mapping(&role.Redact, node.list),
		"readonly":    mapping(&role.Readonly, node.list),
	})
	return role
}

func readAgent(name string, n node) *catalog.Agent {
	agent := &catalog.Agent{Name: name}
	n.fields(keys{
		"instructions": text(&agent.Instructions),
		"roles":        list(&agent.Roles),
		"auto_approve": flag(&agent.AutoApprove),
		"budgets":      listOf(&agent.Budgets, readBudget),
		"rate_limit":   text(&agent.RateLimit),
		"renamed_from": text(&agent.RenamedFrom),
	})
	return agent
}

func readMember(email string, n node) *catalog.Member {
	member := &catalog.Member{Email: email}
	n.fields(keys{"roles": list(&member.Roles)})
	return member
}

func readEndpoint(name string, n node) *catalog.Endpoint {
	endpoint := &catalog.Endpoint{Name: name}
	n.fields(keys{
		"action": text(&endpoint.Action),
		"input":  named(&endpoint.Input, readColumn),
		"script": text(&endpoint.Script),
		"forward": func(n node) {
			forward := &catalog.Forward{}
			n.fields(keys{"method": text(&forward.Method), "url": text(&forward.URL), "headers": mapping(&forward.Headers, node.text)})
			endpoint.Forward = forward
		},
		"expose": func(n node) {
			expose := &catalog.Exposure{Tool: name, Risk: models.Moderate}
			n.fields(keys{"tool": text(&expose.Tool), "description": text(&expose.Description), "risk": text(&expose.Risk)})
			if !n.null() {
				endpoint.Expose = expose
			}
		},
	})
	return endpoint
}
