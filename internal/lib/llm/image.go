package llm

import (
	"encoding/base64"
	"net/http"
	"slices"
)

// Image is a picture in a tool's result.
type Image struct {
	Type   string `json:"type"`
	Base64 string `json:"base64"`
}

// ReadImage returns a picture if it is of a kind that models take. Its bytes give its type, since Anthropic refuses a
// whole request for one that is mislabelled.
func ReadImage(encoded string) (Image, bool) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	image := Image{Type: http.DetectContentType(data), Base64: encoded}
	return image, err == nil && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.Type)
}

func (i Image) url() string { return "data:" + i.Type + ";base64," + i.Base64 }
