package policy

import (
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/models"
)

// Misleadable reports whether a model chooses the caller's calls, so that what it reads can steer them. An admin wrote
// a playbook's steps.
func (c Caller) Misleadable() bool { return c.Agent != nil && c.Playbook == nil }

// Noted reports whether the log keeps what the caller reads. A playbook's results can reach its agent's keys.
func (a *Access) Noted() bool { return a.Watched() || a.Playbook != nil && a.App.HasLabels() }

// Watched reports whether what the caller reads marks its context.
func (a *Access) Watched() bool { return a.labels != nil }

// labelsOf returns the labels of an app's columns by id, or nil if there is no need to note what a caller reads.
func labelsOf(app *catalog.App, caller Caller) map[catalog.ID][]models.Label {
	if !caller.Misleadable() || !app.HasLabels() {
		return nil
	}
	labels := map[catalog.ID][]models.Label{}
	for _, table := range app.Tables {
		if table.Sensitive.Any() {
			for _, column := range slices.Concat(table.Columns, table.WithdrawnColumns) {
				if own := table.Sensitive.Of(column.Name); own != nil {
					labels[column.ID] = own
				}
			}
		}
	}
	return labels
}

// marker collects the marks that one action leaves.
type marker struct {
	action uuid.UUID
	marks  models.Marks
}

func (m *marker) add(origin models.Origin, labels ...models.Label) {
	for _, label := range labels {
		if m.marks == nil {
			m.marks = models.Marks{}
		}
		m.marks[label.From(origin)] = m.action
	}
}

func (a *Access) markColumn(m *marker, id catalog.ID) {
	if labels := a.labels[id]; labels != nil {
		m.add(models.ColumnOrigin(int32(id)), labels...)
	}
}

// MarksOfColumns returns the marks that a call leaves by the columns which it has just used.
func (a *Access) MarksOfColumns(action uuid.UUID, used *models.Used) models.Marks {
	m := marker{action: action}
	if used != nil {
		for _, id := range used.Columns {
			a.markColumn(&m, catalog.ID(id))
		}
	}
	return m.marks
}

// MarksOfOutcome returns the marks that being told how an action stands leaves, by the labels of today.
func (a *Access) MarksOfOutcome(action *models.Action) models.Marks {
	if !a.Watched() {
		return nil
	}
	m, answered := marker{action: action.UID}, action.Result != "" || action.Error != nil
	tellsNothing := action.Kind.Is().Letter || slices.Contains([]models.Kind{models.KindTask, models.KindNotification, models.KindDraft, models.KindShare}, action.Kind)
	if action.Used != nil {
		a.markUsed(&m, action.Used, answered)
	} else if answered && !tellsNothing {
		a.markAll(&m, action)
	}
	// An edited call comes with its arguments, which could hold what its own context had read, or what a playbook quoted.
	if action.OriginalArguments != "" {
		for mark := range action.Marks {
			label, origin := mark.Split()
			m.add(origin, label)
		}
		if action.Playbook != "" {
			a.markUsed(&m, &models.Used{Columns: action.Named}, false)
		}
	}
	return m.marks
}

func (a *Access) markUsed(m *marker, used *models.Used, answered bool) {
	for _, id := range used.Columns {
		now := a.App.Successor(catalog.ID(id))
		if _, dropped := a.App.Retired[now]; dropped {
			m.add(models.FromAnywhere, models.Untrusted, models.Confidential) // its labels went with it
		}
		a.markColumn(m, now)
	}
	if !answered {
		return
	}
	for _, origin := range used.Answers {
		labels := a.App.AnswersOf(origin).Labels()
		if sort, _ := origin.Split(); sort == models.FromHost {
			origin = sort // a caller may reach any number of them
		}
		m.add(origin, labels...)
	}
}

// markAll is for an action from before the app had labels. It counts as having read all that it could.
func (a *Access) markAll(m *marker, action *models.Action) {
	table, _ := a.App.TableOfTool(action.Tool)
	if table == nil || action.Kind != models.KindWrite {
		m.add(models.FromAnywhere, models.Untrusted, models.Confidential)
		return
	}
	for _, column := range table.Columns {
		a.markColumn(m, column.ID)
	}
}

// Why a call waits because of what its context has read.
const (
	afterUntrusted = "The agent has read untrusted text, which could have told it to do this, so its high-risk calls wait."
	afterBoth      = "The agent has read both untrusted text and confidential data, so all that it writes or sends waits."
)

// Caution says why a call with some marks was held for them.
func Caution(marks models.Marks) string {
	if marks.Has(models.Confidential) {
		return afterBoth
	}
	return afterUntrusted
}

// BothLabels reports whether marks have both, so that their context may do nothing unattended.
func BothLabels(marks models.Marks) bool {
	return marks.Has(models.Untrusted) && marks.Has(models.Confidential)
}

// heed reports whether a call of some risk must wait for its marks. It sets aside the graduations that do not hold after them.
func (c *Case) heed(risk models.Risk) (waits bool) {
	if BothLabels(c.Marks) && !c.Inert {
		return true
	}
	if !c.Marks.Has(models.Untrusted) || risk != models.High || c.Idle {
		return false
	}
	c.Covering = slices.DeleteFunc(slices.Clone(c.Covering), func(g *catalog.Graduation) bool { return !g.AfterUntrusted })
	return len(c.Covering) == 0
}
