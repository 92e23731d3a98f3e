package tables

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// maxKeyLength is the longest sort key, in bytes, that a cursor carries.
const maxKeyLength = 500

// cursor is a place in a sorted list. It holds only values that the caller was allowed to sort by.
type cursor struct {
	Sort uint32 `json:"s"`
	// Keys are the sort keys of the row at that place. Where they are too long, only the last, its uid, is kept.
	Keys []catalog.Cell `json:"k"`
}

// sortDigest tells one sort from another. Walking the same sort backward gives the same digest.
func sortDigest(table *catalog.Table, orders []Order) uint32 {
	text := strconv.Itoa(int(table.ID))
	for _, order := range orders {
		text += order.Name() + strconv.FormatBool(order.Descending != order.nullsFirst)
	}
	return crc32.ChecksumIEEE([]byte(text))
}

func tooLongForCursor(key catalog.Cell) bool { return key != nil && len(*key) > maxKeyLength }

func encodeCursor(table *catalog.Table, orders []Order, keys []catalog.Cell) string {
	if slices.ContainsFunc(keys, tooLongForCursor) {
		keys = keys[len(keys)-1:]
	}
	encoded, _ := json.Marshal(cursor{sortDigest(table, orders), keys}) // strings and a number cannot fail
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// decodeCursor returns the sort keys of the place that text marks.
func (s Session) decodeCursor(ctx context.Context, view *policy.View, orders []Order, text string) ([]catalog.Cell, error) {
	if view.Table.Attached() {
		p, err := openCursor(view.Table, orders, text)
		if err != nil || p.UID == "" {
			return p.Keys, err
		}
		return s.keysOfRow(ctx, view, orders, p.UID)
	}
	var c cursor
	encoded, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(encoded, &c) != nil || c.Sort != sortDigest(view.Table, orders) ||
		(len(c.Keys) != 1 && len(c.Keys) != len(orders)) || c.Keys[len(c.Keys)-1] == nil {
		return nil, errBadCursor
	}
	for i, key := range c.Keys {
		column := orders[len(orders)-len(c.Keys)+i].Column
		// Plain SQL can store numbers that no call can.
		if key == nil || column.Type.Is().Fractional && slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, *key) {
			continue
		}
		canonical, err := column.Parse(*key)
		if err != nil {
			return nil, errBadCursor
		}
		c.Keys[i] = &canonical
	}
	if len(c.Keys) == len(orders) {
		return c.Keys, nil
	}

	return s.keysOfRow(ctx, view, orders, *c.Keys[0])
}

// keysOfRow reads the sort keys that were too long for a cursor.
func (s Session) keysOfRow(ctx context.Context, view *policy.View, orders []Order, uid string) ([]catalog.Cell, error) {
	fields := make([]policy.Field, len(orders))
	for i, order := range orders {
		fields[i] = order.Field
	}
	rows, err := s.Fetch(ctx, view, view.Rows(catalog.List), fields, uid)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fault.New(fault.Conflict, "The row at which this cursor stopped is gone. List again from the start.")
	}
	return rows[0], nil
}
