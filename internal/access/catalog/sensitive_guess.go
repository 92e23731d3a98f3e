package catalog

import (
	"regexp"
	"strings"

	"remit/models"
)

var (
	wordBreak = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	// Each pattern matches whole words of a name, which has been put in lower case with _ between its words.
	secretName = words(`iban|bic|swift|ssn|social_security|national_id|passport|tax_id|tin|(account|card|routing|license|licence)_(number|no)|bank_account|credit_card|cvv|` +
		`password|secret|token|api_key|salary|wages?|compensation|bonus|birth_?date|date_of_birth|dob|birthday|diagnosis|medical|home_(address|phone)|` +
		`private|internal|confidential|notes?`)
	outsidersName = words(`body|subject|message|comments?|review|feedback|complaint|question|inquiry|enquiry|transcript|bio|cover_letter|user_agent`)
	// In these tables, outsiders also write what is elsewhere the company's own.
	outsidersTable = words(`tickets?|cases?|issues?|emails?|messages?|comments?|reviews?|feedback|complaints?|inquir(y|ies)|enquir(y|ies)|leads?|submissions?|posts?`)
	proseName      = words(`title|text|content|description|details|summary`)
)

func words(choices string) *regexp.Regexp { return regexp.MustCompile(`(^|_)(` + choices + `)(_|$)`) }

// SuggestLabels guesses, from names alone, the labels that a table's columns lack. It is advice: nothing rests on it.
func (t *Table) SuggestLabels() (suggested Sensitive) {
	for _, column := range t.Columns {
		name, is := strings.ToLower(wordBreak.ReplaceAllString(column.Name, "${1}_$2")), column.Type.Is()
		switch {
		case len(t.Sensitive.Of(column.Name)) > 0 || is.Link || column.Type == TypeBoolean || column.Type == TypeEnum || column.Type == TypeTimestamp:
		case secretName.MatchString(name):
			suggested.Add(models.Confidential, column.Name)
		case is.Long && (outsidersName.MatchString(name) || outsidersTable.MatchString(t.Name) && proseName.MatchString(name)):
			suggested.Add(models.Untrusted, column.Name)
		}
	}
	return suggested
}

// String writes the labels as an app file does.
func (s Sensitive) String() string {
	var parts []string
	if len(s.Untrusted) > 0 {
		parts = append(parts, "untrusted: ["+strings.Join(s.Untrusted, ", ")+"]")
	}
	if len(s.Confidential) > 0 {
		parts = append(parts, "confidential: ["+strings.Join(s.Confidential, ", ")+"]")
	}
	return strings.Join(parts, ", ")
}

// LabelAdvice tells whoever has just added a table which labels its columns' names suggest. It is empty if none.
func (t *Table) LabelAdvice() string {
	suggested := t.SuggestLabels()
	if !suggested.Any() {
		return ""
	}
	return "in case an agent is misled, consider these labels for " + t.Name + ", on its page or in the app file: " + suggested.String()
}
