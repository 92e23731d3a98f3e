package endpoints

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/script"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/internal/tools/records"
)

// maxRead bounds the bytes of one db.list, which the server holds on their way to the script.
const maxRead = 32 << 20

// cellFootprint is about what a cell takes on that way, beside its text.
const cellFootprint = 200

// host is a script's way to the app's tables. It has the app's own authority, so only locks stop it. What it reads
// stays locked, so that nothing changes between a script's check and its write.
type host struct {
	call      *toolbox.Call
	authority *policy.Access
	claims    claims
	written   int
	// taken is the memory set aside for the largest list so far.
	taken int64
}

func (h *host) table(ctx context.Context, name string, op catalog.Op) (*policy.View, error) {
	table := h.authority.App.Table(name)
	switch {
	case table == nil:
		return nil, fault.New(fault.Invalid, "there is no table %s%s", fault.Quote(name), fault.Hint(name, h.authority.App.TableNames()))
	case tables.IfWithdrawn(table, op) != nil:
		return nil, tables.IfWithdrawn(table, op)
	case table.Locked(op):
		return nil, fault.New(fault.Forbidden, "The script would %s rows of %s, %s. Nothing was written.", op, name, tables.WhyLocked(table, op))
	}
	if err := h.call.Require(table); err != nil {
		return nil, err
	}
	return h.authority.View(table), h.claims.take(ctx, table)
}

func (h *host) Get(ctx context.Context, table, uid string) (script.Row, error) {
	view, err := h.table(ctx, table, catalog.Get)
	if err != nil {
		return nil, err
	}
	if uid, err = catalog.UID().Parse(uid); err != nil {
		return nil, fault.Field("uid", "%v", err)
	}
	if _, err := h.call.Lock(ctx, view, catalog.Get, uid); fault.Is(err, fault.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return h.row(ctx, view, uid)
}

// row returns a row that is known to exist: only its uid, if locks keep it from being read.
func (h *host) row(ctx context.Context, view *policy.View, uid string) (script.Row, error) {
	fetched, err := h.call.Fetch(ctx, view, view.ReadRows(), tables.FieldsOf(view.Columns...), uid)
	if len(fetched) == 0 {
		return scriptRow(view.Columns, []catalog.Cell{&uid}), err
	}
	return scriptRow(view.Columns, fetched[0]), err
}

func scriptRow(columns []*catalog.Column, cells []catalog.Cell) script.Row {
	row := make(script.Row, len(cells))
	for i, cell := range cells {
		row[i] = script.Field{Name: columns[i].Name, Type: columns[i].Type, Cell: cell}
	}
	return row
}

// selection reads which rows a query is about.
func (h *host) selection(ctx context.Context, query script.Query) (view *policy.View, filter *policy.Filter, equal catalog.Row, err error) {
	if view, err = h.table(ctx, query.Table, catalog.List); err != nil {
		return nil, nil, nil, err
	}
	equal = catalog.Row{}
	for _, member := range query.Where.Items {
		column, err := view.Column(member.Key)
		if err == nil {
			equal[column.ID], err = column.FromJSON(member)
		}
		if err != nil {
			return nil, nil, nil, toolbox.Blame("where."+member.Key, err)
		}
	}
	if strings.TrimSpace(query.Filter) == "" {
		return view, nil, equal, nil
	}
	if filter, err = view.Filter(query.Filter); err != nil {
		return nil, nil, nil, toolbox.Blame("filter", err)
	}
	return view, filter, equal, h.claims.takeFollowed(ctx, filter.Named()...)
}

func (h *host) List(ctx context.Context, query script.Query) (rows []script.Row, err error) {
	view, filter, equal, err := h.selection(ctx, query)
	if err != nil {
		return nil, err
	}
	q := tables.Query{Fields: tables.FieldsOf(view.Columns...), Filter: filter, Equal: equal, Limit: query.Limit, Lock: true}
	if q.Sort, err = tables.ParseSort(view, query.Sort); err != nil {
		return nil, toolbox.Blame("sort", err)
	}
	var read reading
	err = h.call.List(ctx, view, q, func(record tables.Record) bool {
		rows = append(rows, scriptRow(view.Columns, record.Cells))
		return h.count(ctx, &read, record.Cells)
	})
	return rows, cmp.Or(read.err, err)
}

// reading is one db.list so far: the bytes of its cells, and the memory that they take on their way to the script.
type reading struct {
	bytes, footprint int64
	err              error
}

// count adds a row to a reading, and reports whether that may go on.
func (h *host) count(ctx context.Context, r *reading, cells []catalog.Cell) bool {
	for _, cell := range cells {
		if r.footprint += cellFootprint; cell != nil {
			r.bytes, r.footprint = r.bytes+int64(len(*cell)), r.footprint+5*int64(len(*cell))
		}
	}
	if r.bytes > maxRead {
		r.err = fault.New(fault.TooLarge, "The script reads more than the limit of 32 MiB in one db.list. Nothing was written.")
	} else if r.footprint > h.taken { // the server holds only one list at a time
		r.err, h.taken = memory.Take(ctx, r.footprint-h.taken), r.footprint
	}
	return r.err == nil
}

func (h *host) Aggregate(ctx context.Context, asked script.Aggregation) ([]script.Row, error) {
	view, filter, equal, err := h.selection(ctx, asked.Query)
	if err != nil {
		return nil, err
	}
	question := tables.Question{GroupBy: asked.GroupBy, Timezone: asked.Timezone, Having: asked.Having, Sort: asked.Sort}
	for _, metric := range asked.Metrics {
		question.Metrics = append(question.Metrics, tables.Metric(metric))
	}
	plan, err := tables.Plan(view, question)
	if err != nil {
		return nil, err
	}
	plan.Filter, plan.Equal, plan.Limit = filter, equal, asked.Limit
	columns := make([]*catalog.Column, len(plan.Outputs))
	for i, output := range plan.Outputs {
		columns[i] = &catalog.Column{Name: output.Name, Type: output.Type}
	}
	if err := h.claims.takeFollowed(ctx, plan.Named()...); err != nil {
		return nil, err
	}
	groups, err := h.call.Aggregate(ctx, view, plan)
	rows := make([]script.Row, len(groups))
	for i, cells := range groups {
		rows[i] = scriptRow(columns, cells)
	}
	return rows, err
}

// values checks what a script would write, and counts the write.
func (h *host) values(ctx context.Context, view *policy.View, given exactjson.Value, isNew bool) (catalog.Row, error) {
	h.written++
	if h.written > delta.MaxRows {
		return nil, delta.ErrTooLarge
	}
	checked, err := records.RowSchema(view, "", "", isNew).Check(given)
	if err != nil {
		for _, member := range given.Items {
			if _, err := view.Column(member.Key); errors.Is(err, policy.ErrWithdrawn) {
				return nil, err
			}
		}
		return nil, fault.New(fault.Invalid, "%s does not accept this: %v", view.Table.Name, err)
	}
	row := toolbox.RowOf(view.Writable, checked)
	path := func(_ int, column string) string { return view.Table.Name + "." + column }
	return row, h.call.CheckReferences(ctx, h.authority, view.Writable, []catalog.Row{row}, path)
}

func (h *host) Create(ctx context.Context, table string, values exactjson.Value) (script.Row, error) {
	view, err := h.table(ctx, table, catalog.Create)
	if err != nil {
		return nil, err
	}
	row, err := h.values(ctx, view, values, true)
	if err != nil {
		return nil, err
	}
	uid := h.call.NewUID().String()
	row[catalog.UIDColumn] = &uid
	if err := h.call.Insert(ctx, view, []catalog.Row{row}); err != nil {
		return nil, err
	}
	return h.row(ctx, view, uid)
}

func (h *host) Update(ctx context.Context, table, uid string, values exactjson.Value) (script.Row, error) {
	view, err := h.table(ctx, table, catalog.Update)
	if err != nil {
		return nil, err
	}
	if uid, err = catalog.UID().Parse(uid); err != nil {
		return nil, fault.Field("uid", "%v", err)
	}
	row, err := h.values(ctx, view, values, false)
	if err != nil {
		return nil, err
	}
	locked, err := h.call.Lock(ctx, view, catalog.Update, uid)
	if err != nil {
		return nil, err
	}
	if err := h.call.Update(ctx, view, locked, row); err != nil {
		return nil, err
	}
	return h.row(ctx, view, uid)
}

func (h *host) Delete(ctx context.Context, table, uid, strategy string) (int, error) {
	view, err := h.table(ctx, table, catalog.Delete)
	if err != nil {
		return 0, err
	}
	if uid, err = catalog.UID().Parse(uid); err != nil {
		return 0, fault.Field("uid", "%v", err)
	}
	return h.call.Delete(ctx, view, uid, tables.Strategy(strategy))
}
