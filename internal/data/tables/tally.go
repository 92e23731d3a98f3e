package tables

import (
	"context"
	"fmt"
	"strconv"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
)

// Tally counts the rows of a query and adds up some of their columns, ignoring its paging. It stops at atMost if that is set.
func (s Session) Tally(ctx context.Context, view *policy.View, q Query, summed []*catalog.Column, atMost int) (count int, sums catalog.Row, err error) {
	st, cells, figures := s.reading(view), "1", "count(*)"
	for i, field := range FieldsOf(summed...) {
		cells, figures = fmt.Sprintf("%s, %s AS c%d", cells, st.field(field), i), fmt.Sprintf("%s, sum(c%d)", figures, i)
	}
	where := st.matching(q.Filter, q.Equal)
	if atMost > 0 {
		where += " LIMIT " + strconv.Itoa(atMost)
	}
	found, err := st.all(ctx, "SELECT "+figures+" FROM (SELECT "+cells+st.from()+" WHERE "+where+") matched")
	if err != nil {
		return 0, nil, err
	}
	count, err = strconv.Atoi(*found[0][0])
	return count, catalog.RowOf(summed, found[0][1:]), err
}
