// Package provider keeps the organization's choice of model, which the server's variables or an admin make.
package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/lib/llm"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	settingName = "model"
	keySecret   = "model.key"
)

// ErrNoModel refuses what needs a model when none is set.
var ErrNoModel = fault.New(fault.NotConfigured, "No model is set. An admin can set one under Settings, or with REMIT_MODEL_PROVIDER and REMIT_MODEL.")

// Choice is a model's configuration without its key. Its JSON is a stored format.
type Choice struct {
	Provider       string `json:"provider"`
	Model          string `json:"model"`
	URL            string `json:"url,omitempty"`
	EmbeddingModel string `json:"embedding_model,omitempty"`
	MaxTokens      int    `json:"max_tokens,omitempty"`
	HasKey         bool   `json:"has_key,omitempty"`
	// Fixed means that the server's variables made the choice, so that the Settings page cannot.
	Fixed bool `json:"-"`
}

func choiceOf(c llm.Config) Choice {
	return Choice{Provider: c.Provider, Model: c.Model, URL: c.URL, EmbeddingModel: c.EmbeddingModel, MaxTokens: c.MaxTokens, HasKey: c.Key != ""}
}

// Models gives the client for the model that is set now.
type Models struct {
	db      *database.DB
	secrets *secrets.Store
	fixed   llm.Config

	mu     sync.Mutex
	config llm.Config
	client *llm.Client
}

// New returns the models of an installation. fixed, unless it is zero, overrides what admins set.
func New(db *database.DB, store *secrets.Store, fixed llm.Config) (*Models, error) {
	if fixed != (llm.Config{}) {
		if err := fixed.Check(); err != nil {
			return nil, fmt.Errorf("the model's variables (REMIT_MODEL_PROVIDER, REMIT_MODEL and the like): %w", err)
		}
	}
	return &Models{db: db, secrets: store, fixed: fixed}, nil
}

// Choice returns what is set. Its Provider is empty if nothing is.
func (m *Models) Choice(ctx context.Context) (choice Choice, err error) {
	if m.fixed.Provider != "" {
		choice = choiceOf(m.fixed)
		choice.Fixed = true
		return choice, nil
	}
	var setting models.Setting
	if err := m.db.Gorm(ctx).Limit(1).Find(&setting, "name = ?", settingName).Error; err != nil || setting.Value == "" {
		return choice, err
	}
	err = json.Unmarshal([]byte(setting.Value), &choice)
	return choice, err
}

func (m *Models) current(ctx context.Context) (llm.Config, error) {
	if m.fixed.Provider != "" {
		return m.fixed, nil
	}
	choice, err := m.Choice(ctx)
	config := llm.Config{Provider: choice.Provider, Model: choice.Model, URL: choice.URL, EmbeddingModel: choice.EmbeddingModel, MaxTokens: choice.MaxTokens}
	if err == nil && choice.HasKey {
		config.Key, err = m.secrets.Get(ctx, m.db.Pool, keySecret)
	}
	return config, err
}

// Client returns the client, or ErrNoModel.
func (m *Models) Client(ctx context.Context) (*llm.Client, error) {
	config, err := m.current(ctx)
	if err != nil {
		return nil, err
	}
	if config.Provider == "" {
		return nil, ErrNoModel
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.client == nil || m.config != config {
		m.config = config
		m.client, err = llm.New(config)
	}
	return m.client, err
}

// Save stores an admin's choice, or removes it if it is zero.
func (m *Models) Save(ctx context.Context, actor audit.Actor, config llm.Config) error {
	if m.fixed.Provider != "" {
		return fault.New(fault.Conflict, "The model is set by the server's variables. Change it there.")
	}
	config = m.withKey(ctx, config)
	summary := "remove the model"
	if config != (llm.Config{}) {
		if err := config.Check(); err != nil {
			return err
		}
		summary = "set the model to " + config.Model
	}
	stored, _ := json.Marshal(choiceOf(config)) // strings cannot fail
	return m.db.Transact(ctx, func(tx *database.Tx) error {
		err := tx.Gorm(ctx).Delete(&models.Secret{Name: keySecret}).Error
		if err == nil && config.Key != "" {
			err = m.secrets.Put(ctx, tx, keySecret, config.Key)
		}
		if err == nil {
			err = tx.Gorm(ctx).Save(&models.Setting{Name: settingName, Value: string(stored)}).Error
		}
		if err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "model.set", Summary: summary})
	})
}

// withKey gives an admin's choice that has no key the stored one, unless that would then go to another address.
func (m *Models) withKey(ctx context.Context, config llm.Config) llm.Config {
	if old, err := m.current(ctx); err == nil && config.Key == "" && old.Provider == config.Provider && old.URL == config.URL {
		config.Key = old.Key
	}
	return config
}

// Test has the model of an admin's choice, or of the server's variables, call a tool and read the result. It stores nothing.
func (m *Models) Test(ctx context.Context, config llm.Config) error {
	if m.fixed != (llm.Config{}) {
		config = m.fixed
	} else {
		config = m.withKey(ctx, config)
	}
	if config.Provider == "" {
		return ErrNoModel
	}
	client, err := llm.New(config)
	if err != nil {
		return err
	}
	return client.Probe(ctx)
}
