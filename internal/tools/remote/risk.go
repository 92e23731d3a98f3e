package remote

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/models"
)

const (
	lowWords = `get list read search find fetch view show describe lookup look query count browse inspect check preview
		retrieve stat info status`
	moderateWords = `create add update edit set write modify change insert append upsert put patch rename move copy save
		upload assign attach toggle enable replace import make register`
	highWords = `delete del remove rm drop destroy purge erase wipe truncate clear reset revoke kill terminate cancel disable
		uninstall overwrite ban send publish notify broadcast invite reply submit pay refund charge transfer buy purchase
		sell withdraw execute exec run eval invoke launch deploy install restart shutdown shell bash sql`
	// joiningWords are followed by a second verb.
	joiningWords = "and or then"
)

// nameWord matches one word of snake_case, kebab-case or camelCase.
var nameWord = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// acronymEnd finds where a word follows capitals, as in getURLThenDelete.
var acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)

// ambiguousWords act only where a verb stands: post_message posts, and get_post does not.
const ambiguousWords = "post email mail message text call order share merge push release trigger forward book"

// StartingRisk is a tool's risk until an admin sets one: that of the worst word in its name, and high if the name does
// not say. The server's hints can only raise it.
func StartingRisk(name string, definition catalog.ToolDefinition) models.Risk {
	risk := riskOfName(name)
	switch {
	case definition.Destructive:
		return models.High
	case definition.Writes:
		return risk.AtLeast(models.Moderate)
	}
	return risk
}

func riskOfName(name string) models.Risk {
	var risk models.Risk
	first, joined := true, false
	for _, word := range nameWord.FindAllString(acronymEnd.ReplaceAllString(name, "$1 $2"), -1) {
		among := func(words string) bool { return slices.Contains(strings.Fields(words), strings.ToLower(word)) }
		switch {
		case among(lowWords):
			risk = risk.AtLeast(models.Low)
		case among(moderateWords):
			risk = risk.AtLeast(models.Moderate)
		case among(highWords), joined, first && among(ambiguousWords):
			return models.High
		}
		first, joined = false, among(joiningWords)
	}
	if risk == "" {
		return models.High
	}
	return risk
}
