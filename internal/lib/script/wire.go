package script

import (
	"context"
	"fmt"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
)

// Parent and child exchange gobs over the child's standard input and output. The parent sends a job; the child sends
// any number of questions, each of which gets an answer, and then an outcome.

type toChild struct {
	Job    job
	Answer answer
}

// toParent has one of its fields set.
type toParent struct {
	Question *question
	Outcome  *outcome
}

type job struct {
	Source    string
	Input     wireRow
	NowMicros int64
	Zone      string
	Caller    Caller
}

type operation int

const (
	opGet operation = iota + 1
	opList
	opCreate
	opUpdate
	opDelete
	opAggregate
)

type question struct {
	Op                                                   operation
	Table, UID, Filter, Sort, Strategy, Timezone, Having string
	// Dict is the values of a write or the where of a read, as JSON.
	Dict    []byte
	Limit   int
	Metrics []Metric
	GroupBy []string
}

// size is about as many bytes as the question would take as JSON.
func (q question) size() int {
	size := len(q.Table) + len(q.UID) + len(q.Filter) + len(q.Sort) + len(q.Timezone) + len(q.Having) + len(q.Dict)
	for _, metric := range q.Metrics {
		size += len(metric.Op) + len(metric.Column) + len(metric.As) + len(`{"op":""},`)
	}
	for _, group := range q.GroupBy {
		size += len(group) + len(`"",`)
	}
	return size
}

type answer struct {
	Rows   []wireRow
	Count  int
	Failed bool
}

type ending int

const (
	returned ending = iota + 1
	refused
	// overran is a failure at a limit, whose detail quotes no data.
	overran
	broke
)

type outcome struct {
	Ending  ending
	Result  []byte
	Failure Error
	// Bloated says that the child has grown, and should make way for a fresh one.
	Bloated bool
}

// wireField spells null out, because gob would turn a pointer to an empty string into nil.
type wireField struct {
	Name string
	Type catalog.Type
	Text string
	Null bool
}

type wireRow []wireField

func (r Row) wire() wireRow {
	fields := make(wireRow, len(r))
	for i, field := range r {
		fields[i] = wireField{Name: field.Name, Type: field.Type, Null: field.Cell == nil}
		if field.Cell != nil {
			fields[i].Text = *field.Cell
		}
	}
	return fields
}

// putTo has host answer the question.
func (q question) putTo(ctx context.Context, host Host) (reply answer, err error) {
	var dict exactjson.Value
	if q.Dict != nil {
		if dict, err = exactjson.Parse(q.Dict); err != nil {
			return reply, err
		}
	}
	query := Query{Table: q.Table, Where: dict, Filter: q.Filter, Sort: q.Sort, Limit: q.Limit}
	var row Row
	var rows []Row
	switch q.Op {
	case opGet:
		row, err = host.Get(ctx, q.Table, q.UID)
	case opList:
		rows, err = host.List(ctx, query)
	case opCreate:
		row, err = host.Create(ctx, q.Table, dict)
	case opUpdate:
		row, err = host.Update(ctx, q.Table, q.UID, dict)
	case opDelete:
		reply.Count, err = host.Delete(ctx, q.Table, q.UID, q.Strategy)
	case opAggregate:
		rows, err = host.Aggregate(ctx, Aggregation{Query: query, Metrics: q.Metrics, GroupBy: q.GroupBy, Having: q.Having, Timezone: q.Timezone})
	default:
		err = fmt.Errorf("script: unknown operation %d", q.Op)
	}
	if row != nil {
		rows = []Row{row}
	}
	for _, row := range rows {
		reply.Rows = append(reply.Rows, row.wire())
	}
	return reply, err
}
