package browser

import (
	"slices"
	"strings"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"

	"github.com/proctor-qa/proctor/internal/lazy"
)

const (
	refusedByType   = "its Content-Type is wrong"
	refusedByPolicy = "the page's Content-Security-Policy forbids it"
)

// refusals maps the start of Chromium's message for a script or style sheet that it will not use to the reason. For
// most of them, no network event says so.
var refusals = map[string]string{
	"Failed to load module script":  refusedByType,
	"Refused to execute":            refusedByType,
	"Failed to find a valid digest": "it does not match its integrity hash",
	"Executing inline script":       refusedByPolicy,
	"Loading the script":            refusedByPolicy,
	"Loading the stylesheet":        refusedByPolicy,
}

var refusedURL = lazy.Regexp(`^[^:]* (?:from|resource|script|stylesheet) '(http[^']+)'`)

func (t *tab) onLogEntry(event log.EventEntryAdded) {
	entry := event.Entry
	for start, reason := range refusals {
		// A policy that only reports has the same message, with another end.
		if !strings.HasPrefix(entry.Text, start) ||
			reason == refusedByPolicy && !strings.Contains(entry.Text, "has been blocked") {
			continue
		}
		address := entry.URL
		if match := refusedURL().FindStringSubmatch(entry.Text); match != nil {
			address = match[1]
		}
		t.session.addRefusal(address, reason, !strings.HasSuffix(start, "stylesheet"))
	}
}

// addRefusal records once that the browser would not use a file, or a script in the page at that address.
func (s *session) addRefusal(address, reason string, ofScript bool) {
	if !slices.ContainsFunc(s.problems, func(p PageIssue) bool { return p.Refusal != "" && p.URL == address }) {
		s.addProblem(PageIssue{
			Kind: FailedRequest, URL: address, Text: address + " (refused: " + reason + ")", Refusal: reason, OfScript: ofScript,
		})
	}
}

// isDeclaredOtherThanCSS reports whether browsers ignore a style sheet for its type, which Chromium does in
// silence. One with no declared type is used.
func isDeclaredOtherThanCSS(response *network.Response) bool {
	for name, value := range response.Headers {
		if strings.EqualFold(name, "Content-Type") && value != "" {
			return response.MimeType != "text/css"
		}
	}
	return false
}
