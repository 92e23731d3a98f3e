package policy

import (
	"regexp"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

const hostPattern = `(?:[\pL\pN_](?:[\pL\pN_.-]*[\pL\pN_])?|\[[0-9a-f:.]+\])`

// patternForms has, for each outbound tool, the patterns that can match one of its recipients.
var patternForms = map[string]struct {
	*regexp.Regexp
	words string
}{
	catalog.SendEmail:    {regexp.MustCompile(`^(?:[^\s,;<>@*:]*@)?` + hostPattern + `$`), "one address or one domain, such as acme.example"},
	catalog.SendSlack:    {regexp.MustCompile(`^[#@]?[\pL\d][\pL\d._-]*$`), "one channel such as #wins, or the id of a channel or a user"},
	catalog.SendSMS:      {regexp.MustCompile(`^\+[0-9 ]*\*?$`), "one number or prefix with its country code, such as +49"},
	catalog.CallExternal: {regexp.MustCompile(`^` + hostPattern + `(?::[0-9]{1,5})?$`), "one host such as api.example.com, with its port only if that is unusual"},
}

// CheckPatterns refuses a pattern that can match no recipient of an outbound tool or, with no tool, of any.
func CheckPatterns(tool string, patterns []string) error {
	for _, pattern := range patterns {
		tidy, fits, wanted := tidyPattern(pattern), false, "one address, domain, channel, phone prefix or host"
		for name, form := range patternForms {
			if name == tool {
				wanted = form.words
			}
			fits = fits || (tool == "" || name == tool) && form.MatchString(tidy)
		}
		if !fits || strings.HasSuffix(tidy, ":80") || strings.HasSuffix(tidy, ":443") {
			return fault.New(fault.Invalid, "%s would match nobody; each must be %s. To take in everyone, list none", fault.Quote(pattern), wanted)
		}
	}
	return nil
}

func tidyPattern(pattern string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(pattern)), "*")
}
