package lists

import (
	"fmt"
	"testing"

	"remit/internal/platform/expect"
)

func TestStringsKeepsTheOrder(t *testing.T) {
	type risk string
	expect.SameList(t, Strings([]risk{"low", "high"}), "low", "high")
}

func TestGroupsComeInTheOrderOfTheirFirstItems(t *testing.T) {
	groups := Group([]string{"bb", "a", "cc", "ddd", "e"}, func(word string) int { return len(word) })
	expect.Same(t, fmt.Sprint(groups), "[[bb cc] [a e] [ddd]]")
}
