package sheet

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"remit/internal/platform/fault"
)

// maxUnzipped bounds what a workbook may unpack to.
const maxUnzipped = 4<<30 - 1

// workbook is an XLSX file, read as a stream. excelize will not do: its streamed cells come without their type, style
// and formula, its number formats round, and it takes a sheet that breaks off for a shorter one.
type workbook struct {
	archive *zip.ReadCloser
	visible []string
	parts   map[string]string // by the sheet's name
	merged  map[string][]merge
	formats []cellFormat // by style
	texts   sharedTexts
	// from1904 says that days are counted as on early Macs.
	from1904 bool
	// uncomputed says that the program which wrote it left the formulas for a spreadsheet to work out.
	uncomputed bool
}

func openWorkbook(file string) (*workbook, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, damaged(err)
	}
	w := &workbook{archive: archive, parts: map[string]string{}, merged: map[string][]merge{}}
	if err := w.read(); err != nil {
		w.Close()
		return nil, damaged(err)
	}
	return w, nil
}

func damaged(err error) error {
	return &fault.Error{Code: fault.Invalid, Cause: err, Message: "The file cannot be read as an XLSX workbook: " + fault.Shorten(err.Error(), 200) + "."}
}

func (w *workbook) Close() error { return errors.Join(w.archive.Close(), w.texts.close()) }

func (w *workbook) sheets() []string { return slices.Clone(w.visible) }

// read takes in all but the sheets' cells.
func (w *workbook) read() error {
	var size uint64
	for _, file := range w.archive.File {
		if size += min(file.UncompressedSize64, maxUnzipped+1); size > maxUnzipped {
			return errors.New("it unpacks to more than 4 GiB")
		}
	}
	top, err := w.links("")
	if err != nil {
		return err
	}
	links, err := w.links(top["officeDocument"])
	if err != nil {
		return err
	}
	var book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	err = elements(w, top["officeDocument"], "workbook", &book, func() error { return nil })
	if err != nil {
		return err
	}
	w.from1904, w.uncomputed = book.Properties.From1904, book.Calculation.OnLoad
	for _, sheet := range book.Sheets {
		if sheet.State == "" || sheet.State == "visible" {
			w.visible, w.parts[sheet.Name] = append(w.visible, sheet.Name), links[sheet.Link]
		}
	}
	if len(w.visible) == 0 {
		return errors.New("it has no visible sheet")
	}
	return errors.Join(w.readFormats(links["styles"]), w.readTexts(links["sharedStrings"]))
}

// links returns the parts that a part refers to, both by the link's id and by its kind.
func (w *workbook) links(from string) (map[string]string, error) {
	folder, name := path.Split(from)
	links := map[string]string{}
	var link struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	}
	return links, elements(w, folder+"_rels/"+name+".rels", "Relationship", &link, func() error {
		part, absolute := strings.CutPrefix(strings.ReplaceAll(link.Target, `\`, "/"), "/")
		if !absolute {
			part = path.Join(folder, part)
		}
		links[link.ID], links[path.Base(link.Type)] = part, part
		return nil
	})
}

func (w *workbook) open(part string) (io.ReadCloser, error) {
	for _, file := range w.archive.File {
		if strings.EqualFold(strings.ReplaceAll(file.Name, `\`, "/"), part) {
			return file.Open()
		}
	}
	return nil, errors.New("it lacks the part " + part)
}

// elements decodes each element of some name in a part, in turn, and calls visit after each.
func elements[T any](w *workbook, part, name string, into *T, visit func() error) error {
	file, err := w.open(part)
	if err != nil {
		return err
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file}
	for decoder := xml.NewDecoder(limited); ; {
		limited.N = maxRowBytes
		token, err := decoder.Token()
		start, _ := token.(xml.StartElement)
		if start.Name.Local == name {
			*into = *new(T)
			err = decoder.DecodeElement(into, &start)
		}
		switch {
		case limited.N == 0:
			return errors.New("a " + name + " passes the limit of 16 MiB")
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && start.Name.Local == name:
			err = visit()
		}
		if err != nil {
			return err
		}
	}
}
