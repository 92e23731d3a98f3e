package policy

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// A recipient is written in lower case, as an email address, a Slack channel or user, a phone number that starts
// with +, or a host with its port if that is not the usual one.

// Matches reports whether one of the patterns takes in a recipient. A pattern is a recipient, an email domain with or
// without @, or a phone prefix. A domain does not take in its subdomains, nor a host its other ports.
func Matches(patterns []string, recipient string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = tidyPattern(pattern)
		if at := strings.LastIndex(recipient, "@"); at > 0 {
			return pattern == recipient || strings.TrimPrefix(pattern, "@") == recipient[at+1:]
		}
		if strings.HasPrefix(pattern, "+") {
			return strings.HasPrefix(recipient, strings.TrimSuffix(strings.ReplaceAll(pattern, " ", ""), "*"))
		}
		return pattern == recipient
	})
}

// MatchAll reports whether there are recipients, and the patterns take in every one.
func MatchAll(patterns, recipients []string) bool {
	return len(recipients) > 0 && !slices.ContainsFunc(recipients, func(recipient string) bool { return !Matches(patterns, recipient) })
}

// MatchAny reports whether the patterns take in one of the recipients, under any spelling that reaches them: an
// address with a +tag, or a channel without its #. Only Slack knows which name one of its ids stands for, so it may be any.
func MatchAny(tool string, patterns, recipients []string) bool {
	return slices.ContainsFunc(recipients, func(recipient string) bool {
		otherForm := func(pattern string) bool {
			return slackID.MatchString(strings.ToLower(strings.TrimSpace(pattern))) != slackID.MatchString(recipient)
		}
		if tool == catalog.SendSlack && slices.ContainsFunc(patterns, otherForm) {
			return true
		}
		return slices.ContainsFunc(Spellings(recipient), func(spelling string) bool { return Matches(patterns, spelling) })
	})
}

var slackID = regexp.MustCompile(`^[cdguw][a-z0-9]*[0-9][a-z0-9]*$`)

// Spellings lists a recipient, and the other ways to write one that reach the same place.
func Spellings(recipient string) []string {
	if name, domain, isAddress := strings.Cut(recipient, "@"); isAddress && name != "" {
		untagged, _, _ := strings.Cut(name, "+")
		return []string{recipient, untagged + "@" + domain}
	}
	bare := strings.TrimSuffix(strings.TrimPrefix(recipient, "#"), ".")
	return []string{recipient, bare, "#" + bare}
}

// Class is the pattern for a recipient and those like it.
func Class(tool, recipient string) string {
	switch tool {
	case catalog.SendEmail:
		return recipient[strings.LastIndex(recipient, "@"):]
	case catalog.SendSMS:
		return recipient[:3]
	}
	return recipient
}
