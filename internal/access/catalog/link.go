package catalog

// CanName reports whether a column's values can name rows, and so be either end of a link.
func (c *Column) CanName() bool {
	return c.Type.Is().Searched || c.Type.Is().Whole || c.ID == UIDColumn
}

// LinkMatches is how linking a column's values to the rows of a table would come out.
type LinkMatches struct {
	// Matched and Missed count rows, and Values the different values that miss. A blank one is neither.
	Matched, Missed, Values int
	// Misses are the commonest of those values.
	Misses []LinkMiss
}

// LinkMiss is a value that Rows rows have, and that names no row, or as many as Candidates.
type LinkMiss struct {
	Text             string
	Rows, Candidates int
}
