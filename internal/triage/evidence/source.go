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
	// maxWidePlaces is how many failures are shown with that many lines. The others need only be editable.
	maxWidePlaces = 8
	// maxMentions bounds the lines shown because they spell the locator that failed.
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

// stackFile is the innermost of them, if there is one.
func stackFile(f *failure) string { return cmp.Or(stackFiles(f)...) }

// stackOf gives a failure's places relative to the project, or else the start of the test.
func stackOf(f *failure) []playwright.Place {
	report, test := f.files.Report, f.test
	own := playwright.Place{File: path.Join(report.TestDir, test.File), Line: test.Line}
	stack := telling(test.Telling()).Stack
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
		e.order, e.lines[name] = append(e.order, name), map[int]bool{}
	}
	for line := max(1, from); line <= to; line++ {
		e.lines[name][line] = true
	}
}

// addSource shows the code on the failures' stacks, and the lines that spell
// the failed locator: a page object builds it far from where it is used.
func (b *builder) addSource(failures []*failure) {
	wanted := excerpts{lines: map[string]map[int]bool{}}
	var named strings.Builder
	for i, f := range failures {
		named.WriteString(b.own.mask(f.chain+" "+f.expected) + "\n")
		for depth, place := range stackOf(f) {
			if i < maxWidePlaces {
				wanted.add(place.File, place.Line-linesBefore, place.Line+linesAfter)
			} else if depth == 0 {
				wanted.add(place.File, place.Line-2, place.Line)
			}
		}
	}
	if pieces := scan(failures[0].locator).pieces; len(pieces) > 0 {
		name, mentions := pieces[len(pieces)-1].inner(failures[0].locator), 0
		for _, file := range b.sources.reach(wanted.order) {
			source := b.sources.read(file)
			for _, p := range b.sources.scan(file).pieces {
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
			b.addExcerpt(name, b.screen(source, named.String()), 1, slices.Sorted(maps.Keys(wanted.lines[name])))
			shown++
		}
	}
	if e := telling(failures[0].test.Telling()); shown == 0 && len(e.Frame) > 0 && len(wanted.order) > 0 {
		var numbers []int
		for i := range e.Frame {
			numbers = append(numbers, e.FrameStart+i)
		}
		b.addExcerpt(wanted.order[0]+", as the report quotes it", b.screen(strings.Join(e.Frame, "\n"), named.String()), e.FrameStart, numbers)
	}
}

// screen withholds the values in source that are not shown to be harmless. One that the
// failed assertion or locator has named already is as harmless here as it was there.
func (b *builder) screen(source, named string) string {
	return rewrite(source, func(p piece) (string, bool) {
		if p.kind == comment && b.policy.Comments {
			return b.own.mask(source[p.start:p.end]), true
		}
		if p.kind == comment {
			return withheldComment, true
		}
		unnamed := func(s string) bool { return anyWord().MatchString(s) && !hasWord(named, strings.Trim(s, " -_")) }
		if use := p.use(source); use == typed || use == unproven && slices.ContainsFunc(p.texts(source), unnamed) {
			return withheld, true
		}
		if p.kind == literal && secretLiteral(source, p) {
			return maskedString, true
		}
		masked := b.own.mask(p.inner(source))
		return masked, masked != p.inner(source)
	})
}

// addExcerpt starts another item where one would be cut.
func (b *builder) addExcerpt(title, screened string, first int, numbers []int) {
	lines := strings.Split(strings.TrimSuffix(screened, "\n"), "\n")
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

// Diff gives a unified diff that shows no more of the file than vetted does:
// a value or a comment is withheld unless vetted holds it, or the change brought it.
func Diff(name, before, after, vetted string) string {
	hidden := map[string]bool{}
	before, after = text.Clean(strings.TrimPrefix(before, "\ufeff")), text.Clean(strings.TrimPrefix(after, "\ufeff"))
	for _, p := range scan(before).pieces {
		content := before[p.start:p.end]
		hidden[content] = !strings.Contains(vetted, content)
	}
	// An edit within a comment or a secret must not bring the rest of it to light.
	for _, p := range scan(after).pieces {
		if content := after[p.start:p.end]; p.kind == comment || p.use(after) == typed || secretLiteral(after, p) {
			hidden[content] = !strings.Contains(vetted, content)
		}
	}
	mask := func(source string) string {
		return rewrite(source, func(p piece) (string, bool) { return p.mark(), hidden[source[p.start:p.end]] })
	}
	return udiff.Unified("a/"+name, "b/"+name, mask(before), mask(after))
}

// Hides reports whether s has a mark that stands for something left out.
func Hides(s string) bool { return strings.Contains(s, withheld) || redact.HasMask(s) }

// Quoted withholds the strings in a message about code, unless vetted holds them.
func Quoted(message, vetted string) string {
	return quotedText().ReplaceAllStringFunc(message, func(quoted string) string {
		start := strings.IndexAny(quoted, "\"'`")
		if mark := quoted[start : start+1]; !strings.Contains(vetted, strings.TrimSuffix(quoted[start+1:], mark)) {
			return quoted[:start] + mark + withheld + mark
		}
		return quoted
	})
}

// quotedText may lack its end, because long code is cut. An apostrophe starts none.
var quotedText = lazy.Regexp(`"(?:[^"\\]|\\.)*"?|\x60(?:[^\x60\\]|\\.)*\x60?|\W'(?:[^'\\]|\\.)*'?`)
