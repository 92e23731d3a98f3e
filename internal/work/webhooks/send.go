package webhooks

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/internal/platform/netguard"
	"remit/internal/platform/oneshot"
	"remit/models"
)

// timeout is how long a receiver has to answer.
const timeout = 15 * time.Second

// NewSecret returns a secret's value in the form of Standard Webhooks.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// signer reads a webhook's secret. One that cannot be used is NotConfigured.
func (s *Service) signer(ctx context.Context, hook *catalog.Hook) (*standard.Webhook, error) {
	secret, err := s.Secrets.Get(ctx, s.DB.Pool, hook.Secret)
	if err != nil {
		return nil, err
	}
	signer, err := standard.NewWebhook(secret)
	if err != nil {
		return nil, fault.New(fault.NotConfigured, "The secret %s is not whsec_ and then base64. Make one with: echo whsec_$(openssl rand -base64 32)", hook.Secret)
	}
	return signer, nil
}

// attempt sends a delivery to its webhook as that now is. It fails only by a fault of Remit's own.
func (s *Service) attempt(ctx context.Context, app *catalog.App, d *models.Delivery) (_ models.DeliveryState, outcome string, _ error) {
	hook := app.Hook(d.Webhook)
	if hook == nil || !slices.Contains(hook.Events, d.Event) {
		return models.DeliveryCancelled, d.Outcome, nil
	}
	signer, err := s.signer(ctx, hook)
	if fault.Is(err, fault.NotConfigured) {
		return models.DeliveryWaiting, fault.From(err).Message, nil
	} else if err != nil {
		return "", "", err
	}
	request, err := s.request(ctx, hook.URL, signer, d)
	if err != nil {
		return "", "", err
	}
	client := http.Client{Timeout: timeout, Transport: netguard.Transport(app.Outbound.PrivateHosts...), CheckRedirect: oneshot.NoRedirects}
	response, err := client.Do(request)
	if err != nil {
		return models.DeliveryWaiting, unreached(err), ctx.Err()
	}
	defer response.Body.Close()
	outcome = fmt.Sprintf("It answered %d.", response.StatusCode)
	if response.StatusCode/100 != 2 {
		return models.DeliveryWaiting, outcome, nil
	}
	return models.Delivered, outcome, nil
}

// request is the same for each attempt, but for the time that it is signed at.
func (s *Service) request(ctx context.Context, address string, signer *standard.Webhook, d *models.Delivery) (*http.Request, error) {
	data := d.Data
	data.URL = s.PublicURL.JoinPath(data.URL).String()
	body, err := json.Marshal(struct {
		Type      models.Event     `json:"type"`
		Timestamp time.Time        `json:"timestamp"`
		Data      models.EventData `json:"data"`
	}{d.Event, d.CreatedAt.UTC(), data})
	if err != nil {
		return nil, err
	}
	id, now := d.UID.String(), time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Remit"}}
	request.Header.Set(standard.HeaderWebhookID, id)
	request.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standard.HeaderWebhookSignature, signature)
	return request, nil
}

// unreached says why a request got no answer.
func unreached(err error) string {
	if errors.Is(err, netguard.ErrPrivate) {
		return "Its address is not public, and the app does not list it among its private_hosts."
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if err = failure.Err; failure.Timeout() {
			return "It did not answer in time."
		}
	}
	return "It cannot be reached: " + fault.Shorten(err.Error(), 300) + "."
}
