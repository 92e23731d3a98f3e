package database

import "context"

// HoldSource keeps a source from being removed, or given another URL, until tx ends. Whatever another node has just done
// to it, a visit then goes by what is stored.
func (tx *Tx) HoldSource(ctx context.Context, name string) error {
	if err := tx.Lock(ctx, "remit.source."+name); err != nil {
		return err
	}
	return tx.db.RefreshSources(ctx, tx)
}
