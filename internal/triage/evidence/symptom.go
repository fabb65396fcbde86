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
	// locator is the last link of the locator that failed.
	locator  string
	expected string
	// wantsText means that expected is text for the element to show.
	wantsText bool
	place     playwright.Place
	// page is the path of the page, if a trace shows it.
	page  string
	signs []sign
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
	varying      = lazy.Regexp(`[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]*[0-9][0-9a-f]*`)
)

// steady removes the numbers and ids that differ between two sightings of one thing.
func steady(s string) string { return varying().ReplaceAllString(s, "N") }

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
		locator: firstGroup(locatorLine(), e.Message), expected: firstGroup(expectedLine(), e.Message),
	}
	s.wantsText = textMatcher().MatchString(e.Message)
	s.headline, _, _ = strings.Cut(e.Message, "\n")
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
		s.page = steady(parseURL(trace.URL).Path)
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
			if steady(segment) == "N" {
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

// plain is the symptom without its signs.
func (s *symptom) plain() string {
	if s.page != "" && (s.manner == Missing || s.manner == Ambiguous) {
		return fmt.Sprint(s.manner, "|", s.locator, "|", s.expected, "|", s.page)
	}
	return fmt.Sprint(s.place, "|", steady(s.headline), "|", s.locator)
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

// minAmbient is how many unlike failures must share a sign before it can be background noise.
const minAmbient = 3

// dropAmbient removes signs that come with most kinds of failure, such as a
// script that throws on every page. They would join failures that have nothing in common.
func dropAmbient(failures []*failure) {
	all, with := map[string]bool{}, map[string]map[string]bool{}
	for _, f := range failures {
		plain := f.plain()
		if f.page != "" {
			all[plain] = true
		}
		for _, s := range f.signs {
			if with[s.text] == nil {
				with[s.text] = map[string]bool{}
			}
			with[s.text][plain] = true
		}
	}
	for _, f := range failures {
		f.signs = slices.DeleteFunc(f.signs, func(s sign) bool {
			n := len(with[s.text])
			return !s.outage && n >= minAmbient && n*4 > len(all)*3
		})
	}
}

// cluster groups failures by their first sign, or else by their plain symptom. Larger groups come first.
func cluster(failures []*failure) [][]*failure {
	dropAmbient(failures)
	var groups [][]*failure
	place := map[string]int{}
	for _, f := range failures {
		key := f.plain()
		if len(f.signs) > 0 {
			key = f.signs[0].text
		}
		i, seen := place[key]
		if !seen {
			i, place[key] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	slices.SortStableFunc(groups, func(a, b []*failure) int { return len(b) - len(a) })
	return groups
}
