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
	// variableWord matches counts, times, prices and ids.
	variableWord = lazy.Regexp(`\d|(?:[a-z]{1,2}[A-Z]+){3}`)
	// errorStatus matches the HTTP statuses that tell two error pages apart.
	errorStatus = lazy.Regexp(`^(?:40[0134]|429|50[0234])$`)
	// generatedID is for locators. It matches less than variableWord, since address1 and address2 are two elements.
	generatedID = lazy.Regexp(
		`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z0-9]*(?:\d{4}|\d[a-z]+\d)[a-z0-9]*|\b[a-f]*\d[0-9a-f]{5,}\b|\\*:r\w+\\*:`,
	)
	// snapshotLayout matches what differs between an action's and an assertion's snapshot of the same page.
	snapshotLayout = lazy.Regexp(`(?m)^ *- (?:/\w+:.*|'?(?:generic|text)\b)| \[[\w=-]+\]`)
	pageWord       = lazy.Regexp(`[\pL\pN]+`)
)

// normaliseIDs replaces with N the numbers and ids that differ from one run to the next.
func normaliseIDs(s string) string {
	return asciiWord().ReplaceAllStringFunc(s, func(word string) string {
		if variableWord().MatchString(word) && !errorStatus().MatchString(word) {
			return "N"
		}
		return word
	})
}

func (f *failure) withoutTyped(content string) string {
	for _, value := range f.typed.longestFirst() {
		content, _ = replaceWord(content, value, "")
	}
	return content
}

// fingerprint hashes the set of words in content, without ids.
func fingerprint(content string) string {
	words := slices.DeleteFunc(pageWord().FindAllString(normaliseIDs(content), -1), func(word string) bool {
		return word == "N"
	})
	slices.Sort(words)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(slices.Compact(words), " "))))
}

// writeTexts writes a page's text and attributes to all, and its headings and alerts to headlines.
func writeTexts(node *playwright.Node, all, headlines *strings.Builder, inHeadline bool) {
	if slices.Contains(invisibleTags, node.Tag) {
		return
	}
	inHeadline = inHeadline || node.Tag == "h1" || node.Attributes["role"] == "alert"
	all.WriteString(node.Text + "\n")
	if inHeadline {
		headlines.WriteString(node.Text + "\n")
	}
	for _, value := range node.Attributes {
		all.WriteString(value + "\n")
	}
	for _, child := range node.Children {
		writeTexts(child, all, headlines, inHeadline)
	}
}

// setKeys sets the keys that the failure is grouped by. A failed locator is identified by its page, with keys
// for the snapshot and for the trace. Any other failure is identified by its line and its message.
func (f *failure) setKeys(snapshot string, trace *playwright.Trace) {
	var pages []string
	var content, headlines strings.Builder
	if snapshot != "" {
		lines := replaceValues(snapshot, func(string) string { return "" })
		plain := snapshotLayout().ReplaceAllString(strings.Join(lines, "\n"), "")
		// A page may repeat what was typed, or show the same word whatever was typed, as a list that is searched does.
		pages = append(pages, fingerprint(f.withoutTyped(plain)), fingerprint(plain))
		content.WriteString(plain)
	}
	if trace != nil && trace.URL != "" && !trace.PageIsEarlier {
		if trace.Page != nil {
			writeTexts(trace.Page, &content, &headlines, false)
		}
		f.hasPage = true
		pages = append(pages, normaliseIDs(parseURL(trace.URL).Path)+" "+fingerprint(f.withoutTyped(headlines.String())))
	}
	if len(pages) == 0 || f.mode != Missing && f.mode != Ambiguous {
		f.keys = []string{
			fmt.Sprintf("%v|%s|%s|%s|%s", f.place, normaliseIDs(f.headline),
				withoutIDs(f.locator), normaliseIDs(f.expected), normaliseIDs(f.received)),
		}
		return
	}
	locator, expected := f.locator, ""
	// If the chain's last locator has no name, or its name is on the page, an earlier one may be what failed.
	if name := locatorName(locator); f.mode == Missing && (name == "" || hasWord(content.String(), name)) {
		locator = f.chain
	}
	// An element whose expected text is also missing has a different cause from one that was only renamed.
	if f.wantsText && (f.expectedText() == "" || lacksWords(content.String(), f.expectedText())) {
		expected = normaliseIDs(f.expected)
	}
	for _, page := range pages {
		f.keys = append(f.keys, fmt.Sprint(f.mode, "|", withoutIDs(locator), "|", expected, "|", page))
	}
}

func withoutIDs(locator string) string { return generatedID().ReplaceAllString(locator, "N") }

var unnamedLocator = lazy.Regexp(`^(?:getByRole|locator)\('\w+'\)`)

// locatorName returns the last string in one call of a locator chain. A role or a tag alone does not count.
func locatorName(link string) string {
	link = unnamedLocator().ReplaceAllString(link, "")
	pieces := scan(link).tokens
	if len(pieces) == 0 {
		return ""
	}
	return pieces[len(pieces)-1].inner(link)
}

// minNoiseFailures is how many different failures must share an external fault before it can count as background noise.
const minNoiseFailures = 3

// dropBackgroundNoise removes the external faults that come with most kinds of failure, such as a script that throws on
// every page. They would join failures that have nothing else in common.
func dropBackgroundNoise(failures []*failure) {
	kinds := map[string]bool{}
	kindsByFault := map[string]map[string]bool{}
	for _, f := range failures {
		kind := f.keys[len(f.keys)-1]
		if f.hasPage {
			kinds[kind] = true
		}
		for _, s := range f.externalFaults {
			if kindsByFault[s.text] == nil {
				kindsByFault[s.text] = map[string]bool{}
			}
			kindsByFault[s.text][kind] = true
		}
	}
	for _, f := range failures {
		f.externalFaults = slices.DeleteFunc(f.externalFaults, func(s externalFault) bool {
			n := len(kindsByFault[s.text])
			return !s.outage && n >= minNoiseFailures && n*4 > len(kinds)*3
		})
	}
}

// groupFailures groups failures by their first external fault, or else by any key that they share. Larger groups come
// first.
func groupFailures(failures []*failure) [][]*failure {
	dropBackgroundNoise(failures)
	// joined is a union-find forest over the keys.
	joined := map[string]string{}
	rootKey := func(key string) string {
		for joined[key] != "" {
			key = joined[key]
		}
		return key
	}
	for _, f := range failures {
		for _, key := range f.keys[1:] {
			if first, other := rootKey(f.keys[0]), rootKey(key); first != other && len(f.externalFaults) == 0 {
				joined[first] = other
			}
		}
	}
	var groups [][]*failure
	indexByKey := map[string]int{}
	for _, f := range failures {
		key := rootKey(f.keys[0])
		if len(f.externalFaults) > 0 {
			key = f.externalFaults[0].text
		}
		i, seen := indexByKey[key]
		if !seen {
			i = len(groups)
			indexByKey[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	slices.SortStableFunc(groups, func(a, b []*failure) int { return len(b) - len(a) })
	return groups
}
