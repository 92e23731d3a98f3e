package importer

import (
	"fmt"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/lib/sheet"
)

// Job is one import.
type Job struct {
	Path    string
	Options Options
	// App is the app to import into, unless NewApp is set.
	App uuid.UUID
	// NewApp is an app to create along with its tables. Its roles may name the tables to come.
	NewApp *catalog.App
	// Targets say where each sheet goes. With none, every sheet becomes a new table as Inspect describes it.
	Targets []Target
	// OverrideRules lets the import go ahead though rules match its rows. The log says which.
	OverrideRules bool
	// Commit is the gate's. An import into an attached table needs it.
	Commit Commit
	// Progress, if set, is called on Import's goroutine at the start of each phase and every 10,000 rows.
	Progress func(Progress)
}

// Target is where one sheet goes.
type Target struct {
	// Sheet may be empty if only one sheet holds anything.
	Sheet string
	// Table is the sheet's suggested name if empty.
	Table string
	// Create makes the table, which must not exist yet.
	Create bool
	// Key names a column, or uid, by which rows update those that match. In a new table it becomes unique.
	Key string
	// SkipUnknown leaves out the columns that an existing table lacks, where they would be an error.
	SkipUnknown bool
	// Columns holds corrections, each under its column's suggested name or its header.
	Columns map[string]Override
}

// Override corrects what was inferred about a column. A zero field changes nothing.
type Override struct {
	Skip bool
	// Name is the new column's name, or the existing column to fill.
	Name string
	// Type is for a new table. An enum takes the values that the file has.
	Type catalog.Type
	// MatchTable makes the column a reference, <thing>_uid, to the rows of that table that its cells name. The table
	// may be another of the same job, or the column's own.
	MatchTable string
	// MatchColumn is the column that the cells are matched to. By default it is uid for cells that are uids, else a
	// column named like this one, else the one by which people know a row.
	MatchColumn string
	DateOrder   sheet.DateOrder
	DecimalMark sheet.DecimalMark
}

// Phase is a part of an import.
type Phase string

const (
	// Reading learns the file's types. Its total is not known yet.
	Reading Phase = "reading"
	Copying Phase = "copying"
	// Saving checks the rows against the tables and stores them. It has no steps to count.
	Saving Phase = "saving"
)

// Progress is how far a phase has come, in rows of all sheets.
type Progress struct {
	Phase       Phase
	Rows, Total int
}

// Report is what an import did.
type Report struct {
	App    *catalog.App
	Tables []TableReport
	// Action is the entry in the log by which it can be undone. It is zero if no row was written.
	Action uuid.UUID
	// Invitations holds, by email, the path of the link for each of a new app's members who had no account.
	Invitations map[string]string
}

// TableReport is what became of one sheet.
type TableReport struct {
	Sheet, Table                string
	New                         bool
	Created, Updated, Unchanged int
	// Notes say what was left out or assumed. They can quote cells, and should be shown.
	Notes []string
}

// Rows counts the sheet's rows.
func (r TableReport) Rows() int { return r.Created + r.Updated + r.Unchanged }

func (r TableReport) String() string {
	return fmt.Sprintf("%s: %d created, %d updated, %d unchanged", r.Table, r.Created, r.Updated, r.Unchanged)
}

// Percent is how far the phase has come, or 0 where that cannot be counted.
func (p Progress) Percent() int {
	if p.Phase != Copying || p.Total == 0 {
		return 0
	}
	return 100 * p.Rows / p.Total
}

func (p Progress) String() string {
	switch p.Phase {
	case Reading:
		return fmt.Sprintf("Reading the file: %d rows so far", p.Rows)
	case Copying:
		return fmt.Sprintf("Copying: %d of %d rows", p.Rows, p.Total)
	case Saving:
	}
	return fmt.Sprintf("Checking and saving %d rows", p.Total)
}
