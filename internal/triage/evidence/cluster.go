package evidence

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

var (
	asciiWord = lazy.Regexp(`\w(?:[\w@.:,-]*\w)?`)
	// varies is true of counts, times, prices and ids.
	varies = lazy.Regexp(`\d|(?:[a-z]{1,2}[A-Z]+){3}`)
	// errorStatus is the kind of number that tells two error pages apart.
	errorStatus = lazy.Regexp(`^(?:40[0134]|429|50[0234])$`)
	// generatedID is narrower, since a locator's address1 and address2 are two elements.
	generatedID = lazy.Regexp(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z0-9]*(?:\d{4}|\d[a-z]+\d)[a-z0-9]*|\b[a-f]*\d[0-9a-f]{5,}\b|\\*:r\w+\\*:`)
	// layout is what differs between the snapshots that an action and an assertion take of one page.
	layout   = lazy.Regexp(`(?m)^ *- (?:/\w+:.*|'?(?:generic|text)\b)| \[[\w=-]+\]`)
	pageWord = lazy.Regexp(`[\pL\pN]+`)
)

// steady removes the numbers and ids that differ between two sightings of one thing.
func steady(s string) string {
	return asciiWord().ReplaceAllStringFunc(s, func(word string) string {
		if varies().MatchString(word) && !errorStatus().MatchString(word) {
			return "N"
		}
		return word
	})
}

// fingerprint is the same for two texts with the same words, ids and typed values aside.
func (f *failure) fingerprint(content string) string {
	for _, value := range f.typed.longestFirst() {
		content, _ = replaceWord(content, value, "")
	}
	words := slices.DeleteFunc(pageWord().FindAllString(steady(content), -1), func(word string) bool { return word == "N" })
	slices.Sort(words)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(slices.Compact(words), " "))))
}

// writeTexts writes a page's text and attributes to all, and its headings and alerts to headlines.
func writeTexts(node *playwright.Node, all, headlines *strings.Builder, inHeadline bool) {
	if slices.Contains(unseenTags, node.Tag) {
		return
	}
	inHeadline = inHeadline || node.Tag == "h1" || node.Attributes["role"] == "alert"
	if all.WriteString(node.Text + "\n"); inHeadline {
		headlines.WriteString(node.Text + "\n")
	}
	for _, value := range node.Attributes {
		all.WriteString(value + "\n")
	}
	for _, child := range node.Children {
		writeTexts(child, all, headlines, inHeadline)
	}
}

// identify gives the failure its keys. A locator that fails is known by the page, as the
// snapshot or the trace shows it; any other failure by its line and what it said.
func (f *failure) identify(snapshot string, trace *playwright.Trace) {
	var pages []string
	var content, headlines strings.Builder
	if snapshot != "" {
		plain := layout().ReplaceAllString(strings.Join(replaceValues(snapshot, func(string) string { return "" }), "\n"), "")
		pages = append(pages, f.fingerprint(plain))
		content.WriteString(plain)
	}
	if trace != nil && trace.URL != "" {
		if trace.Page != nil {
			writeTexts(trace.Page, &content, &headlines, false)
		}
		f.browsed, pages = true, append(pages, steady(parseURL(trace.URL).Path)+" "+f.fingerprint(headlines.String()))
	}
	if len(pages) == 0 || f.manner != Missing && f.manner != Ambiguous {
		f.keys = []string{fmt.Sprintf("%v|%s|%s|%s|%s", f.place, steady(f.headline), withoutIDs(f.locator), steady(f.expected), steady(f.received))}
		return
	}
	locator, expected := f.locator, ""
	// If the last link names nothing, or something that is there, the links before it may be what failed.
	if name := locatorName(locator); f.manner == Missing && (name == "" || hasWord(content.String(), name)) {
		locator = f.chain
	}
	// An element whose text is gone too is another failure than one that was only renamed.
	if f.wantsText && (f.soughtText() == "" || lacksWords(content.String(), f.soughtText())) {
		expected = steady(f.expected)
	}
	for _, page := range pages {
		f.keys = append(f.keys, fmt.Sprint(f.manner, "|", withoutIDs(locator), "|", expected, "|", page))
	}
}

func withoutIDs(locator string) string { return generatedID().ReplaceAllString(locator, "N") }

var bareLink = lazy.Regexp(`^(?:getByRole|locator)\('\w+'\)`)

// locatorName is the last string in a link of a locator. A role or a tag alone is no name.
func locatorName(link string) string {
	pieces := scan(bareLink().ReplaceAllString(link, "")).pieces
	if len(pieces) == 0 {
		return ""
	}
	return pieces[len(pieces)-1].inner(bareLink().ReplaceAllString(link, ""))
}

// minAmbient is how many unlike failures must share a sign before it can be background noise.
const minAmbient = 3

// dropAmbient removes signs that come with most kinds of failure, such as a
// script that throws on every page. They would join failures that have nothing in common.
func dropAmbient(failures []*failure) {
	all, with := map[string]bool{}, map[string]map[string]bool{}
	for _, f := range failures {
		kind := f.keys[len(f.keys)-1]
		if f.browsed {
			all[kind] = true
		}
		for _, s := range f.signs {
			if with[s.text] == nil {
				with[s.text] = map[string]bool{}
			}
			with[s.text][kind] = true
		}
	}
	for _, f := range failures {
		f.signs = slices.DeleteFunc(f.signs, func(s sign) bool {
			n := len(with[s.text])
			return !s.outage && n >= minAmbient && n*4 > len(all)*3
		})
	}
}

// cluster groups failures by their first sign, or else by any key that they share. Larger groups come first.
func cluster(failures []*failure) [][]*failure {
	dropAmbient(failures)
	joined := map[string]string{}
	leader := func(key string) string {
		for joined[key] != "" {
			key = joined[key]
		}
		return key
	}
	for _, f := range failures {
		if first, last := leader(f.keys[0]), leader(f.keys[len(f.keys)-1]); first != last && len(f.signs) == 0 {
			joined[first] = last
		}
	}
	var groups [][]*failure
	place := map[string]int{}
	for _, f := range failures {
		key := leader(f.keys[0])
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
