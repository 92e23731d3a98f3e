package catalog

import (
	"slices"
	"testing"
)

func TestWhichRetypesAreLossless(t *testing.T) {
	for _, c := range []struct {
		from, to     Type
		fits, sameID bool
	}{
		{TypeInteger, TypeDecimal, true, true},
		{TypeEnum, TypeText, true, true},
		{TypeJSON, TypeText, true, false},
		{TypeDate, TypeTimestamp, true, false},
		{TypeDecimal, TypeJSON, true, false},
		{TypeDecimal, TypeInteger, false, false},
		{TypeTimestamp, TypeDate, false, false},
		{TypeText, TypeDecimal, false, false},
		{TypeText, TypeJSON, false, false},
	} {
		if fits, same := c.from.Fits(c.to), c.from.SpelledAs(c.to); fits != c.fits || same != c.sameID {
			t.Errorf("%s to %s: fits %t, spelled alike %t", c.from, c.to, fits, same)
		}
	}
}

func TestAColumnIsFollowedThroughItsRetypes(t *testing.T) {
	app := App{Retired: map[ID]Retired{10: {Became: 11, As: TypeTimestamp}, 11: {Became: 12}, 20: {}}}
	if got := app.Lineage(12); !slices.Equal(got, []ID{12, 11, 10}) {
		t.Errorf("its lineage is %v", got)
	}
	for id, want := range map[ID][2]ID{10: {12, 11}, 11: {12, 11}, 12: {12, 12}, 20: {20, 20}} {
		if got := [2]ID{app.Successor(id), app.Carried(id)}; got != want {
			t.Errorf("%d: its successor, and how far it was carried: got %v, want %v", id, got, want)
		}
	}
}
