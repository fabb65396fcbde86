package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var keepPresenceChecks = Rule{"keep-presence-checks", "Where an assertion only asks that an element is there, its locator is the check. Change it only to one that the page shows to be the same element.", func(d *difference) verdict {
	if !d.is(locatorChanged) || d.within != subjectChanged || d.renames[d.rename()].isRight {
		return none
	}
	old, next, c := locatorOf(d.old), locatorOf(d.next), d.now.claim
	// With no value to compare, as in toBeEnabled, a text alone is all that tells one paragraph from another.
	if !c.isPresence() && (len(c.expected) > 0 || c.negated || !old.isTextAlone()) {
		return none
	}
	lost := filter(old.minus(next), func(l criterion) bool {
		// Where the old text was only a part, a longer one is narrower.
		return l.by != byGuess && (!l.isWording() || !slices.ContainsFunc(next.criteria, func(k criterion) bool {
			return k.isWording() && (plain(k) == plain(l) || !l.isWhole() && strings.Contains(plain(k), plain(l)))
		}))
	})
	gained := filter(next.minus(old), func(g criterion) bool { return g.by != byGuess })
	was, now := wordsOf(lost), wordsOf(gained)
	isAssertion := d.now.kind == asserting
	switch text := slices.IndexFunc(lost, criterion.isWording); {
	case len(lost) == 0, len(gained) == 0, looser(old, next) != "" && text < 0:
		// It is narrower, or keep-locators-strict has a reason to refuse it.
		return none
	case next.isTextAlone() && text < 0 && slices.ContainsFunc(old.criteria, criterion.isText):
		return weakensIf(isAssertion, "%s: any element with that text passes, such as one in a footer", d.summary())
	case text >= 0:
		isOtherText := slices.ContainsFunc(gained, criterion.isWording) && d.isUnexplained()
		return weakensIf(isAssertion && (isOtherText || looser(old, next) != ""), "%s: the text %q is what the test expects to see", d.summary(), lost[text].value)
	case len(now) < len(was) && overlap(was, now) == float64(len(now))/float64(len(was)):
		return weakensIf(isAssertion, "%s: it says less about the element that must be there", d.summary())
	case !slices.ContainsFunc(next.criteria[next.target:], namesElement) && slices.ContainsFunc(old.criteria[old.target:], namesElement):
		return weakensIf(isAssertion, "%s: any such element passes", d.summary())
	case d.showsSameElement(old, next):
		return none
	}
	isOtherState := !maps.Equal(statesIn(was), statesIn(now)) && (len(statesIn(now)) > 0 || lost[0].by == gained[0].by && d.isUnexplained())
	return weakensIf(isAssertion && isOtherState, "%s: the locator is all that is checked, and nothing shows that this is the same element", d.summary())
}}

func (l *locator) isTextAlone() bool { return every(l.criteria[l.target:], criterion.isText) }

var wordPattern = lazy.Regexp(`\p{Lu}?[\p{Ll}\pN]+|[\pL\pN]+`)

// wordsOf splits names such as alert-success and alertSuccess.
func wordsOf(criteria []criterion) set {
	all := set{}
	for _, c := range criteria {
		for _, word := range wordPattern().FindAllString(c.value, -1) {
			all[strings.ToLower(word)] = true
		}
	}
	return all
}

// states gives the meaning of the words that say how something went or stands.
var states = func() map[string]string {
	meanings := map[string]string{}
	for _, list := range []string{
		"success successful succeeded ok done complete completed", "error danger fail failed failure invalid denied declined rejected",
		"warning warn", "info", "pending loading spinner", "active selected current", "inactive", "enabled", "disabled", "open expanded",
		"closed collapsed", "paid", "unpaid", "empty", "online", "offline", "valid", "not no",
	} {
		for word := range words(list) {
			meanings[word] = list
		}
	}
	return meanings
}()

func statesIn(names set) set {
	found := set{}
	for word := range names {
		if meaning := states[word]; meaning != "" {
			found[meaning] = true
		}
	}
	return found
}

// showsSameElement looks at the pages on which the tests failed. The new locator must match one element
// there, and the old one that or none. The element must have a word of the old name, and the same state.
func (r *review) showsSameElement(old, next *locator) bool {
	return slices.ContainsFunc(r.project.Pages, func(page string) bool {
		was, now := old.matchesIn(page), next.matchesIn(page)
		if len(now) != 1 || len(was) > 0 {
			return len(now) == 1 && slices.Contains(was, now[0])
		}
		name := wordsOf(old.criteria[old.target:])
		shown := wordsOf([]criterion{{value: markup().ReplaceAllString(now[0], " ")}})
		shownStates, oldStates := statesIn(shown), statesIn(name)
		keepsStates := maps.Equal(oldStates, statesIn(wordsOf(next.criteria[next.target:]))) || maps.Equal(oldStates, shownStates)
		isFailure := shownStates[states["error"]] && !oldStates[states["error"]]
		return overlap(name, shown) > 0 && !isFailure && (len(oldStates) == 0 || keepsStates)
	})
}

var (
	elementLine = lazy.Regexp(`^\s*<([\w-]+)((?: [\w-]+="(?:[^"\\]|\\.)*")*)>(.*)`)
	attribute   = lazy.Regexp(` ([\w-]+)="((?:[^"\\]|\\.)*)"`)
	markup      = lazy.Regexp(`<[\w-]+| [\w-]+=`)
)

// matchesIn lists the lines of a page's outline whose element the locator may mean. Scopes are not looked at.
func (l *locator) matchesIn(page string) []string {
	return filter(strings.Split(page, "\n"), func(line string) bool {
		m := elementLine().FindStringSubmatch(line)
		if m == nil {
			return false
		}
		element := &locator{}
		element.add(byTag, m[1])
		for _, a := range attribute().FindAllStringSubmatch(m[2], -1) {
			element.addAttribute(a[1], a[2])
			for _, class := range strings.Fields(a[2]) {
				if a[1] == "class" {
					element.add(byCSS, "."+class)
				}
			}
		}
		return every(l.criteria[l.target:], func(c criterion) bool {
			// The outline has no role that only a tag implies.
			return slices.Contains(element.criteria, c) || c.isWording() && strings.Contains(strings.ToLower(line), plain(c)) ||
				c.by == byRole && len(element.by(byRole)) == 0 && len(l.criteria) > l.target+1 || c.value == firstMatch
		})
	})
}
