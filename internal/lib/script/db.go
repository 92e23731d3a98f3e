package script

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// errStopped ends a script whose Host failed. The parent keeps the real error.
var errStopped = errors.New("stopped by the host")

func (r *run) db() starlark.Value {
	return &starlarkstruct.Module{Name: "db", Members: starlark.StringDict{
		"get":       builtin("db.get", r.get),
		"list":      builtin("db.list", r.list),
		"create":    builtin("db.create", r.create),
		"update":    builtin("db.update", r.update),
		"delete":    builtin("db.delete", r.delete),
		"aggregate": builtin("db.aggregate", r.aggregate),
	}}
}

// ask sends a question, with the dict that goes with it if there is one, and waits for the answer.
func (r *run) ask(q question, dict *starlark.Dict) (reply answer, err error) {
	if dict != nil {
		if q.Dict, err = encodeJSON(dict); err != nil {
			return reply, err
		}
	}
	if q.size() > maxValueBytes {
		return reply, errTooLarge
	}
	if reply = r.parent(q); reply.Failed {
		return reply, errStopped
	}
	return reply, nil
}

func (r *run) askRow(q question, dict *starlark.Dict) (starlark.Value, error) {
	reply, err := r.ask(q, dict)
	if err != nil || len(reply.Rows) == 0 {
		return starlark.None, err
	}
	return r.dict(reply.Rows[0])
}

// askRows asks for one row more than MaxRows when the script sets no limit, to tell a full list from a cut one.
func (r *run) askRows(c call, q question, where *starlark.Dict, limit starlark.Value) (starlark.Value, error) {
	q.Limit = MaxRows + 1
	if limit != nil {
		if err := starlark.AsInt(limit, &q.Limit); err != nil || q.Limit < 1 || q.Limit > MaxRows {
			return nil, fmt.Errorf("%s: limit must be an int from 1 to %d", c.name, MaxRows)
		}
	}
	reply, err := r.ask(q, where)
	if err != nil {
		return nil, err
	}
	if len(reply.Rows) > MaxRows {
		return nil, errTooManyRows
	}
	rows := make([]starlark.Value, len(reply.Rows))
	for i, row := range reply.Rows {
		if rows[i], err = r.dict(row); err != nil {
			return nil, err
		}
	}
	return starlark.NewList(rows), nil
}

var errTooManyRows = fmt.Errorf("a script may read at most %d rows in one call", MaxRows)

func (r *run) get(c call) (starlark.Value, error) {
	q := question{Op: opGet}
	if err := c.unpack("table", &q.Table, "uid??", &q.UID); err != nil {
		return nil, err
	}
	if len(c.args)+len(c.kwargs) < 2 {
		return nil, errors.New("db.get: missing argument for uid")
	}
	if q.UID == "" { // an empty reference
		return starlark.None, nil
	}
	return r.askRow(q, nil)
}

func (r *run) list(c call) (starlark.Value, error) {
	q := question{Op: opList}
	var where *starlark.Dict
	var limit starlark.Value
	if err := c.unpack("table", &q.Table, "where??", &where, "filter??", &q.Filter, "sort??", &q.Sort, "limit??", &limit); err != nil {
		return nil, err
	}
	return r.askRows(c, q, where, limit)
}

func (r *run) create(c call) (starlark.Value, error) {
	q := question{Op: opCreate}
	var values *starlark.Dict
	if err := c.unpack("table", &q.Table, "values", &values); err != nil {
		return nil, err
	}
	return r.askRow(q, values)
}

func (r *run) update(c call) (starlark.Value, error) {
	q := question{Op: opUpdate}
	var values *starlark.Dict
	if err := c.unpack("table", &q.Table, "uid", &q.UID, "values", &values); err != nil {
		return nil, err
	}
	return r.askRow(q, values)
}

func (r *run) delete(c call) (starlark.Value, error) {
	q := question{Op: opDelete, Strategy: "restrict"}
	if err := c.unpack("table", &q.Table, "uid", &q.UID, "strategy??", &q.Strategy); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"restrict", "cascade", "nullify"}, q.Strategy) {
		return nil, errors.New("db.delete: strategy must be restrict, cascade or nullify")
	}
	reply, err := r.ask(q, nil)
	return starlark.MakeInt(reply.Count), err
}

func (r *run) aggregate(c call) (starlark.Value, error) {
	q := question{Op: opAggregate}
	var metrics starlark.Iterable
	var groups starlark.Iterable = starlark.Tuple{}
	var where *starlark.Dict
	var limit starlark.Value
	if err := c.unpack("table", &q.Table, "metrics", &metrics, "group_by??", &groups, "where??", &where,
		"filter??", &q.Filter, "sort??", &q.Sort, "limit??", &limit, "timezone??", &q.Timezone, "having??", &q.Having); err != nil {
		return nil, err
	}
	for item := range starlark.Elements(metrics) {
		dict, ok := item.(*starlark.Dict)
		if !ok || !stringKeyed(dict) {
			return nil, errors.New(`db.aggregate: metrics must be a list such as [{"op": "sum", "column": "amount"}]`)
		}
		var metric Metric
		if err := starlark.UnpackArgs("db.aggregate: metric", nil, dict.Items(), "op", &metric.Op, "column??", &metric.Column, "as??", &metric.As); err != nil {
			return nil, err
		}
		q.Metrics = append(q.Metrics, metric)
	}
	for item := range starlark.Elements(groups) {
		group, ok := item.(starlark.String)
		if !ok {
			return nil, errors.New("db.aggregate: group_by must be a list of strings")
		}
		q.GroupBy = append(q.GroupBy, string(group))
	}
	return r.askRows(c, q, where, limit)
}

func stringKeyed(dict *starlark.Dict) bool {
	return !slices.ContainsFunc(dict.Keys(), func(key starlark.Value) bool { return key.Type() != "string" })
}
