package secrets

import (
	"errors"
	"regexp"
	"strings"
)

var placeholder = regexp.MustCompile(`\{\{\s*secrets\.([a-zA-Z][a-zA-Z0-9_]{0,62})\s*\}\}`)

// Template is text that an admin wrote, in which {{ secrets.x }} counts. No other text may be given this type.
type Template string

// Names lists the secrets that the template uses.
func (t Template) Names() []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(string(t), -1) {
		names = append(names, match[1])
	}
	return names
}

// Fill replaces each placeholder with what value returns for its name. What it puts in is not read again.
func (t Template) Fill(value func(name string) string) string {
	return placeholder.ReplaceAllStringFunc(string(t), func(match string) string { return value(placeholder.FindStringSubmatch(match)[1]) })
}

// Check refuses a {{ that starts no placeholder.
func (t Template) Check() error {
	if strings.Contains(t.Fill(func(string) string { return "" }), "{{") {
		return errors.New("only {{ secrets.name }} may stand in braces here")
	}
	return nil
}
