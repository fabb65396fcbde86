package llm

import (
	"fmt"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
)

// RetryRoom is the bytes of a prompt's budget to leave free for what Ask adds when it asks again.
const RetryRoom = 1200

// Section wraps other people's text in a tag for a prompt, so that the text cannot close the tag.
// A blank body gives nothing.
func Section(tag, body string) string {
	body = strings.TrimSpace(text.Clean(body))
	if body == "" {
		return ""
	}
	return fmt.Sprintf("<%s>\n%s\n</%[1]s>\n", tag, strings.ReplaceAll(body, "</"+tag, `<\/`+tag))
}
