package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

func TestMain(m *testing.M) {
	ServeIfChild()
	os.Exit(m.Run())
}

func newPool(tb testing.TB) *Pool {
	pool := NewPool()
	tb.Cleanup(pool.Close)
	return pool
}

// handler makes a script of the lines of handle's body. The first of them is line 2.
func handler(lines ...string) string {
	return "def handle(input):\n    " + strings.Join(lines, "\n    ") + "\n"
}

func field(name string, kind catalog.Type, text string) Field {
	return Field{Name: name, Type: kind, Cell: &text}
}

// failureOf returns what the caller is shown of a script's failure, and what an admin is.
func failureOf(t *testing.T, err error) (*fault.Error, *Error) {
	t.Helper()
	shown, isFault := errors.AsType[*fault.Error](err)
	cause, hasCause := errors.AsType[*Error](err)
	if !isFault || !hasCause {
		t.Fatalf("got %v, want a script's failure", err)
	}
	return shown, cause
}

func wantResult(t *testing.T, pool *Pool, request Request, host Host, want string) {
	t.Helper()
	got, err := pool.Run(t.Context(), request, host)
	if err != nil || string(got) != want {
		t.Errorf("%sgave %s, %v (%v), want %s", request.Source, got, err, errors.Unwrap(err), want)
	}
}

// summerNight is 00:30 on Wednesday 1 July in Berlin, and still June in UTC.
func summerNight(t *testing.T, source string) Request {
	t.Helper()
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return Request{Source: source, Now: time.Date(2026, 6, 30, 22, 30, 0, 0, time.UTC), Location: berlin}
}

// fakeHost answers with the rows that it holds for a table, and notes what it was asked.
type fakeHost struct {
	tables map[string][]Row
	// during runs inside each call, and gives that call's error.
	during func() error
	calls  []string
}

func (h *fakeHost) note(format string, args ...any) error {
	h.calls = append(h.calls, fmt.Sprintf(format, args...))
	if h.during == nil {
		return nil
	}
	return h.during()
}

func members(object exactjson.Value) []string {
	var pairs []string
	for _, item := range object.Items {
		pairs = append(pairs, item.Key+"="+item.Text)
	}
	return pairs
}

func describe(q Query) string {
	return fmt.Sprintf("%s %v %q %q %d", q.Table, members(q.Where), q.Filter, q.Sort, q.Limit)
}

func (h *fakeHost) first(table string) Row {
	if len(h.tables[table]) == 0 {
		return nil
	}
	return h.tables[table][0]
}

func (h *fakeHost) Get(_ context.Context, table, uid string) (Row, error) {
	return h.first(table), h.note("get %s %s", table, uid)
}

func (h *fakeHost) List(_ context.Context, query Query) ([]Row, error) {
	return h.tables[query.Table], h.note("list %s", describe(query))
}

func (h *fakeHost) Create(_ context.Context, table string, values exactjson.Value) (Row, error) {
	return Row{field("uid", catalog.TypeText, "new")}, h.note("create %s %v", table, members(values))
}

func (h *fakeHost) Update(_ context.Context, table, uid string, values exactjson.Value) (Row, error) {
	return h.first(table), h.note("update %s %s %v", table, uid, members(values))
}

func (h *fakeHost) Delete(_ context.Context, table, uid, strategy string) (int, error) {
	return 1, h.note("delete %s %s %s", table, uid, strategy)
}

func (h *fakeHost) Aggregate(_ context.Context, a Aggregation) ([]Row, error) {
	return h.tables[a.Table], h.note("aggregate %s %v %v %q", describe(a.Query), a.Metrics, a.GroupBy, a.Timezone)
}
