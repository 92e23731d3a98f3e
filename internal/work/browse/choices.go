package browse

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

const (
	maxChoices = 50
	// maxWeighed is how many rows are read to find them. Past it, those are the newest: sorting a large table takes too long.
	maxWeighed = 1000
	// maxDetails is how many columns may tell rows of one name apart.
	maxDetails = 8
)

// Choice is a row at which a reference could point.
type Choice struct{ UID, Label string }

// Choices is what a picker offers for a search.
type Choices struct {
	// List has the best matches first. The chosen row is in it in any case: last, if it is not among those.
	List []Choice
	// Matches counts the rows that match. If More is set, counting stopped there.
	Matches int
	More    bool
	// Best is the uid of the one row with just that name, or of the only match. It is empty where the person must choose.
	Best string
}

// Cut reports whether some matches are not listed.
func (c Choices) Cut() bool { return c.Matches > maxChoices }

// candidate is a row that matches.
type candidate struct {
	Choice
	row  catalog.Row
	rank rank
}

// rank says how well a row's name fits a search. Lower is better.
type rank int

const (
	exactName rank = iota
	otherCase
	sameStart
	otherMatch
)

// Choices finds rows by name, by name and further words from their other columns, or by uid or address.
func (s *Service) Choices(ctx context.Context, view *policy.View, text, chosen string) (choices Choices, err error) {
	typed, arguments := search{strings.TrimSpace(text), view.Access.App.Location()}, exactjson.Value{}
	if typed.text != "" {
		arguments = arguments.With("filter", exactjson.Text(typed.picking(view)))
	}
	err = s.look(ctx, view, catalog.List, arguments, "look up "+view.Table.Plural(), func(call *toolbox.Call, view *policy.View) error {
		found, more, err := typed.candidates(ctx, call.Session, view)
		if err != nil {
			return err
		}
		tellApart(found, detailsOf(view))
		choices = Choices{Matches: min(len(found), maxWeighed), More: more}
		if typed.text != "" && (len(found) == 1 || len(found) > 1 && found[0].rank < min(sameStart, found[1].rank)) {
			choices.Best = found[0].UID
		}
		for i, c := range found {
			if i < maxChoices || c.UID == chosen {
				choices.List = append(choices.List, c.Choice)
			}
		}
		if _, unreadable := catalog.UID().Parse(chosen); unreadable != nil || slices.ContainsFunc(choices.List, func(c Choice) bool { return c.UID == chosen }) {
			return nil //nolint:nilerr // what is no uid chooses nothing
		}
		labels, err := call.Labels(ctx, view, chosen)
		choices.List = append(choices.List, Choice{chosen, cmp.Or(labels[chosen], "(a hidden row)")})
		return err
	})
	return choices, err
}

// picking is the condition for a row's name, or for the uid at the end of the text.
func (s search) picking(view *policy.View) string {
	if uid, err := catalog.UID().Parse(path.Base(s.text)); err == nil {
		return "uid = " + expr.Quote(uid)
	} else if s.text == "" {
		return "true"
	}
	return s.naming(nil, nameColumns(view))
}

// detailsOf lists the columns that say more of a row than its name.
func detailsOf(view *policy.View) []*catalog.Column {
	naming := nameColumns(view)
	others := slices.DeleteFunc(slices.Clone(view.Open), func(c *catalog.Column) bool { return c.Builtin() || !c.CanLabel() || slices.Contains(naming, c) })
	return others[:min(len(others), maxDetails)]
}

// candidates returns the rows that match, the best first, and whether there are more than it read.
func (s search) candidates(ctx context.Context, session tables.Session, view *policy.View) (found []candidate, more bool, err error) {
	labelling, naming, seen := catalog.LabellingBy(view.Open), nameColumns(view), map[string]bool{}
	columns := slices.Concat(labelling.Columns(), detailsOf(view))
	read := func(condition string) error {
		filter, err := view.Filter(condition)
		if err != nil {
			return toolbox.Blame("find", err)
		}
		q := tables.Query{Fields: tables.FieldsOf(columns...), Filter: filter, Backward: true, Limit: maxWeighed + 1, Clip: 100}
		return session.List(ctx, view, q, func(record tables.Record) bool {
			if row := catalog.RowOf(columns, record.Cells); !seen[record.UID()] {
				seen[record.UID()], found = true, append(found, candidate{Choice{record.UID(), labelling.Of(row)}, row, s.rank(labelling.Of(row))})
			}
			return true
		})
	}
	err = read(s.picking(view))
	switch more = len(found) > maxWeighed; {
	case err != nil:
	case more && s.text != "" && len(naming) == 1 && naming[0].Type.Is().Prose:
		err = read(expr.Spelling(operand(nil, naming[0]), s.text))
	case len(found) == 0 && strings.Contains(s.text, " "):
		err = read(s.naming(nil, slices.Concat(naming, detailsOf(view))))
		more = len(found) > maxWeighed
	}
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label)), strings.Compare(a.UID, b.UID))
	})
	return found, more, err
}

func (s search) rank(label string) rank {
	switch {
	case label == s.text:
		return exactName
	case strings.EqualFold(label, s.text):
		return otherCase
	case strings.HasPrefix(strings.ToLower(label), strings.ToLower(s.text)):
		return sameStart
	}
	return otherMatch
}

// tellApart adds to the names that several rows share the first values in which they differ or, failing that, the end of the uid.
func tellApart(found []candidate, details []*catalog.Column) {
	for _, column := range append(details, catalog.UID()) {
		namesakes := map[string][]*candidate{}
		for i := range found {
			namesakes[found[i].Label] = append(namesakes[found[i].Label], &found[i])
		}
		for _, group := range namesakes {
			if !slices.ContainsFunc(group, func(c *candidate) bool { return !catalog.SameCell(c.row[column.ID], group[0].row[column.ID]) }) {
				continue
			}
			for _, c := range group {
				if cell := c.row[column.ID]; column.ID == catalog.UIDColumn {
					c.Label += " · …" + c.UID[len(c.UID)-6:]
				} else if cell != nil {
					c.Label += " · " + fault.Shorten(*cell, 40)
				}
			}
		}
	}
}
