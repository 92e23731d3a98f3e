package tables

import (
	"context"
	"fmt"

	"remit/internal/access/policy"
)

// referredFromOutside names the tables beyond the app's own that refer to a row which the undo would delete. Their keys
// may cascade, and nothing would bring their rows back.
func (c copied) referredFromOutside(ctx context.Context, view *policy.View) (lines []string, err error) {
	keys, err := c.keysTo(ctx, view)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		rows, how := "", "may be"
		if key.Readable {
			rows, how = " JOIN "+quote(key.Schema)+"."+quote(key.Table)+" c ON "+key.Join, "is now"
		}
		var referred bool
		err := c.DB.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s j JOIN %s t ON t.uid = j.row_uid%s WHERE j.before IS NULL)",
			c.entries(c.table), relation(c.app, c.table), rows)).Scan(&referred)
		if err != nil {
			return nil, err
		}
		if referred {
			lines = append(lines, fmt.Sprintf("a row of %s %s referred to by rows of %s.%s", c.table.Name, how, key.Schema, key.Table))
		}
	}
	return lines, nil
}
