package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var plainPattern = lazy.Regexp(`^/\^?((?:[^\\^$.*+?()\[\]{}|]|\\[^\w])+)\$?/[iu]*$`)

// plain is the text that a criterion looks for, as Playwright compares it.
func plain(c criterion) string {
	text := c.value
	if m := plainPattern().FindStringSubmatch(text); c.pattern && m != nil {
		text = strings.ReplaceAll(m[1], `\`, "")
	}
	return strings.ToLower(strings.Join(strings.Fields(text), " "))
}

func (c criterion) isWhole() bool {
	return c.exact && !c.pattern || c.pattern && strings.HasPrefix(c.value, "/^") && strings.Contains(c.value, "$/")
}

// compilePattern reads a JavaScript regular expression, or gives nil.
func compilePattern(literal string) *regexp.Regexp {
	end := strings.LastIndex(literal, "/")
	if end < 1 {
		return nil
	}
	source := literal[1:end]
	if strings.Contains(literal[end:], "i") {
		source = "(?i)" + source
	}
	pattern, _ := regexp.Compile(source)
	return pattern
}

func overlaps(sought, expected criterion) bool {
	if expected.pattern {
		if pattern := compilePattern(expected.value + "i"); pattern == nil || pattern.MatchString(plain(sought)) {
			return true
		}
	}
	a, b := plain(sought), plain(expected)
	return b != "" && (strings.Contains(b, a) || strings.Contains(a, b))
}

var (
	containers = words(`* html body main div span section article :root :scope #root #app #__next #main #content #page .app .container
		.page .content .wrapper .main document application generic none presentation root app page content container layout wrapper`)
	// landmarks are rare enough on a page to stand without a name.
	landmarks = words(`status alert alertdialog dialog heading h1 searchbox progressbar timer log tooltip output`)
)

// looser says why next may match where old rightly did not, or is "".
func looser(old, next *locator) string {
	gained, lost := next.minus(old), old.minus(next)
	for _, g := range gained {
		switch {
		case g.by == byGuess:
			return fmt.Sprintf("it adds %s; name the one element that is meant", g.value)
		case g.pattern && !plainPattern().MatchString(g.value):
			return fmt.Sprintf("the pattern %s can match more than one text; write the text out", g.value)
		case plain(g) == "" && g.by != byFrame:
			return "an empty " + g.by + " matches everything"
		}
		for _, l := range lost {
			if why := looserText(l, g); why != "" {
				return why
			}
		}
	}
	for _, scope := range old.criteria[:old.target] {
		if scope.isText() && next.target == 0 && !slices.ContainsFunc(next.criteria, func(c criterion) bool { return strings.Contains(plain(c), plain(scope)) }) {
			return fmt.Sprintf("it no longer looks within %q", scope.value)
		}
	}
	lost = slices.DeleteFunc(lost, func(l criterion) bool { return l.by == byGuess && !strings.HasPrefix(l.value, "hasNot") })
	if len(gained) == 0 && len(lost) > 0 {
		return fmt.Sprintf("it drops the %s %q", lost[0].by, lost[0].value)
	}
	for _, l := range lost {
		kept := slices.ContainsFunc(gained, func(g criterion) bool { return g.isText() || strings.Contains(plain(g), plain(l)) })
		if l.by == byState && !strings.HasPrefix(l.value, "level") || l.by == byFilter && !kept {
			return fmt.Sprintf("it drops the %s %q", l.by, l.value)
		}
	}
	return broader(old, next)
}

func looserText(old, next criterion) string {
	switch {
	case old.by == byTestID && next.by == byTestID && next.pattern && !next.isWhole():
		return "a pattern matches any test id that contains it"
	case !old.isWording() || !next.isWording() || next.isWhole():
	case old.isWhole():
		return "the text no longer has to match exactly"
	case plain(old) != plain(next) && strings.Contains(plain(old), plain(next)):
		return fmt.Sprintf("%q matches all that %q did, and more; add exact: true if that is the whole text", next.value, old.value)
	}
	return ""
}

// broader catches a locator whose target lost its identity.
func broader(old, next *locator) string {
	was, now := old.criteria[old.target:], next.criteria[next.target:]
	if slices.Equal(was, now) {
		return ""
	}
	generic := func(c criterion) bool { return !c.isWording() && containers[c.value] }
	names := func(c criterion) bool {
		return !generic(c) && c.by != byTag && c.by != byRole && c.by != byState && c.by != byGuess && !isBareAttribute(c)
	}
	wholePage := func(c criterion) bool {
		return generic(c) && c.by != byCSS && (c.value == "body" || c.value == "html" || c.value == "main")
	}
	holdsOld := func(c criterion) bool {
		outer := c
		outer.inner = false
		return c.inner && slices.Contains(was, outer)
	}
	// The link in the card "product-teapot" is still the link "Teapot".
	carriesName := func(scope criterion) bool {
		return !slices.Contains(old.criteria, scope) &&
			slices.ContainsFunc(was, func(c criterion) bool { return c.isText() && strings.Contains(plain(scope), plain(c)) })
	}
	namesItself := func(c criterion) bool { return names(c) && !c.inner }
	switch {
	case slices.ContainsFunc(now, wholePage), slices.ContainsFunc(now, holdsOld):
	case slices.ContainsFunc(now, generic) && !slices.ContainsFunc(now, namesItself):
	case old.target > 0 && len(now) > 0 && !slices.ContainsFunc(now, func(c criterion) bool { return !slices.Contains(old.criteria[:old.target], c) }):
	case slices.ContainsFunc(now, names), next.isControl() && slices.ContainsFunc(next.criteria[:next.target], carriesName):
		return ""
	case len(now) > 0 && !slices.ContainsFunc(now, generic) && !slices.ContainsFunc(was, names):
		return ""
	case slices.ContainsFunc(now, func(c criterion) bool { return landmarks[c.value] }) && !slices.ContainsFunc(was, criterion.isText):
		return ""
	case !slices.ContainsFunc(now, generic):
		return "it no longer says which element it means"
	}
	return "it points at a container, not at the element"
}

func isBareAttribute(c criterion) bool {
	return c.by == byCSS && strings.HasPrefix(c.value, "[") && !strings.Contains(c.value, "=")
}
