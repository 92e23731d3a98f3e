package playbook

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// tolerance is how far a signed time may be from now.
const tolerance = 5 * time.Minute

// scheme is one way to sign a webhook. verify returns what names the delivery, from signed bytes alone.
type scheme struct {
	header string
	verify func(secret string, header http.Header, body []byte, now time.Time) (delivery string, err error)
}

func schemes() map[string]*scheme {
	return map[string]*scheme{
		"stripe": {"Stripe-Signature", verifyStripe}, "github": {"X-Hub-Signature-256", verifyGitHub}, "standard": {"Webhook-Signature", verifyStandard},
	}
}

var errMismatch = errors.New("the signature does not match the body and the secret")

func sign(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}

func among(given []string, expected string) error {
	if !slices.ContainsFunc(given, func(signature string) bool { return hmac.Equal([]byte(signature), []byte(expected)) }) {
		return errMismatch
	}
	return nil
}

func recent(seconds string, now time.Time) error {
	if at, err := strconv.ParseInt(seconds, 10, 64); err != nil || now.Sub(time.Unix(at, 0)).Abs() > tolerance {
		return errors.New("the signed time is missing, or more than 5 minutes from now")
	}
	return nil
}

func digestOf(body []byte) string { return fmt.Sprintf("%x", sha256.Sum256(body)) }

// verifyGitHub names a delivery by its body, since GitHub does not sign its own id for one.
func verifyGitHub(secret string, header http.Header, body []byte, _ time.Time) (string, error) {
	return digestOf(body), among(header.Values("X-Hub-Signature-256"), "sha256="+hex.EncodeToString(sign([]byte(secret), "", body)))
}

func verifyStripe(secret string, header http.Header, body []byte, now time.Time) (string, error) {
	parts := strings.Split(strings.ReplaceAll(header.Get("Stripe-Signature"), " ", ""), ",")
	at := ""
	for _, part := range parts {
		if seconds, found := strings.CutPrefix(part, "t="); found {
			at = seconds
		}
	}
	// Stripe signs a retry anew, and may have changed its body, but keeps the event's id.
	delivery := digestOf(body)
	if id := parsed(string(body)).Get("id").Text; strings.HasPrefix(id, "evt_") {
		delivery = digestOf([]byte(id))
	}
	return delivery, cmp.Or(among(parts, "v1="+hex.EncodeToString(sign([]byte(secret), at+".", body))), recent(at, now))
}

func verifyStandard(secret string, header http.Header, body []byte, now time.Time) (string, error) {
	id, at := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp")
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil {
		key = []byte(secret)
	}
	expected := "v1," + base64.StdEncoding.EncodeToString(sign(key, id+"."+at+".", body))
	return digestOf([]byte(id)), cmp.Or(among(strings.Fields(header.Get("Webhook-Signature")), expected), recent(at, now))
}

// Receive fires a playbook for a signed delivery. It returns no run for a replay. The sender learns only that a
// signature was refused; why is kept for the playbook's page.
func (s *Service) Receive(ctx context.Context, slug, name string, header http.Header, body []byte) (*models.Run, error) {
	app, err := s.Apps.Get(ctx, slug)
	if fault.Is(err, fault.NotFound) || (err == nil && cmp.Or(app.Playbook(name), &catalog.Playbook{}).Trigger.Type != catalog.Webhook) {
		return nil, ErrNoPlaybook
	} else if err != nil {
		return nil, err
	}
	playbook := app.Playbook(name)
	refuse := func(why string, answer error) error {
		if err := report(ctx, s.DB.Pool, app, playbook, why); err != nil {
			return err
		}
		return answer
	}
	secret, err := s.Secrets.Get(ctx, s.DB.Pool, playbook.Trigger.Secret)
	if fault.Is(err, fault.NotConfigured) {
		return nil, refuse("A webhook was refused. "+err.Error(), fault.New(fault.NotConfigured, "This webhook is not set up yet."))
	} else if err != nil {
		return nil, err
	}
	delivery, err := verify(playbook.Trigger, secret, header, body)
	if err != nil {
		return nil, refuse("A webhook was refused: "+err.Error()+".", fault.New(fault.Unauthorized, "The signature is missing, wrong or too old."))
	}
	if playbook.Paused {
		return nil, fault.New(fault.Unavailable, "The playbook is paused. Send this again later.")
	}
	if _, err := exactjson.Parse(body); err != nil {
		return nil, refuse("A webhook was refused. "+err.Error(), err)
	}
	var run *models.Run
	err = s.DB.Transact(ctx, func(tx *database.Tx) error {
		run = &models.Run{Once: &delivery, Cause: models.Cause{Text: "A webhook arrived.", Body: string(body)}}
		started, err := start(ctx, tx, app, playbook, run)
		if !started {
			run = nil
		}
		return err
	})
	return run, err
}

func verify(trigger catalog.Trigger, secret string, header http.Header, body []byte) (string, error) {
	for _, name := range []string{"standard", "stripe", "github"} {
		if scheme := schemes()[name]; cmp.Or(trigger.Signature, name) == name && header.Get(scheme.header) != "" {
			return scheme.verify(secret, header, body, time.Now())
		}
	}
	return "", errors.New("it has no signature header of " + cmp.Or(trigger.Signature, "Stripe, GitHub or Standard Webhooks"))
}
