package slacktest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Message is a direct message as its reader gets it.
type Message struct {
	Channel, TS string
	// Text is that of its plain blocks, a line for each.
	Text string
	// Preview and Markup are the texts in which Slack looks for mentions, links and formatting.
	Preview, Markup string
	// Buttons are by their labels.
	Buttons map[string]Button

	blocks string
}

// Button is what a press sends back.
type Button struct{ ActionID, Value string }

func (m *Message) object() object {
	return object{"type": "message", "bot_id": "B1", "ts": m.TS, "text": m.Preview, "blocks": json.RawMessage(m.blocks)}
}

// node is a block, an element or a text object.
type node struct {
	Type     string          `json:"type"`
	BlockID  string          `json:"block_id"`
	ActionID string          `json:"action_id"`
	Value    string          `json:"value"`
	Style    string          `json:"style"`
	Text     json.RawMessage `json:"text"`
	Emoji    *bool           `json:"emoji"`
	Verbatim bool            `json:"verbatim"`
	Elements []node          `json:"elements"`
}

func decode[T any](raw []byte) (value T, err error) {
	decoder := json.NewDecoder(strings.NewReader(string(raw)))
	decoder.DisallowUnknownFields()
	return value, decoder.Decode(&value)
}

func between(what string, least, got, most int) error {
	if got < least || got > most {
		return fmt.Errorf("%s: %d is not from %d to %d", what, got, least, most)
	}
	return nil
}

// read checks the blocks against Block Kit's limits, and works out what they show.
func (m *Message) read() error {
	blocks, err := decode[[]node]([]byte(m.blocks))
	err = errors.Join(err, between("blocks", 1, len(blocks), 50), between("text", 1, len(m.Preview), 4000))
	m.Buttons = map[string]Button{}
	ids := map[string]bool{}
	for _, block := range blocks {
		if ids[block.BlockID] {
			return fmt.Errorf("the block_id %s is repeated", block.BlockID)
		}
		ids[block.BlockID] = block.BlockID != ""
		err = errors.Join(err, between("block_id", 0, len(block.BlockID), 255), m.readBlock(block))
	}
	return err
}

func (m *Message) readBlock(block node) (err error) {
	switch block.Type {
	case "section":
		text, err := decode[node](block.Text)
		return cmp.Or(err, m.show(text))
	case "context":
		for _, text := range block.Elements {
			err = errors.Join(err, m.show(text))
		}
		return errors.Join(err, between("elements", 1, len(block.Elements), 10))
	case "actions":
		ids := map[string]bool{}
		for _, button := range block.Elements {
			label, unread := decode[node](button.Text)
			words, invalid := label.words(75)
			if button.Type != "button" || label.Type != "plain_text" || ids[button.ActionID] || (button.Style != "" && button.Style != "primary" && button.Style != "danger") {
				return fmt.Errorf("%s is no valid button", button.ActionID)
			}
			ids[button.ActionID], m.Buttons[words] = true, Button{button.ActionID, button.Value}
			err = errors.Join(err, unread, invalid, between("action_id", 0, len(button.ActionID), 255), between("value", 0, len(button.Value), 2000))
		}
		return errors.Join(err, between("elements", 1, len(block.Elements), 25))
	}
	return fmt.Errorf("the mock knows no block %q", block.Type)
}

func (m *Message) show(text node) error {
	words, err := text.words(3000)
	switch {
	case text.Type == "mrkdwn" && text.Emoji == nil:
		m.Markup += words
	case text.Type != "plain_text" || text.Verbatim:
		return fmt.Errorf("%q is no valid text object", words)
	case strings.ContainsAny(words, "<>") || text.Emoji == nil || *text.Emoji:
		return fmt.Errorf("%q has control characters that are not escaped, or may show emoji", words)
	default:
		m.Text += strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(words) + "\n"
	}
	return err
}

func (n node) words(most int) (string, error) {
	words, err := decode[string](n.Text)
	return words, errors.Join(err, between("characters", 1, utf8.RuneCountInString(words), most))
}
