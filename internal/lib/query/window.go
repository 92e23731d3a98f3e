package query

// The bits of a window's frame, from PostgreSQL's parsenodes.h. The bit for an end is twice that for a start.
const (
	frameWritten = 1 << iota
	frameRange
	frameRows
	frameGroups
	frameBetween
	startUnboundedPreceding
	_
	startUnboundedFollowing
	_
	startCurrentRow
	_
	startPreceding
	_
	startFollowing
	_
	excludeCurrentRow
	excludeGroup
	excludeTies
)

var frameWords = map[int]string{
	frameRange: " RANGE", frameRows: " ROWS", frameGroups: " GROUPS",
	startUnboundedPreceding: "UNBOUNDED PRECEDING", startUnboundedFollowing: "UNBOUNDED FOLLOWING", startCurrentRow: "CURRENT ROW",
	startPreceding: " PRECEDING", startFollowing: " FOLLOWING",
	excludeCurrentRow: " EXCLUDE CURRENT ROW", excludeGroup: " EXCLUDE GROUP", excludeTies: " EXCLUDE TIES",
}

func (w *writer) window(n *window, s *scope) string {
	sql := at(n.Location) + "("
	if n.Refname != "" {
		sql += quote(n.Refname)
	}
	sql += clause("PARTITION BY", sqlOf(w.exprs(n.PartitionClause, s))...) + w.orderBy(n.OrderClause, s, nil)
	frame := n.FrameOptions
	if frame&frameWritten == 0 {
		return sql + ")"
	}
	bound := func(bits int, offset *node) string {
		words := frameWords[bits&(startUnboundedPreceding|startUnboundedFollowing|startCurrentRow|startPreceding|startFollowing)]
		if offset == nil {
			return words
		}
		return w.expr(offset, s).sql + words
	}
	return sql + frameWords[frame&(frameRange|frameRows|frameGroups)] + " BETWEEN " + bound(frame, n.StartOffset) + " AND " + bound(frame>>1, n.EndOffset) +
		frameWords[frame&(excludeCurrentRow|excludeGroup|excludeTies)] + ")"
}
