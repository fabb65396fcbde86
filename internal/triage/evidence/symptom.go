package evidence

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

// Manner is how a test failed, going by its error alone.
type Manner string

// The manners of failing.
const (
	// Missing is a locator that matched nothing.
	Missing Manner = "missing"
	// Ambiguous is a locator that matched several elements.
	Ambiguous Manner = "ambiguous"
	// Unawaited is a promise used as a value.
	Unawaited Manner = "unawaited"
	// Thrown is an error of the language or the file system, raised in test code.
	Thrown Manner = "thrown"
	// Other is any other failure, such as a value that differs from the expected one.
	Other Manner = "other"
)

// symptom is what a failure looks like. None of it is masked.
type symptom struct {
	manner   Manner
	headline string
	// chain is the locator that failed, and locator its last link.
	chain, locator     string
	expected, received string
	// wantsText means that expected is text for the element to show.
	wantsText bool
	place     playwright.Place
	signs     []sign
}

// sign is something that went wrong outside the test's own code.
type sign struct {
	text string
	// outage marks a server that is down or broken, which may well fail every test.
	outage bool
}

var (
	locatorLine  = lazy.Regexp(`(?m)(?:^Locator: +|- waiting for |strict mode violation: )((?:getBy|locator\(|frameLocator\().*?)(?: resolved to \d+ elements.*| to be \w+)?$`)
	locatorLink  = lazy.Regexp(`\)\.(?:getBy\w+|locator)\(`)
	expectedLine = lazy.Regexp(`(?m)^Expected[\w ]*: +(.*)$`)
	textMatcher  = lazy.Regexp(`expect\(locator\)\.to(?:Have|Contain)Text\(`)
	foundLine    = lazy.Regexp(`locator resolved to (?:[^0]|0\S)`)
	promiseValue = lazy.Regexp(`(?m)^Received.*(?:Promise \{|\[object Promise\]|\{Symbol\(async_id_symbol\))`)
	thrownError  = lazy.Regexp(`^(?:TypeError|ReferenceError|SyntaxError|RangeError|Error: ENOENT)\b`)
	unreachable  = lazy.Regexp(`net::ERR_(?:CONNECTION_\w+|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE) at (\S+)|(?:ECONNREFUSED|ENOTFOUND|EHOSTUNREACH|EAI_AGAIN)(?s:.*?) [A-Z]+ (https?://\S+)`)
	idSegment    = lazy.Regexp(`^(?:[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]*[0-9][0-9a-f]*)$`)
	receivedLine = lazy.Regexp(`(?m)^Received[\w ]*: +(.*)$`)
)

// telling picks the error that says most. On a timeout the first only says that time ran out.
func telling(attempt playwright.Attempt) playwright.Error {
	for _, e := range attempt.Errors {
		if len(e.Stack) > 0 {
			return e
		}
	}
	if len(attempt.Errors) > 0 {
		return attempt.Errors[0]
	}
	return playwright.Error{Message: "The test is marked with test.fail(), but it passed."}
}

func firstGroup(pattern *regexp.Regexp, s string) string {
	if match := pattern.FindStringSubmatch(s); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

func readSymptom(test *playwright.Test, trace *playwright.Trace) symptom {
	e := telling(test.Telling())
	s := symptom{
		manner: Other, place: playwright.Place{File: test.File, Line: test.Line},
		chain: firstGroup(locatorLine(), e.Message),
	}
	s.locator = s.chain
	// What a field holds is never shown.
	message := replaceFields(e, func(string) string { return withheld })
	s.expected, s.received = firstGroup(expectedLine(), message), firstGroup(receivedLine(), message)
	s.wantsText = textMatcher().MatchString(e.Message)
	s.headline, _, _ = strings.Cut(message, "\n")
	if len(e.Stack) > 0 {
		s.place = e.Stack[0]
	}
	if links := locatorLink().FindAllStringIndex(s.locator, -1); links != nil {
		s.locator = s.locator[links[len(links)-1][0]+len(")."):]
	}
	switch {
	case strings.Contains(s.headline, "strict mode violation"), strings.Contains(e.Message, "\nError: strict mode violation"):
		s.manner = Ambiguous
	case s.locator != "" && !foundLine().MatchString(e.Message):
		s.manner = Missing
	case promiseValue().MatchString(e.Message):
		s.manner = Unawaited
	case thrownError().MatchString(s.headline):
		s.manner = Thrown
	}
	if address := firstGroup(unreachable(), e.Message); address != "" {
		s.signs = []sign{{"no answer from " + parseURL(address).Host, true}}
	} else if e.NoBrowser() {
		s.signs = []sign{{"the browser did not start", true}}
	}
	if trace != nil {
		s.signs = append(s.signs, traceSigns(trace)...)
	}
	return s
}

func parseURL(address string) *url.URL {
	parsed, err := url.Parse(address)
	if err != nil {
		return &url.URL{}
	}
	return parsed
}

// traceSigns lists the signs in a trace, the more telling first: a failed request often causes an exception.
func traceSigns(trace *playwright.Trace) []sign {
	var outages, others []sign
	for i := range trace.Requests {
		request := &trace.Requests[i]
		if !isSign(request, trace.URL) {
			continue
		}
		address := parseURL(request.URL)
		if request.Status < 1 {
			outages = append(outages, sign{"no answer from " + address.Host, true})
			continue
		}
		segments := strings.Split(address.Path, "/")
		for j, segment := range segments {
			if idSegment().MatchString(segment) {
				segments[j] = "N"
			}
		}
		found := sign{fmt.Sprintf("%s %s answered %d", request.Method, strings.Join(segments, "/"), request.Status), request.Status >= 500}
		if found.outage {
			outages = append(outages, found)
		} else {
			others = append(others, found)
		}
	}
	for _, exception := range trace.Exceptions {
		line, _, _ := strings.Cut(exception, "\n")
		others = append(others, sign{text: "the page threw " + line})
	}
	return append(outages, others...)
}

// isSign leaves out pictures, other people's sites, and the refusals that tests provoke on purpose.
func isSign(request *playwright.Request, pageURL string) bool {
	address, page := parseURL(request.URL), parseURL(pageURL)
	return request.Failed() && !request.Asset && path.Base(address.Path) != "favicon.ico" &&
		!slices.Contains([]int{400, 401, 403, 409, 422}, request.Status) &&
		(!strings.HasPrefix(page.Scheme, "http") || site(address) == site(page))
}

func site(address *url.URL) string {
	domain, err := publicsuffix.EffectiveTLDPlusOne(address.Hostname())
	if err != nil {
		// Addresses and bare host names are one's own machines.
		return ""
	}
	return domain
}

// soughtText is the text that an assertion wanted its element to have, if it was spelled out.
func (s *symptom) soughtText() string {
	if !s.wantsText || !strings.HasPrefix(s.expected, `"`) {
		return ""
	}
	return strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(s.expected)
}

func (s *symptom) describe() string {
	switch {
	case len(s.signs) > 0:
		return s.signs[0].text
	case s.manner == Missing:
		return "nothing matches " + s.locator
	case s.manner == Ambiguous:
		return "several elements match " + s.locator
	case s.manner == Unawaited:
		return "a promise was received in place of a value"
	case s.locator != "" && s.expected != "":
		return s.locator + " does not show " + s.expected
	}
	return strings.TrimPrefix(s.headline, "Error: ")
}
