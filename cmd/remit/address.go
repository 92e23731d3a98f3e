package main

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"remit/internal/node/core"
	"remit/internal/platform/database"
	"remit/models"
)

const (
	defaultListen    = "127.0.0.1:8420"
	publicURLSetting = "public_url"
)

func parsePublicURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || (parsed.Path != "" && parsed.Path != "/") {
		return nil, fmt.Errorf("--public-url must be an address with no path, such as https://remit.example.com, not %q", text)
	}
	return &url.URL{Scheme: parsed.Scheme, Host: parsed.Host}, nil
}

// reachable is where a browser on this machine finds a listener.
func reachable(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return "localhost:" + strconv.Itoa(address.Port)
	}
	return address.String()
}

// rememberPublicURL stores a server's address, so that the links that other commands print lead to it.
func rememberPublicURL(ctx context.Context, node *core.Core) error {
	return node.DB.Gorm(ctx).Save(&models.Setting{Name: publicURLSetting, Value: node.PublicURL.String()}).Error
}

// recallPublicURL returns the address of the server that started last.
func recallPublicURL(ctx context.Context, db *database.DB) (*url.URL, error) {
	setting := models.Setting{Name: publicURLSetting, Value: "http://" + defaultListen}
	if err := db.Gorm(ctx).Find(&setting).Error; err != nil {
		return nil, err
	}
	return parsePublicURL(setting.Value)
}
