package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
)

const (
	linesBefore = 8
	linesAfter  = 4
	// maxWidePlaces is how many failures are shown with linesBefore and linesAfter. The others get just enough lines
	// to be edited.
	maxWidePlaces = 8
	// maxMentions bounds the lines that are shown because they contain the failed locator's name.
	maxMentions = 4
)

// stackFiles lists the project's files on a failure's stack, and the test's own.
func stackFiles(f *failure) []string {
	var names []string
	for _, place := range stackOf(f) {
		if !slices.Contains(names, place.File) {
			names = append(names, place.File)
		}
	}
	return names
}

// stackFile returns the innermost of stackFiles, or "".
func stackFile(f *failure) string { return cmp.Or(stackFiles(f)...) }

// stackOf gives a failure's places relative to the project, or else the start of the test.
func stackOf(f *failure) []playwright.Place {
	report, test := f.files.Report, f.test
	own := playwright.Place{File: path.Join(report.TestDir, test.File), Line: test.Line}
	stack := mainError(test.BestAttempt()).Stack
	if !slices.ContainsFunc(stack, func(p playwright.Place) bool { return p.File == own.File }) {
		stack = append(slices.Clone(stack), own)
	}
	var places []playwright.Place
	for _, place := range stack {
		if name, ok := report.InProject(place.File); ok {
			places = append(places, playwright.Place{File: name, Line: place.Line})
		}
	}
	return places
}

// excerpts gathers the lines to show of each file.
type excerpts struct {
	order []string
	lines map[string]map[int]bool
}

func (e *excerpts) add(name string, from, to int) {
	if e.lines[name] == nil {
		e.order = append(e.order, name)
		e.lines[name] = map[int]bool{}
	}
	for line := max(1, from); line <= to; line++ {
		e.lines[name][line] = true
	}
}

// addSource adds the code on the failures' stacks. It also adds the lines that contain the failed locator's name,
// because a page object builds a locator far from where it is used.
func (b *itemBuilder) addSource(failures []*failure) {
	wanted := excerpts{lines: map[string]map[int]bool{}}
	var named strings.Builder
	for i, f := range failures {
		named.WriteString(b.groupMasker.mask(f.chain+" "+f.expected) + "\n")
		for depth, place := range stackOf(f) {
			if i < maxWidePlaces {
				wanted.add(place.File, place.Line-linesBefore, place.Line+linesAfter)
			} else if depth == 0 {
				wanted.add(place.File, place.Line-2, place.Line)
			}
		}
	}
	if pieces := scan(failures[0].locator).tokens; len(pieces) > 0 {
		name := pieces[len(pieces)-1].inner(failures[0].locator)
		mentions := 0
		for _, file := range b.sources.withImports(wanted.order) {
			source := b.sources.read(file)
			for _, p := range b.sources.scan(file).tokens {
				if p.kind == literal && p.inner(source) == name && mentions < maxMentions {
					line := 1 + strings.Count(source[:p.start], "\n")
					wanted.add(file, line-1, line+1)
					mentions++
				}
			}
		}
	}
	shown := 0
	for _, name := range wanted.order {
		if source := b.sources.read(name); source != "" {
			b.addExcerpt(name, b.withholdValues(source, named.String()), 1, slices.Sorted(maps.Keys(wanted.lines[name])))
			shown++
		}
	}
	if e := mainError(failures[0].test.BestAttempt()); shown == 0 && len(e.Frame) > 0 && len(wanted.order) > 0 {
		var numbers []int
		for i := range e.Frame {
			numbers = append(numbers, e.FrameStart+i)
		}
		b.addExcerpt(wanted.order[0]+", as the report quotes it",
			b.withholdValues(strings.Join(e.Frame, "\n"), named.String()), e.FrameStart, numbers)
	}
}

// withholdValues withholds the values in source that are not shown to be harmless. named is the masked text of
// the failed locators and assertions. A value in it is already in the evidence, so it is kept.
func (b *itemBuilder) withholdValues(source, named string) string {
	return rewriteTokens(source, func(p sourceToken) (string, bool) {
		if p.kind == comment && b.policy.Comments {
			return b.groupMasker.mask(source[p.start:p.end]), true
		}
		if p.kind == comment {
			return withheldComment, true
		}
		unnamed := func(s string) bool { return anyWord().MatchString(s) && !hasWord(named, strings.Trim(s, " -_")) }
		if use := p.use(source); use == typed || use == unproven && slices.ContainsFunc(p.texts(source), unnamed) {
			return withheld, true
		}
		if p.kind == literal && isSecretLiteral(source, p) {
			return maskedString, true
		}
		masked := b.groupMasker.mask(p.inner(source))
		return masked, masked != p.inner(source)
	})
}

// addExcerpt adds the lines with these numbers as source items. It starts another item rather than cut one.
func (b *itemBuilder) addExcerpt(title, filtered string, first int, numbers []int) {
	lines := strings.Split(strings.TrimSuffix(filtered, "\n"), "\n")
	var out strings.Builder
	for i, number := range numbers {
		if number-first >= len(lines) {
			break
		}
		if i > 0 && numbers[i-1] != number-1 {
			out.WriteString("…\n")
		}
		line := lines[number-first]
		b.omit("comments", strings.Count(line, withheldComment))
		b.omit("values in source", strings.Count(line, withheld)-strings.Count(line, withheldComment))
		b.tally.Redactions += strings.Count(line, "[masked:")
		if out.Len()+len(line) > maxItemSize-maxLineSize {
			b.addMasked(KindSource, title, b.maskCode(out.String()))
			out.Reset()
		}
		fmt.Fprintf(&out, "%d| %s\n", number, line)
	}
	b.addMasked(KindSource, title, b.maskCode(out.String()))
}

// Diff returns a unified diff that reveals nothing new about the file. A value or a comment is withheld unless it
// is in shown, the text that the user has already seen, or the change added it.
func Diff(name, before, after, shown string) string {
	hidden := map[string]bool{}
	before = text.Clean(strings.TrimPrefix(before, "\ufeff"))
	after = text.Clean(strings.TrimPrefix(after, "\ufeff"))
	for _, p := range scan(before).tokens {
		content := before[p.start:p.end]
		hidden[content] = !strings.Contains(shown, content)
	}
	// An edit within a comment or a secret must not reveal the rest of it.
	for _, p := range scan(after).tokens {
		if content := after[p.start:p.end]; p.kind == comment || p.use(after) == typed || isSecretLiteral(after, p) {
			hidden[content] = !strings.Contains(shown, content)
		}
	}
	mask := func(source string) string {
		return rewriteTokens(source, func(p sourceToken) (string, bool) {
			return p.withheldText(), hidden[source[p.start:p.end]]
		})
	}
	return udiff.Unified("a/"+name, "b/"+name, mask(before), mask(after))
}

// HasRedaction reports whether s contains a mask or a "[withheld]" marker.
func HasRedaction(s string) bool { return strings.Contains(s, withheld) || redact.HasMask(s) }

// WithholdQuoted withholds the quoted strings in a message about code, unless they are in shown.
func WithholdQuoted(message, shown string) string {
	return quotedText().ReplaceAllStringFunc(message, func(quoted string) string {
		start := strings.IndexAny(quoted, "\"'`")
		if mark := quoted[start : start+1]; !strings.Contains(shown, strings.TrimSuffix(quoted[start+1:], mark)) {
			return quoted[:start] + mark + withheld + mark
		}
		return quoted
	})
}

// quotedText matches a quoted string. The closing quote may be missing, because long code is cut. An apostrophe
// within a word does not start a string.
var quotedText = lazy.Regexp(`"(?:[^"\\]|\\.)*"?|\x60(?:[^\x60\\]|\\.)*\x60?|\W'(?:[^'\\]|\\.)*'?`)
