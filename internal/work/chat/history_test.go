package chat

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"remit/internal/lib/llm"
	"remit/internal/platform/expect"
	"remit/models"
)

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

func asked() []Turn { return []Turn{{Message: llm.Message{Role: llm.User, Text: "Please."}}} }

// read is a turn whose calls had these results.
func read(contents ...string) Turn {
	turn := Turn{Message: llm.Message{Role: llm.Assistant}}
	for _, content := range contents {
		turn.Calls = append(turn.Calls, llm.ToolCall{})
		turn.Outcomes = append(turn.Outcomes, Outcome{Status: models.Executed, Content: content, Sight: "all"})
	}
	return turn
}

func TestAFreshResultIsCutAndNeverLeftOut(t *testing.T) {
	messages := history(append(asked(), read("old"), read(strings.Repeat("é", 1<<20), "small", strings.Repeat("b", 150<<10))), under("all"), "")
	fresh := messages[4].Results
	expect.Contains(t, messages[2].Results[0].Content, "no longer at hand")
	expect.Contains(t, fresh[0].Content, "éé\n(Cut here: this is only the first 102398 of the result's 2097152 bytes.")
	expect.Same(t, fresh[1].Content, "small")
	expect.Contains(t, fresh[2].Content, "first 102397 of")
}

// Source: Anthropic's "Prefix checks on thinking blocks", for this test and the next.
func TestOldResultsLeaveInRareSteps(t *testing.T) {
	turns, changes := asked(), 0
	var before []llm.Message
	for range 60 {
		turns = append(turns, read(strings.Repeat("a", 10<<10)))
		now := history(turns, under("all"), "")
		if before != nil && !reflect.DeepEqual(now[:len(before)], before) {
			changes++
		}
		before = now
		expect.Same(t, strings.Count(fmt.Sprint(now), strings.Repeat("a", 10<<10)) <= 20, true)
	}
	expect.Same(t, changes, 4)
}

func TestANewDayIsToldOnceAtTheEnd(t *testing.T) {
	began := time.Date(2026, 3, 2, 22, 30, 0, 0, time.UTC)
	zone := time.FixedZone("", 3600)
	thread := &Thread{Conversation: &models.Conversation{CreatedAt: began}, Turns: append(asked(), read("1"))}
	expect.Same(t, thread.newDay(began.Add(29*time.Minute), zone), "")
	day := thread.newDay(began.Add(time.Hour), zone)
	told := history(thread.Turns, under("all"), day)
	expect.Contains(t, told[2].Text, "today is now Tuesday 2026-03-03")

	thread.Turns = append(thread.Turns, read("2"))
	thread.last().NewDay = day
	expect.Same(t, thread.newDay(began.Add(2*time.Hour), zone), "")
	expect.Same(t, reflect.DeepEqual(history(thread.Turns, under("all"), "")[:3], told), true)
}

func TestPicturesLeaveTheTextOfAResult(t *testing.T) {
	picture := `{"type":"image","mimeType":"image/jpeg","data":"` + pixel + `"},`
	turns := append(asked(), read(`{"result":{"content":[`+strings.Repeat(picture, 11)+
		`{"type":"audio","mimeType":"audio/wav","data":"UklGRg=="},{"type":"resource","resource":{"blob":"JVBERg=="}},{"type":"text","text":"A chart."}]}}`))
	result := history(turns, under("all"), "")[2].Results[0]
	expect.Same(t, len(result.Images), 10)
	expect.Same(t, result.Images[0], llm.Image{Type: "image/png", Base64: pixel})
	expect.Lacks(t, result.Content, pixel, "UklGRg", "JVBERg")
	expect.Contains(t, result.Content, "A chart.", "Left out")
	expect.Same(t, len(history(turns, under("less"), "")[2].Results[0].Images), 0)
}

func under(sight string) filter {
	return func(_ llm.ToolCall, outcome Outcome) bool { return outcome.Sight == sight }
}
