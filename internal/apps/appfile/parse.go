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

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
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
		"rules":           named(&app.Rules, readRule),
		"outbound":        readOutbound(&app.Outbound),
		"graduations":     listOf(&app.Graduations, readGraduation),
		"templates":       named(&app.Templates, readText),
		"playbooks":       named(&app.Playbooks, readPlaybook),
		"webhooks":        named(&app.Webhooks, readHook),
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
