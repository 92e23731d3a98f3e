package tables

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

// keyOrder replaces the uid that ends a sort with the table's real key, which has an index. Where a part of the key is
// hidden from the caller, or confidential, so is its order.
func keyOrder(view *policy.View, orders []Order) []Order {
	table := view.Table
	if !table.Attached() || !table.Source.Keyed() || slices.ContainsFunc(table.Columns, func(c *catalog.Column) bool { return c.Fixed() && !view.Opens(c.ID) }) {
		return orders
	}
	last := orders[len(orders)-1]
	orders = orders[:len(orders)-1]
	for _, part := range keyOf(table).parts {
		// The type is none of Remit's, so the value travels as PostgreSQL spells it.
		base := part.Base
		if part.Array {
			base += "[]"
		}
		last.Column = &catalog.Column{Name: rawName(part), Type: catalog.Type(" " + base), Required: true}
		orders = append(orders, last)
	}
	return orders
}

// place is a cursor on an attached table. It holds real keys, so it is sealed.
type place struct {
	Sort uint32 `json:"s"`
	// Keys are left out where they are too long, and then read again by UID.
	Keys []catalog.Cell `json:"k,omitempty"`
	UID  string         `json:"u,omitempty"`
	// Position counts from 1 in a table with no key, whose rows may be alike in everything else.
	Position int `json:"p,omitempty"`
}

func sealer(table *catalog.Table) cipher.AEAD {
	secret := sha256.Sum256([]byte("cursor" + table.Source.Salt))
	block, _ := aes.NewCipher(secret[:])           // the key has a valid length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and the block is AES
	return aead
}

func (r Record) sealedCursor() string {
	p := place{Sort: sortDigest(r.table, r.orders), Position: r.position}
	if keys := r.keys[:len(r.orders)]; r.position == 0 && slices.ContainsFunc(keys, tooLongForCursor) {
		p.UID = r.UID()
	} else if r.position == 0 {
		p.Keys = keys
	}
	encoded, _ := json.Marshal(p) // strings and numbers cannot fail
	return base64.RawURLEncoding.EncodeToString(sealer(r.table).Seal(nil, nil, encoded, nil))
}

func openCursor(table *catalog.Table, orders []Order, text string) (p place, err error) {
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		sealed, err = sealer(table).Open(nil, nil, sealed, nil)
	}
	if err != nil || json.Unmarshal(sealed, &p) != nil || p.Sort != sortDigest(table, orders) {
		return p, errBadCursor
	}
	return p, nil
}

var errBadCursor = fault.Field("cursor", "is not a next_cursor of this list with this sort")

// page is where a list of a table with no key starts: after skip rows, of which the last is at position.
type page struct{ skip, position, step int }

// pageOf finds the start of a list that pages by position.
func (s Session) pageOf(ctx context.Context, view *policy.View, q Query, orders []Order) (page, error) {
	var from place
	var err error
	if q.Cursor != "" {
		if from, err = openCursor(view.Table, orders, q.Cursor); err != nil {
			return page{}, err
		}
	}
	if !q.Backward {
		return page{from.Position, from.Position, 1}, nil
	}
	all, err := s.Count(ctx, view, q, 0)
	if from.Position == 0 || from.Position > all {
		from.Position = all + 1
	}
	return page{all + 1 - from.Position, from.Position, -1}, err
}

func (p page) offset() string {
	if p.skip == 0 {
		return ""
	}
	return " OFFSET " + strconv.Itoa(p.skip)
}
