package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"unicode"

	"gorm.io/gorm"

	"remit/internal/platform/fault"
	"remit/internal/platform/netguard"
	"remit/models"
)

const (
	// MaxMetadata is the most bytes that a client may say of itself.
	MaxMetadata  = 32 << 10
	maxRedirects = 10
	maxAddress   = 2000
	// maxUnused bounds what strangers can make Remit store: past it, the oldest clients that nobody consented to go.
	maxUnused = 1000
)

// metadata is what Remit reads of a registration or a metadata document.
type metadata struct {
	ID           string   `json:"client_id"`
	Name         string   `json:"client_name"`
	RedirectURIs []string `json:"redirect_uris"`
}

func readClient(document []byte) (*models.Client, error) {
	var m metadata
	if json.Unmarshal(document, &m) != nil {
		return nil, refuse("invalid_client_metadata", "The client's metadata must be a JSON object, with redirect_uris as a list.")
	}
	if len(m.RedirectURIs) == 0 || len(m.RedirectURIs) > maxRedirects {
		return nil, refuse("invalid_redirect_uri", "The client must list 1 to %d redirect_uris.", maxRedirects)
	}
	for _, address := range m.RedirectURIs {
		if !mayRedirectTo(address) {
			return nil, refuse("invalid_redirect_uri", "Each redirect must be https, http on loopback, or of the program's own scheme, in ASCII and with no user or fragment.")
		}
	}
	name := strings.Join(strings.FieldsFunc(m.Name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	return &models.Client{ID: m.ID, Name: cmp.Or(fault.Shorten(name, 80), "An unnamed client"), RedirectURIs: m.RedirectURIs}, nil
}

// Register stores a client. That gives it nothing until a person consents.
func (s *Service) Register(ctx context.Context, document []byte) (*models.Client, error) {
	client, err := readClient(document)
	if err != nil {
		return nil, err
	}
	client.ID = strings.ToLower(rand.Text())
	if err := s.db.Gorm(ctx).Create(client).Error; err != nil {
		return nil, err
	}
	_, err = s.db.Pool.Exec(ctx, "DELETE FROM remit.clients WHERE id IN (SELECT id FROM remit.clients WHERE NOT used ORDER BY created_at DESC OFFSET $1)", maxUnused)
	return client, err
}

// client finds a registered client, or fetches the document of one whose id is an address.
func (s *Service) client(ctx context.Context, id string) (*models.Client, error) {
	if strings.Contains(id, ":") {
		return s.fetchClient(ctx, id)
	}
	var client models.Client
	err := s.db.Gorm(ctx).Take(&client, "id = ?", fault.Shorten(id, 64)).Error
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return nil, refuse("invalid_client", "The client is not registered here. Remove the connection in the client, and add it again.")
	}
	return &client, err
}

func (s *Service) fetchClient(ctx context.Context, id string) (*models.Client, error) {
	address, ok := plainURL(id)
	if !ok || address.Scheme != "https" || address.Path == "/" || path.Clean(address.Path) != strings.TrimSuffix(address.Path, "/") {
		return nil, refuse("invalid_client", "A client_id that is an address must be https, with a plain path.")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := s.documents.Do(request)
	if errors.Is(err, netguard.ErrPrivate) {
		return nil, refuse("invalid_client", "The client's metadata document is not at a public address.")
	} else if err != nil {
		return nil, refuse("invalid_client", "The client's metadata document cannot be fetched from %s.", address.Host)
	}
	defer response.Body.Close()
	document, err := io.ReadAll(io.LimitReader(response.Body, MaxMetadata+1))
	if err != nil || response.StatusCode != http.StatusOK || len(document) > MaxMetadata {
		return nil, refuse("invalid_client", "%s did not answer with a metadata document of up to 32 KiB (status %d).", address.Host, response.StatusCode)
	}
	client, err := readClient(document)
	if err == nil && client.ID != id {
		return nil, refuse("invalid_client", "The metadata document is that of another client_id.")
	}
	return client, err
}
