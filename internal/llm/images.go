package llm

import (
	"encoding/base64"
	"errors"
)

// ErrNoImages means that the model cannot be shown a picture.
var ErrNoImages = errors.New("the model takes no images")

type contentPart struct {
	Type  string    `json:"type"`
	Text  string    `json:"text,omitempty"`
	Image *imageURL `json:"image_url,omitempty"`
}

type imageURL struct {
	URL string `json:"url"`
}

func userMessageWith(text string, images [][]byte) Message {
	if len(images) == 0 {
		return UserMessage(text)
	}
	parts := []contentPart{{Type: "text", Text: text}}
	for _, png := range images {
		parts = append(parts, contentPart{Type: "image_url", Image: &imageURL{"data:image/png;base64," + base64.StdEncoding.EncodeToString(png)}})
	}
	return mustMarshal(struct {
		Role    string        `json:"role"`
		Content []contentPart `json:"content"`
	}{"user", parts})
}
