package page

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/internal/platform/fault"
	"remit/views/ui"
)

// A form that edits something stored sends back the values that it was opened with. Saving it is then a three-way
// merge of what was shown, what was typed, and what is stored now. "Theirs" is what someone else stored meanwhile.

const theirsKey = "theirs"

// Editor is Form for a form that edits something stored. It sends back what it showed, for Merge. stored must hold no secret.
func Editor(c echo.Context, action string, stored url.Values) ui.Form {
	form := Form(c, action, stored)
	if form.Shown = form.Values.Get(ui.ShownField); form.Shown == "" {
		form.Shown = Shown(stored)
	}
	return form
}

// Shown spells a form's values so that a browser sends them back unchanged.
func Shown(values url.Values) string {
	text, _ := json.Marshal(values) // strings cannot fail
	return base64.RawURLEncoding.EncodeToString(text)
}

// WasShown returns the values with which the posted form was opened, or nil if it is no Editor.
func WasShown(c echo.Context) (shown url.Values) {
	text, _ := base64.RawURLEncoding.DecodeString(Posted(c).Get(ui.ShownField))
	if json.Unmarshal(text, &shown) != nil {
		return nil
	}
	return shown
}

// Merge brings a posted Editor up to date with what is stored now, so that saving it changes only what the person
// changed. Where someone else has changed the same field it fails, and the field keeps what was typed.
func Merge(c echo.Context, stored url.Values) error {
	shown, typed := WasShown(c), Posted(c)
	if shown == nil {
		return nil
	}
	mine, others := changedIn(typed, shown), changedIn(stored, shown)
	clashes, theirs := map[string]string{}, map[string]string{}
	for _, name := range mine {
		if shown.Has(name) && !stored.Has(name) && !same(typed[name], nil) {
			clashes[name] = "was renamed or removed while this form was open, so nothing was saved. You typed: " + strings.Join(typed[name], ", ")
		}
	}
	for _, name := range others {
		merged, ok := stored[name], !slices.ContainsFunc(mine, func(own string) bool { return unitOf(own) == unitOf(name) })
		if !ok && isCheckboxGroup(name) {
			merged, ok = mergeCheckboxes(shown[name], typed[name], stored[name])
		}
		switch {
		case same(typed[name], stored[name]), clashes[name] != "":
		case ok && len(merged) == 0:
			typed.Del(name)
		case ok:
			typed[name] = merged
		default:
			theirs[name] = strings.Join(stored[name], ", ")
		}
	}
	typed.Set(ui.ShownField, Shown(stored))
	if len(clashes)+len(theirs) == 0 {
		return nil
	}
	refusal := Clash(c, theirs)
	maps.Copy(refusal.Fields, clashes)
	return refusal
}

// Clash refuses a form for fields that someone else has changed too, and has it show their version of each.
func Clash(c echo.Context, theirs map[string]string) *fault.Error {
	c.Set(theirsKey, theirs)
	fields := map[string]string{}
	for name := range theirs {
		fields[name] = "was also changed by someone else while this form was open, so nothing was saved. Saving again replaces their version"
	}
	return &fault.Error{Code: fault.Conflict, Message: "Someone else has changed this meanwhile.", Fields: fields}
}

// Clashes returns what is now stored for each input that both the person and someone else have changed, to different
// values. The arguments hold what is stored.
func (a Arguments) Clashes(c echo.Context) map[string]string {
	theirs := map[string]string{}
	for _, l := range a.leaves() {
		name, now := a.Prefix+l.name(), unixLines(l.text(Zone(c)))
		typed, was := Lines(c, name), Lines(c, ui.WasPrefix+name)
		if Posted(c).Has(name) && Posted(c).Has(ui.WasPrefix+name) && now != was && !l.shows(typed, was) && !l.shows(typed, now) {
			theirs[name] = now
		}
	}
	return theirs
}

// changedIn lists the fields in which values differ from those that were shown.
func changedIn(values, shown url.Values) []string {
	all := maps.Clone(shown)
	maps.Copy(all, values)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return same(values[name], shown[name]) })
}

// same ignores the order of ticks, the line breaks that a browser adds, and whether an empty field was sent at all.
func same(a, b []string) bool {
	tidy := func(values []string) (out []string) {
		for _, value := range values {
			if value != "" {
				out = append(out, unixLines(value))
			}
		}
		slices.Sort(out)
		return slices.Compact(out)
	}
	return slices.Equal(tidy(a), tidy(b))
}

// isCheckboxGroup reports whether a field is a group of checkboxes, of which two people may change different ones.
func isCheckboxGroup(name string) bool {
	kind, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"grants", "roles", "locks", "redact", "readonly"}, kind)
}

// unitOf names the group in which a field is merged. An endpoint's inputs are numbered, and removing one renumbers the
// rest, so they are one group. Any other field is its own.
func unitOf(name string) string {
	if strings.HasPrefix(name, "input.") {
		return "input"
	}
	return name
}

func mergeCheckboxes(shown, typed, stored []string) (merged []string, ok bool) {
	except := func(these, not []string) []string {
		return slices.DeleteFunc(slices.Clone(these), func(tick string) bool { return slices.Contains(not, tick) })
	}
	unticked := except(shown, typed)
	// If what the person unticked is gone and something new is there, it may have been renamed. Merging would keep it.
	if len(except(unticked, stored)) > 0 && len(except(stored, shown)) > 0 {
		return nil, false
	}
	return append(except(stored, unticked), except(except(typed, shown), stored)...), true
}

// Unsaved returns what the person changed in a posted form, for a page that cannot show them the form again. It takes
// only fields that say what they first held, which a secret's never does.
func Unsaved(c echo.Context) url.Values {
	typed, shown, unsaved := Posted(c), WasShown(c), url.Values{}
	for name, values := range typed {
		was, known := shown[name]
		if typed.Has(ui.ColumnPrefix + name) {
			was, known = typed[ui.WasPrefix+name], true
		}
		if known && !same(values, was) {
			unsaved[name] = values
		}
	}
	return unsaved
}
