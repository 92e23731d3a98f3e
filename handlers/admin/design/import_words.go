package design

import (
	"strings"

	"remit/internal/platform/fault"
)

// inPageWords points at the preview's inputs where the importer names a flag of the command.
func inPageWords(text string) string {
	return strings.NewReplacer(
		" with --date-order dmy or --date-order mdy", " beside that column",
		" with --decimal-mark point or --decimal-mark comma", " beside that column",
		"use --decimal-mark comma", "say so beside that column in the preview",
		" (--skip-unknown leaves such columns out)", " (choose one for it, or leave it out)",
		"Import into it without --create", "Choose it under Into",
		"say so with --no-header, or else name the header's line with --header-line", "say so under “If the file is misread”, or else name the header's line there",
		"with --totals drop or --totals keep", "under “If the file is misread”",
		"with --override-rules", "by ticking “Override the app's rules”",
		"--separator", "separator under “If the file is misread”",
		", as in --encoding windows-1252", " under “If the file is misread”",
	).Replace(text)
}

// importFailure is an importer's refusal as the page says it.
func importFailure(err error) error {
	failure := *fault.From(err)
	if failure.Transient() {
		return err
	}
	failure.Message = inPageWords(failure.Message)
	return &failure
}

func notesInPageWords(notes []string) {
	for i, note := range notes {
		notes[i] = inPageWords(note)
	}
}
