package sheet

import "strings"

// Row is a row's cells, without the spaces around them, and the line on which it starts.
type Row struct {
	Line  int
	Cells []string

	// details is empty if no cell has any.
	details []detail
	hidden  bool
}

// detail is what a file says of a cell besides its text.
type detail struct {
	// written is the text to the letter, where that is not the cell's. It is also set for text that is there but empty.
	written *string
	// number says that a workbook stores a number, and sum that this adds up the cells above it.
	number, sum bool
	// unit is the currency or other unit that the number is shown in.
	unit string
	// span is how many cells to the right are merged with this one.
	span int
	// carried says that the value is that of a cell above, with which this one is merged.
	carried bool
	// problem says why the cell has no value to read.
	problem string
}

func (r Row) detail(i int) detail {
	if i < len(r.details) {
		return r.details[i]
	}
	return detail{}
}

func (r Row) cell(i int) string {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return ""
}

// unit returns the currency or other unit of a cell's number, if it has one.
func (r Row) unit(i int) string {
	if n, ok := parseNumber(r.cell(i)); ok && !r.detail(i).number {
		return n.currency
	}
	return r.detail(i).unit
}

// set gives a cell its text, lengthening the row if need be.
func (r *Row) set(i int, text string, d detail) {
	for len(r.Cells) <= i {
		r.Cells = append(r.Cells, "")
	}
	r.Cells[i] = text
	for d != (detail{}) && len(r.details) <= i {
		r.details = append(r.details, detail{})
	}
	if i < len(r.details) {
		r.details[i] = d
	}
}

// Written returns a cell to the letter, with any spaces around it.
func (r Row) Written(i int) string {
	if written := r.detail(i).written; written != nil {
		return *written
	}
	return r.cell(i)
}

// follows reports whether a row comes right after another, with no empty line between.
func (r Row) follows(above Row) bool {
	return r.Line <= above.Line+1+strings.Count(strings.Join(above.Cells, ""), "\n")
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}
