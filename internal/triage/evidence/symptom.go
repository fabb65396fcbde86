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

// FailureMode is the way in which a test failed, judged by its error alone.
type FailureMode string

// The ways in which a test can fail.
const (
	// Missing is a locator that matched nothing.
	Missing FailureMode = "missing"
	// Ambiguous is a locator that matched several elements.
	Ambiguous FailureMode = "ambiguous"
	// Unawaited is a promise used as a value.
	Unawaited FailureMode = "unawaited"
	// Thrown is an error of the language or the file system, raised in test code.
	Thrown FailureMode = "thrown"
	// Other is any other failure, such as a value that differs from the expected one.
	Other FailureMode = "other"
)

// symptom is what a failure's error and trace say about it. None of it is masked.
type symptom struct {
	mode     FailureMode
	headline string
	// chain is the whole locator that failed, and locator is its last call.
	chain, locator     string
	expected, received string
	// wantsText is true if expected is text that the element should have.
	wantsText      bool
	place          playwright.Place
	externalFaults []externalFault
}

// externalFault is something that went wrong outside the test's own code.
type externalFault struct {
	text string
	// outage marks a server that is down or broken, which may well fail every test.
	outage bool
}

var (
	locatorLine = lazy.Regexp(
		`(?m)(?:^Locator: +|- waiting for |strict mode violation: )((?:getBy|locator\(|frameLocator\().*?)(?: resolved to \d+ elements.*| to be \w+)?$`,
	)
	chainedLocator = lazy.Regexp(`\)\.(?:getBy\w+|locator)\(`)
	expectedLine   = lazy.Regexp(`(?m)^Expected[\w ]*: +(.*)$`)
	textMatcher    = lazy.Regexp(`expect\(locator\)\.to(?:Have|Contain)Text\(`)
	foundLine      = lazy.Regexp(`locator resolved to (?:[^0]|0\S)`)
	promiseValue   = lazy.Regexp(`(?m)^Received.*(?:Promise \{|\[object Promise\]|\{Symbol\(async_id_symbol\))`)
	thrownError    = lazy.Regexp(`^(?:TypeError|ReferenceError|SyntaxError|RangeError|Error: ENOENT)\b`)
	unreachable    = lazy.Regexp(
		`net::ERR_(?:CONNECTION_\w+|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE) at (\S+)|(?:ECONNREFUSED|ENOTFOUND|EHOSTUNREACH|EAI_AGAIN)(?s:.*?) [A-Z]+ (https?://\S+)`,
	)
	idSegment    = lazy.Regexp(`^(?:[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]*[0-9][0-9a-f]*)$`)
	receivedLine = lazy.Regexp(`(?m)^Received[\w ]*: +(.*)$`)
)

// mainError returns the attempt's most informative error. After a timeout, the first error only says that time ran
// out.
func mainError(attempt playwright.Attempt) playwright.Error {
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

// firstSubmatch returns the first capture group that is not empty in the first match, or "".
func firstSubmatch(pattern *regexp.Regexp, s string) string {
	if match := pattern.FindStringSubmatch(s); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

func readSymptom(test *playwright.Test, trace *playwright.Trace) symptom {
	e := mainError(test.BestAttempt())
	s := symptom{
		mode: Other, place: playwright.Place{File: test.File, Line: test.Line},
		chain: firstSubmatch(locatorLine(), e.Message),
	}
	s.locator = s.chain
	// What a field holds is never shown.
	message := replaceFields(e, func(string) string { return withheld })
	s.expected, s.received = firstSubmatch(expectedLine(), message), firstSubmatch(receivedLine(), message)
	s.wantsText = textMatcher().MatchString(e.Message)
	s.headline, _, _ = strings.Cut(message, "\n")
	if len(e.Stack) > 0 {
		s.place = e.Stack[0]
	}
	if links := chainedLocator().FindAllStringIndex(s.locator, -1); links != nil {
		s.locator = s.locator[links[len(links)-1][0]+len(")."):]
	}
	switch {
	case strings.Contains(s.headline, "strict mode violation"),
		strings.Contains(e.Message, "\nError: strict mode violation"):
		s.mode = Ambiguous
	case s.locator != "" && !foundLine().MatchString(e.Message):
		s.mode = Missing
	case promiseValue().MatchString(e.Message):
		s.mode = Unawaited
	case thrownError().MatchString(s.headline):
		s.mode = Thrown
	}
	if address := firstSubmatch(unreachable(), e.Message); address != "" {
		s.externalFaults = []externalFault{{"no answer from " + parseURL(address).Host, true}}
	} else if e.IsBrowserLaunchFailure() {
		s.externalFaults = []externalFault{{"the browser did not start", true}}
	}
	if trace != nil {
		s.externalFaults = append(s.externalFaults, externalFaultsIn(trace)...)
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

// externalFaultsIn lists the external faults in a trace. Outages come first and exceptions last, because a failed
// request often causes an exception.
func externalFaultsIn(trace *playwright.Trace) []externalFault {
	var outages, others []externalFault
	for i := range trace.Requests {
		request := &trace.Requests[i]
		if !isExternalFault(request, trace.URL) {
			continue
		}
		address := parseURL(request.URL)
		if request.Status < 1 {
			outages = append(outages, externalFault{"no answer from " + address.Host, true})
			continue
		}
		segments := strings.Split(address.Path, "/")
		for j, segment := range segments {
			if idSegment().MatchString(segment) {
				segments[j] = "N"
			}
		}
		found := externalFault{
			fmt.Sprintf("%s %s answered %d", request.Method, strings.Join(segments, "/"), request.Status), request.Status >= 500,
		}
		if found.outage {
			outages = append(outages, found)
		} else {
			others = append(others, found)
		}
	}
	for _, exception := range trace.Exceptions {
		line, _, _ := strings.Cut(exception, "\n")
		others = append(others, externalFault{text: "the page threw " + line})
	}
	return append(outages, others...)
}

// isExternalFault reports whether a request counts as an external fault. Assets, requests to other sites, and
// the statuses that tests provoke on purpose do not.
func isExternalFault(request *playwright.Request, pageURL string) bool {
	address := parseURL(request.URL)
	page := parseURL(pageURL)
	return request.Failed() && !request.Asset && path.Base(address.Path) != "favicon.ico" &&
		!slices.Contains([]int{400, 401, 403, 409, 422}, request.Status) &&
		(!strings.HasPrefix(page.Scheme, "http") || site(address) == site(page))
}

func site(address *url.URL) string {
	domain, err := publicsuffix.EffectiveTLDPlusOne(address.Hostname())
	if err != nil {
		// IP addresses and bare host names are taken to be the team's own machines, and all count as one site.
		return ""
	}
	return domain
}

// expectedText returns the text that an assertion expected, if it was a string and not a pattern.
func (s *symptom) expectedText() string {
	if !s.wantsText || !strings.HasPrefix(s.expected, `"`) {
		return ""
	}
	return strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(s.expected)
}

func (s *symptom) describe() string {
	switch {
	case len(s.externalFaults) > 0:
		return s.externalFaults[0].text
	case s.mode == Missing:
		return "nothing matches " + s.locator
	case s.mode == Ambiguous:
		return "several elements match " + s.locator
	case s.mode == Unawaited:
		return "a promise was received in place of a value"
	case s.locator != "" && s.expected != "":
		return s.locator + " does not show " + s.expected
	}
	return strings.TrimPrefix(s.headline, "Error: ")
}
