package catalog

import (
	"slices"
	"strings"

	"remit/models"
)

// Sensitive names the columns of a table that outsiders write, and those that must not leave unseen.
type Sensitive struct {
	Untrusted    []string `json:"untrusted,omitempty"`
	Confidential []string `json:"confidential,omitempty"`
}

// Any reports whether a column has a label.
func (s Sensitive) Any() bool { return len(s.Untrusted)+len(s.Confidential) > 0 }

// Of returns a column's labels.
func (s Sensitive) Of(column string) []models.Label {
	return labels(slices.Contains(s.Untrusted, column), slices.Contains(s.Confidential, column))
}

// Add gives a column a label.
func (s *Sensitive) Add(label models.Label, column string) {
	if label == models.Untrusted {
		s.Untrusted = union(s.Untrusted, column)
	} else {
		s.Confidential = union(s.Confidential, column)
	}
}

// Answers is what an admin says of a service outside. Until then, what it answers is untrusted.
type Answers struct {
	Trusted      bool `json:"trusted,omitempty"`
	Confidential bool `json:"confidential,omitempty"`
}

// Labels returns those of the answers.
func (a Answers) Labels() []models.Label { return labels(!a.Trusted, a.Confidential) }

func labels(untrusted, confidential bool) (all []models.Label) {
	if untrusted {
		all = append(all, models.Untrusted)
	}
	if confidential {
		all = append(all, models.Confidential)
	}
	return all
}

// HasLabels reports whether an admin has labelled anything. An app without pays nothing for them.
func (a *App) HasLabels() bool {
	return slices.ContainsFunc(a.Tables, func(t *Table) bool { return t.Sensitive.Any() }) ||
		slices.ContainsFunc(a.Bindings, func(b *Binding) bool { return b.Confidential }) ||
		slices.ContainsFunc(a.Endpoints, func(e *Endpoint) bool { return e.Forward != nil && e.Forward.Confidential })
}

// AnswersOf returns what is said of a service. One that is no longer known could have been anything.
func (a *App) AnswersOf(origin models.Origin) Answers {
	switch sort, name := origin.Split(); {
	case sort == models.FromHost:
		return Answers{Trusted: slices.ContainsFunc(a.Outbound.TrustedHosts, func(host string) bool { return strings.EqualFold(host, name) })}
	case sort == models.FromServer && a.Binding(name) != nil:
		return a.Binding(name).Answers
	case sort == models.FromEndpoint && a.Endpoint(name) != nil && a.Endpoint(name).Forward != nil:
		return a.Endpoint(name).Forward.Answers
	}
	return Answers{Confidential: true}
}
