// Package importer brings CSV and XLSX files into an app's tables, all or nothing.
package importer

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

const maxFileBytes = 1 << 30

// Options say how to read a file.
type Options struct {
	sheet.Options
	// FileName is what the person calls the file, if its path does not say. A CSV file's table is named after it.
	FileName string
}

// Sheet is a sheet, with the name suggested for its table. Its columns' names are fit for a new table too.
type Sheet struct {
	*sheet.Sheet
	Table string
}

// Inspect reads a file through and describes each sheet that is not empty. An ambiguous date or number is no error
// here: its column says so, and Import refuses it until the job settles it.
func Inspect(path string, options Options) ([]*Sheet, error) {
	file, err := open(path, options)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return scanAll(file, cmp.Or(options.FileName, path), func() error { return nil })
}

func open(path string, options Options) (*sheet.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return nil, fault.New(fault.TooLarge, "The file passes the limit of 1 GiB. Split it, and import each part.")
	}
	return sheet.Open(path, options.Options)
}

func scanAll(file *sheet.File, fileName string, tick func() error) ([]*Sheet, error) {
	var sheets []*Sheet
	var empty error
	taken := map[string]bool{}
	for _, name := range file.Sheets() {
		s, err := scan(file, name, fileName, tick)
		if errors.Is(err, sheet.ErrEmpty) {
			empty = err
			continue
		} else if err != nil {
			return nil, err
		}
		s.Table = sheet.Distinct(s.Table, taken)
		sheets = append(sheets, s)
	}
	if len(sheets) == 0 {
		return nil, empty
	}
	return sheets, nil
}

func scan(file *sheet.File, name, fileName string, tick func() error) (*Sheet, error) {
	s, err := file.Scan(name, tick)
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for _, column := range s.Columns {
		taken[column.Name] = true
	}
	for _, column := range s.Columns {
		if catalog.ReservedColumn(column.Name) {
			column.Name = sheet.Distinct(sourcePrefix+column.Name, taken)
		}
	}
	stem := strings.TrimSuffix(filepath.Base(fileName), filepath.Ext(fileName))
	if len(file.Sheets()) == 1 && name == "Sheet1" {
		name = ""
	}
	table := cmp.Or(sheet.Name(name, "table"), sheet.Name(stem, "table"), "records")
	if catalog.ReservedTable(table) {
		table = sourcePrefix + table
	}
	return &Sheet{s, table}, nil
}

// sourcePrefix goes before a name that an app may not use, such as created_at.
const sourcePrefix = "source_"
