package plot

import (
	"encoding/xml"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// textWidth estimates, a little generously, the width of text in Arial at the body size.
func textWidth(text string) float64 {
	total := 0.0
	for _, r := range text {
		total += runeWidth(r)
	}
	return total
}

func runeWidth(r rune) float64 {
	ems := 0.56
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.Is(unicode.Mn, r):
		ems = 0
	case strings.ContainsRune(" .,:;'!|/()-fijlrtI", r):
		ems = 0.3
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth || strings.ContainsRune("W@…—\uFFFD", r):
		ems = 1.05
	case strings.ContainsRune("mwM%", r):
		ems = 0.86
	case unicode.IsUpper(r) || r == '&':
		ems = 0.73
	case r > unicode.MaxLatin1:
		ems = 0.62
	}
	return ems * fontSize
}

func widest(texts []string) float64 {
	most := 0.0
	for _, text := range texts {
		most = max(most, textWidth(text))
	}
	return most
}

// fitting returns the length in bytes of the longest start of text that fits the room.
func fitting(text string, room float64) int {
	for i, r := range text {
		room -= runeWidth(r)
		if room < -0.01 {
			return i
		}
	}
	return len(text)
}

// shorten cuts text to fit the room, marking the cut.
func shorten(text string, room float64) string {
	if fitting(text, room) == len(text) {
		return text
	}
	return strings.TrimSpace(text[:fitting(text, room-runeWidth('…'))]) + "…"
}

// wrap breaks text into lines that fit the room, at spaces where it can. The last line allowed is shortened.
func wrap(text string, room float64, maxLines int) []string {
	var lines []string
	for len(lines) < maxLines-1 {
		end := fitting(text, room)
		if end == len(text) {
			break
		}
		if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
			end = space
		}
		lines, text = append(lines, text[:end]), strings.TrimSpace(text[end:])
	}
	return append(lines, shorten(text, room))
}

// escape makes text safe in XML. Characters that XML cannot hold become U+FFFD.
func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a Builder never fails
	return out.String()
}
