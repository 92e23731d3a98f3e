package expr_test

import (
	"fmt"
	"testing"

	"remit/internal/access/expr"
	"remit/internal/platform/postgres/pgtest"
)

func TestEachTypeComparesAsPostgreSQLDoes(t *testing.T) {
	db := pgtest.Open(t)
	if _, err := db.Pool.Exec(t.Context(), "CREATE EXTENSION citext; CREATE EXTENSION ltree; CREATE TYPE size AS ENUM ('low', 'it''s', 'high')"); err != nil {
		t.Fatal(err)
	}
	for sqlType, c := range map[string]struct {
		order  expr.Order
		values []string
	}{
		"size":   {expr.Order{Type: expr.Declared, Values: []string{"low", "it's", "high"}}, []string{"high", "low", "it's"}},
		"citext": {expr.Order{Type: expr.Caseless}, []string{"Ann", "ann", "Bob", "ANNE"}},
		"bpchar": {expr.Order{Type: expr.Padded}, []string{"de", "de ", "dea"}},
		"ltree":  {expr.Order{Type: expr.Labels}, []string{"a.b", "a", "a0", "a.b.c"}},
		"interval": {expr.Order{Type: expr.Interval, Cast: "interval"}, []string{"9 days", "10 days", "216:00:00", "-1 days +02:00:00", "1 year 2 mons", "420 days",
			"1.5 hours", "90 min", "P1Y2M", "PT1H30M", "2 weeks ago", "-00:00:00.5", "5400", "1d 2h"}},
		"time":    {expr.Order{Type: expr.Clock, Cast: "time"}, []string{"9:00", "09:00:00", "10:00", "24:00:00", "12:30 am", "9:00 PM", "21:00:00.5"}},
		"timetz":  {expr.Order{Type: expr.ZoneClock, Cast: "timetz"}, []string{"09:00+02", "07:00:00+00", "07:00", "08:00-05:30", "00:30+14", "23:00-12"}},
		"inet":    {expr.Order{Type: expr.Network, Cast: "inet"}, []string{"9.0.0.1", "10.0.0.1", "10.0.0.1/32", "10.9.0.0/8", "10.0.0.0/16", "10.0.0.2/8", "::1", "2001:DB8::1"}},
		"macaddr": {expr.Order{Type: expr.Hardware, Cast: "macaddr"}, []string{"08:00:2b:01:02:03", "08-00-2B-01-02-03", "0A002B010203"}},
		"uuid":    {expr.Order{Type: expr.UUID, Cast: "uuid"}, []string{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "B0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}},
	} {
		scope := expr.Scope{Location: berlin, Resolve: func([]string) (expr.Field, error) { return expr.Field{Kind: expr.Text, Order: &c.order}, nil }}
		for _, literal := range c.values {
			for _, test := range []string{"= %s", "!= %s", "< %s", ">= %s", "IN (%s)"} {
				test = fmt.Sprintf(test, expr.Quote(literal))
				parsed, err := expr.Parse("x " + test)
				if err != nil {
					t.Fatal(err)
				}
				condition, err := parsed.Check(scope)
				if err != nil {
					t.Fatalf("%s %s: %v", sqlType, test, err)
				}
				args := []any{c.values}
				sql := condition.SQL(now, func([]string) string { return "x" }, func(text string) string {
					args = append(args, text)
					return fmt.Sprint("$", len(args))
				})
				var got, want []bool
				if err := db.Pool.QueryRow(t.Context(), "SELECT array_agg("+sql+" IS TRUE), array_agg(x::"+sqlType+" "+test+") FROM unnest($1::text[]) x", args...).Scan(&got, &want); err != nil {
					t.Fatalf("%s as %s: %v", test, sql, err)
				}
				for i, text := range c.values {
					value, _ := expr.ParseValue(expr.Text, text)
					if holds := condition.Holds(now, func([]string) expr.Value { return value }); holds != want[i] || got[i] != want[i] {
						t.Errorf("%s '%s' %s is %t, but the evaluator says %t and the SQL %t", sqlType, text, test, want[i], holds, got[i])
					}
				}
			}
		}
	}
}
