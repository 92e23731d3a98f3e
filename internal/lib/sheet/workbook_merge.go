package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
)

const maxMerges = 1_000_000

var mergeTag = regexp.MustCompile(`^(?:\w+:)?mergeCell\s[^>]*?ref\s*=\s*["']([^"':]+):([^"']+)["']`)

// merge is a block of cells that show as one. Its value is that of the first.
type merge struct{ top, bottom, left, right int }

// merges follows a sheet's merged cells down its rows.
type merges struct {
	coming []merge
	open   []openMerge
}

type openMerge struct {
	merge
	text   string
	detail detail
}

func (w *workbook) merges(sheet string) (m *merges, err error) {
	if _, known := w.merged[sheet]; !known {
		w.merged[sheet], err = w.readMerges(w.parts[sheet])
	}
	return &merges{coming: w.merged[sheet]}, err
}

// readMerges skims the tags of a sheet, which lists its merged cells after all its rows.
func (w *workbook) readMerges(part string) (found []merge, err error) {
	file, err := w.open(part)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for in := bufio.NewReader(file); ; {
		tag, err := in.ReadSlice('<')
		if errors.Is(err, io.EOF) {
			slices.SortFunc(found, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
			return found, nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if !bytes.Contains(tag, []byte("mergeCell")) {
			continue
		}
		if corners := mergeTag.FindSubmatch(tag); corners != nil {
			top, left, firstErr := place(string(corners[1]))
			bottom, right, lastErr := place(string(corners[2]))
			if err := cmp.Or(firstErr, lastErr); err != nil {
				return nil, err
			}
			if found = append(found, merge{top, bottom, left, right}); len(found) > maxMerges {
				return nil, errors.New("a sheet has more than 1,000,000 blocks of merged cells")
			}
		}
	}
}

// apply gives a block's value to each of its rows, in its first column, and reports whether the row has a value of
// its own. What the other cells held before they were merged is not shown, and is dropped.
func (m *merges) apply(row *Row) bool {
	for ; len(m.coming) > 0 && m.coming[0].top <= row.Line; m.coming = m.coming[1:] {
		block := openMerge{merge: m.coming[0]}
		if block.top == row.Line {
			block.text, block.detail = row.cell(block.left), row.detail(block.left)
		}
		block.detail.span = block.right - block.left
		m.open = append(m.open, block)
	}
	m.open = slices.DeleteFunc(m.open, func(block openMerge) bool { return block.bottom < row.Line })
	for _, block := range m.open {
		for i := block.left; i <= min(block.right, len(row.Cells)-1); i++ {
			if i > block.left || row.Line > block.top {
				row.set(i, "", detail{})
			}
		}
	}
	if filled(row.Cells) == 0 {
		return false
	}
	for _, block := range m.open {
		if block.text != "" {
			block.detail.carried = row.Line > block.top
			row.set(block.left, block.text, block.detail)
		}
	}
	for last := len(row.Cells) - 1; row.Cells[last] == "" && row.detail(last).written == nil; last-- {
		row.Cells = row.Cells[:last]
	}
	return true
}
