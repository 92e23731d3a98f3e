package provider_test

import (
	"fmt"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
	"remit/internal/org/provider"
	"remit/internal/org/secrets"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func saying(t *testing.T, word string) llm.Config {
	return llmtest.New(t, llm.OpenAI, func(llm.Request) llmtest.Answer { return llmtest.Answer{Text: word} }).Config()
}

// greeting is what the model that is set says, or "" if none answers.
func greeting(t *testing.T, source *provider.Models) string {
	client, err := source.Client(t.Context())
	if err != nil {
		return ""
	}
	reply, _ := client.Complete(t.Context(), llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Hello"}}})
	return reply.Text
}

func TestAStoredKeyGoesOnlyWhereItWasEnteredFor(t *testing.T) {
	db := pgtest.Open(t)
	store := secrets.NewStore(db, secrets.KeySource{Dir: t.TempDir()})
	saver, err := provider.New(db, store, llm.Config{})
	expect.NoError(t, err)
	otherNode, err := provider.New(db, store, llm.Config{})
	expect.NoError(t, err)
	first, second := saying(t, "first"), saying(t, "second")
	keyless := func(config llm.Config) llm.Config {
		config.Key = ""
		return config
	}
	for _, c := range []struct {
		name    string
		config  llm.Config
		refusal string
		// answer is empty if no model answers afterwards.
		answer string
		hasKey bool
	}{
		{"a model", first, "", "first", true},
		{"saved again with no key", keyless(first), "", "first", true},
		{"a provider that there is not", llm.Config{Provider: "other", Model: "a"}, "provider", "first", true},
		{"another address with no key", keyless(second), "", "", false},
		{"back, with no key", keyless(first), "", "", false},
		{"another address with its key", second, "", "second", true},
		{"removed", llm.Config{}, "", "", false},
	} {
		expect.Error(t, saver.Save(t.Context(), audit.Actor{}, c.config), c.refusal)
		choice, err := otherNode.Choice(t.Context())
		expect.NoError(t, err)
		expect.Lacks(t, fmt.Sprint(choice), llmtest.Key)
		answer := greeting(t, otherNode)
		_, absent := store.Get(t.Context(), db.Pool, "model.key")
		expect.Same(t, fmt.Sprint(c.name, answer, choice.HasKey, absent == nil), fmt.Sprint(c.name, c.answer, c.hasKey, c.hasKey))
	}
	_, err = otherNode.Client(t.Context())
	expect.Same(t, err, error(provider.ErrNoModel))
}

func TestTheServersVariablesCannotBeOverridden(t *testing.T) {
	_, err := provider.New(nil, nil, llm.Config{Model: "no provider"})
	expect.Error(t, err, "REMIT_MODEL_PROVIDER")

	fixed, err := provider.New(nil, nil, saying(t, "fixed"))
	expect.NoError(t, err)
	expect.Error(t, fixed.Save(t.Context(), audit.Actor{}, saying(t, "other")), "variables")
	expect.Same(t, greeting(t, fixed), "fixed")
	expect.Error(t, fixed.Test(t.Context(), saying(t, "other")), `It answered "fixed"`)
}
