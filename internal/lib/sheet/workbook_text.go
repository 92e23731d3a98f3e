package sheet

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

const maxSharedTexts = 20_000_000

// A workbook writes _x000B_ for a character that XML cannot hold, and so _x005F_ for an underscore before an x.
var (
	escaped    = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)
	unwritable = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]|_x[0-9A-Fa-f]{4}`)
)

func escapeText(text string) string {
	return unwritable.ReplaceAllStringFunc(text, func(found string) string {
		runes := []rune(found)
		return fmt.Sprintf("_x%04X_%s", runes[0], string(runes[1:]))
	})
}

func unescapeText(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escaped.ReplaceAllStringFunc(text, func(found string) string {
		code, _ := strconv.ParseUint(found[2:6], 16, 16) // the pattern has checked it
		return string(rune(code))
	})
}

// richText is text in one piece, or in runs of different fonts. A guide to its pronunciation is no part of it.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t richText) String() string { return unescapeText(t.Plain + strings.Join(t.Runs, "")) }

// sharedTexts are those to which cells refer by number. They wait in a temporary file, end to end.
type sharedTexts struct {
	file   *os.File
	bounds []uint32
}

func (w *workbook) readTexts(part string) (err error) {
	if part == "" {
		return nil
	}
	t := &w.texts
	if t.file, err = os.CreateTemp("", "remit-texts-"); err != nil {
		return err
	}
	if err := os.Remove(t.file.Name()); err != nil {
		return err
	}
	t.bounds = []uint32{0}
	out := bufio.NewWriter(t.file)
	var text richText
	err = elements(w, part, "si", &text, func() error {
		if len(t.bounds) > maxSharedTexts {
			return errors.New("it holds more than 20,000,000 different texts")
		}
		n, err := out.WriteString(text.String())
		t.bounds = append(t.bounds, t.bounds[len(t.bounds)-1]+uint32(n))
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

func (t *sharedTexts) at(number string) (string, error) {
	i, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil || i < 0 || i >= len(t.bounds)-1 {
		return "", errors.New("a cell refers to a text that is not there")
	}
	text := make([]byte, t.bounds[i+1]-t.bounds[i])
	_, err = t.file.ReadAt(text, int64(t.bounds[i]))
	return string(text), err
}

func (t *sharedTexts) close() error {
	if t.file == nil {
		return nil
	}
	return t.file.Close()
}
