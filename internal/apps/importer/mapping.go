package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/data/tables"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

// mapping says which of a sheet's columns fills which of a table's.
type mapping struct {
	*part
	app    *catalog.App
	table  *catalog.Table
	key    *catalog.Column
	fields []field
	notes  []string
}

type field struct {
	tables.LoadColumn
	// index is the cell's place in the sheet's rows.
	index int
	style sheet.Style
}

func (p *part) mapTo(app *catalog.App) (*mapping, error) {
	m := &mapping{part: p, app: app, table: app.Table(p.Table), notes: slices.Clone(p.sheet.Notes)}
	if m.table == nil {
		hint := cmp.Or(fault.Hint(p.Table, app.TableNames()), ".")
		return nil, fault.New(fault.NotFound, "There is no table %s, and --create was not given%s", fault.Quote(p.Table), hint)
	}
	if why := m.table.Bars(catalog.Create); why != "" && m.table.Locked(catalog.Update) {
		return nil, fault.New(fault.Forbidden, "Nothing can be imported, since Remit does not write to %s: %s.", p.Table, strings.TrimSuffix(why, "."))
	}
	if p.Key == "" && m.table.Locked(catalog.Create) {
		return nil, fault.New(fault.Forbidden, "Nothing can be imported, since create is locked on %s.", p.Table)
	}
	if err := p.checkOverrides(); err != nil {
		return nil, err
	}
	if err := m.findKey(); err != nil {
		return nil, err
	}
	for i, from := range p.sheet.Columns {
		if err := m.add(i, from); err != nil {
			return nil, err
		}
	}
	if len(m.fields) == 0 {
		return nil, fault.New(fault.Invalid, "None of the file's columns goes into %s.", p.Table)
	}
	if m.key != nil && m.source(m.key) == nil {
		return nil, fault.Field("key", "the file has no column for %s", m.key.Name)
	}
	return m, nil
}

func (m *mapping) findKey() error {
	if m.Key == "" {
		return nil
	}
	columns := append([]*catalog.Column{catalog.UID()}, m.table.Columns...)
	if m.key = named(columns, m.Key); m.key == nil {
		return fault.Field("key", "%s has no column %s%s", m.Table, fault.Quote(m.Key), fault.Hint(m.Key, catalog.Names(columns)))
	}
	if m.key.Type == catalog.TypeReference || m.key.Type.Is().Document {
		return fault.Field("key", "%s is a %s column, which cannot be a key", m.key.Name, m.key.Type)
	}
	return nil
}

// source returns the sheet's column that fills a column, or nil.
func (m *mapping) source(column *catalog.Column) *sheet.Column {
	if i := slices.IndexFunc(m.fields, func(f field) bool { return f.ID == column.ID }); i >= 0 {
		return m.sheet.Columns[m.fields[i].index]
	}
	return nil
}

func (m *mapping) add(index int, from *sheet.Column) error {
	override, header := m.override(from), fault.Quote(cmp.Or(from.Header, from.Name))
	if override.Skip || override.DecimalMark != "" {
		m.notes = slices.DeleteFunc(m.notes, func(note string) bool { return note == from.MarkNote })
	}
	if override.Skip {
		return nil
	}
	column, err := m.destination(index, from)
	switch {
	case err != nil:
		return err
	case !m.Create && override.Name == "" && m.describesReference(from):
		m.notes = append(m.notes, fmt.Sprintf("Column %s is left out, since the file gives that reference by uid.", header))
		return nil
	case column == nil && override.Name == "" && builtin(m.table, from.Header):
		m.notes = append(m.notes, fmt.Sprintf("Column %s is left out, since Remit fills it itself.", header))
		return nil
	case column == nil && override.Name == "" && m.SkipUnknown:
		m.notes = append(m.notes, fmt.Sprintf("Column %s is left out, since %s has no such column.", header, m.Table))
		return nil
	case column == nil:
		name := cmp.Or(override.Name, from.Name)
		if override.Name == "" && spelledOut(from.Header) {
			return m.refuse(from, fmt.Sprintf("%s has no column with this header (--skip-unknown leaves such columns out)", m.Table))
		}
		return m.refuse(from, fmt.Sprintf("%s has no column %s (--skip-unknown leaves such columns out)%s", m.Table, name, fault.Hint(name, catalog.Names(m.table.Columns))))
	case column != m.key && (column.Generated() || column.Fixed() && column.Made()):
		m.notes = append(m.notes, fmt.Sprintf("Column %s is left out, since the database fills it itself.", header))
		return nil
	case m.source(column) != nil:
		return m.refuse(from, fmt.Sprintf("would fill %s, as column %s does", column.Name, fault.Quote(m.source(column).Header)))
	case override.MatchTable != "" && override.MatchTable != column.Table:
		return m.refuse(from, fmt.Sprintf("cannot be matched to %s, since the type of %s is %s", override.MatchTable, column.Name, column.Describe()))
	case m.Create && override.Type == "" && column.Type.Is().Prose && from.WhyText != "":
		m.notes = append(m.notes, fmt.Sprintf("Column %s is text, because %s.", header, from.WhyText))
	}
	if from.Style.DayCounts && column.Type.Is().Dated {
		m.notes = append(m.notes, fmt.Sprintf("Column %s is read as counts of days, in which 45658 is 1 January 2025.", header))
	}
	f := field{LoadColumn: tables.LoadColumn{Column: column}, index: index, style: from.Style}
	f.style.DateOrder = cmp.Or(override.DateOrder, from.Style.DateOrder)
	f.style.DecimalMark = cmp.Or(override.DecimalMark, from.Style.DecimalMark)
	f.style.Zone = m.app.Location()
	if column.Type == catalog.TypeReference {
		if f.By, err = m.matchColumn(from, m.app.Table(column.Table)); err != nil {
			return err
		}
	}
	m.fields = append(m.fields, f)
	return nil
}

// describesReference reports whether a column is an export's vendor.name, beside the vendor_uid that is imported.
func (m *mapping) describesReference(from *sheet.Column) bool {
	thing, _, dotted := strings.Cut(from.Header, ".")
	reference := m.table.Column(thing + "_uid")
	return dotted && reference != nil && slices.ContainsFunc(m.sheet.Columns, func(other *sheet.Column) bool {
		return other.Header == reference.Name && !m.override(other).Skip
	})
}

// matchColumn picks the column of a reference's target that the cells name rows by.
func (m *mapping) matchColumn(from *sheet.Column, target *catalog.Table) (*catalog.Column, error) {
	usable := slices.DeleteFunc(slices.Clone(target.Columns), func(c *catalog.Column) bool {
		return c.Type == catalog.TypeReference || c.Type.Is().Document
	})
	if name := m.override(from).MatchColumn; name != "" {
		if column := named(append(usable, catalog.UID()), name); column != nil {
			return column, nil
		}
		return nil, m.refuse(from, fmt.Sprintf("%s has no column %s to match%s", target.Name, fault.Quote(name), fault.Hint(name, catalog.Names(usable))))
	}
	if from.First == "" || len(from.First) == 36 && uuid.Validate(from.First) == nil {
		return catalog.UID(), nil
	}
	column := named(usable, from.Name)
	if column == nil && strings.HasSuffix(from.Name, "_id") {
		column = cmp.Or(named(usable, "id"), named(usable, target.Noun()+"_id"))
	}
	if column = cmp.Or(column, catalog.LabelColumn(usable)); column == nil {
		return nil, m.refuse(from, fmt.Sprintf("say which column of %s its values match", target.Name))
	}
	return column, nil
}

// load describes the rows to the tables package. tick is called after each.
func (m *mapping) load(tick func()) *tables.Load {
	load := &tables.Load{Table: m.table, Key: m.key, Refuse: m.refuseRow}
	for _, f := range m.fields {
		load.Columns = append(load.Columns, f.LoadColumn)
	}
	load.Rows = func(add func(int, []catalog.Cell, []string) error) error {
		cells, written := make([]catalog.Cell, len(m.fields)), make([]string, len(m.fields))
		return m.sheet.Each(func(row sheet.Row) (err error) {
			for i, f := range m.fields {
				written[i] = row.Written(f.index)
				if cells[i], err = f.style.ReadCell(row, f.index, cmp.Or(f.By, f.Column)); err != nil {
					return m.sheet.Refuse(fault.Invalid, row.Line, m.sheet.Columns[f.index], err.Error())
				}
			}
			tick()
			return add(row.Line, cells, written)
		})
	}
	return load
}

func (m *mapping) refuseRow(bad tables.BadRow) error {
	var column *sheet.Column
	if bad.Column != nil {
		column = cmp.Or(m.source(bad.Column), &sheet.Column{Name: bad.Column.Name})
	}
	return m.sheet.Refuse(bad.Code, bad.Line, column, bad.Problem)
}
