// Package evidence groups the failures of a Playwright run by cause. For each group it builds the numbered items
// that may be sent to a model, with secrets masked and typed values withheld.
package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/store"
)

const (
	// traceReaders bounds how many traces are in memory at once.
	traceReaders = 2
	// maxNamedTests is how many of a group's tests a request names.
	maxNamedTests = 5
	maxNotices    = 10
	// maxGroups is how many groups one reply has room to explain.
	maxGroups = 25
)

// Policy says which kinds of free text are included, masked. By default all are withheld.
type Policy struct {
	Console, Output, Comments bool
	// Text keeps the plain words of pages and errors, even if a test without a trace may have typed them.
	Text bool
}

// Tally counts masked values and, by kind, what was left out.
type Tally struct {
	Redactions int            `json:"redactions"`
	Omissions  map[string]int `json:"omissions"`
}

// Add adds other to t.
func (t *Tally) Add(other Tally) {
	t.Redactions += other.Redactions
	if t.Omissions == nil {
		t.Omissions = map[string]int{}
	}
	for kind, n := range other.Omissions {
		t.Omissions[kind] += n
	}
}

// Group is a stored group with what grading and validation need to know. All of it is masked.
type Group struct {
	store.Group
	// Keys are the playwright.Test keys of Tests.
	Keys []string    `json:"keys"`
	Mode FailureMode `json:"manner"`
	// ExternalFault describes a fault outside the test, such as a failed request, that came with the failure.
	// It may be empty.
	ExternalFault string `json:"sign,omitempty"`
	// ExpectedText is the text that the missing element was expected to have, if the test gives one.
	ExpectedText string `json:"sought,omitempty"`
	Tally        Tally  `json:"tally"`
}

var maskPattern = lazy.Regexp(`\[(?:masked|withheld)[^\]]*\]`)

// PageLacksExpectedText reports whether some word of ExpectedText is nowhere on the page. No other locator
// would then help.
func (g *Group) PageLacksExpectedText() bool {
	var page strings.Builder
	for _, item := range g.Evidence {
		if item.Kind == KindPage {
			page.WriteString(item.Text)
		}
	}
	if lacksWords(page.String(), maskPattern().ReplaceAllString(g.ExpectedText, " ")) {
		return true
	}
	// A masked value has the same mask wherever it occurs in the group, so the masks can be compared.
	return slices.ContainsFunc(maskPattern().FindAllString(g.ExpectedText, -1), func(mask string) bool {
		return mask != withheld && !strings.Contains(page.String(), mask)
	})
}

func lacksWords(page, sought string) bool {
	page = strings.ToLower(page)
	return slices.ContainsFunc(searchWord().FindAllString(strings.ToLower(sought), -1), func(word string) bool {
		return !strings.Contains(page, word)
	})
}

// failure is one failed test, with what has been read from its error, snapshot and trace. None of it is masked.
type failure struct {
	test *playwright.Test
	// files are those of the report that has the test.
	files *playwright.Files
	symptom
	// keys identify the cause. Failures that share any key belong to one group.
	keys []string
	// hasPage is true if the trace shows a page.
	hasPage bool
	// isUntraced is true if no trace shows what the test typed.
	isUntraced bool
	// codeValues holds the values in the files that the test loads.
	codeValues *codeValues
	// secrets are credentials from the test's requests and page. typed values were in a field, and suspected ones may
	// have been.
	secrets, typed, suspected secretSet
	// masksUnknownWords is true if every word is suspected that is not shown to be harmless.
	masksUnknownWords bool
}

// Packet holds a run's groups of failures, and the maskers for its secrets.
type Packet struct {
	Groups []Group
	// Notices name the traces that could not be used.
	Notices []string

	sources *sourceCache
	policy  Policy
	masker  *redact.Masker
	// failures and maskers have one element for each group. failuresByTest is indexed by a test's key.
	failures       [][]*failure
	maskers        []groupMasker
	failuresByTest map[string][]*failure
	// numberedMasks has, by a test's key, the mask that replaces titleMask in its title.
	numberedMasks map[string]string
}

// Collect reads the failed tests' traces, learns the run's secrets and groups the failures.
// The environment, as NAME=value, is only a source of values to mask.
func Collect(ctx context.Context, reports []*playwright.Files, policy Policy, environment []string) (*Packet, error) {
	project := reports[0]
	p := &Packet{policy: policy, sources: newSources(project), failuresByTest: map[string][]*failure{}}
	variables := readVariables(append(strings.Split(project.Dotenv(), "\n"), slices.Sorted(slices.Values(environment))...))
	all := secretSet{}
	code := map[string]*codeValues{}
	var failures []*failure
	for _, files := range reports {
		all.addBody(string(files.Report.Config))
		for i := range files.Report.Tests {
			f := &failure{
				test: &files.Report.Tests[i], files: files, secrets: secretSet{}, typed: secretSet{}, suspected: secretSet{},
			}
			if f.test.State() != playwright.Failed {
				continue
			}
			names := fmt.Sprint(stackFiles(f))
			f.codeValues = code[names]
			if f.codeValues == nil {
				f.codeValues = classifyValues(p.sources.loadedBy(f), variables)
				f.codeValues.unknownInput = p.sources.unknownInput(f, variables)
				all.addPasswordLike(f.codeValues.typed)
			}
			// If the file is missing, the values come from this test's own code frame, and must not be reused.
			if p.sources.read(stackFile(f)) != "" {
				code[names] = f.codeValues
			} else {
				f.codeValues.typesVariable = true
			}
			failures = append(failures, f)
			key := f.test.Key()
			p.failuresByTest[key] = append(p.failuresByTest[key], f)
		}
	}
	traceErrors := make([]error, len(failures))
	var readers errgroup.Group
	readers.SetLimit(traceReaders)
	for i, f := range failures {
		readers.Go(func() error {
			if ctx.Err() == nil {
				traceErrors[i] = f.analyse(policy)
			}
			return ctx.Err()
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}

	for _, f := range failures {
		f.secrets.addPasswordLike(f.typed)
		all.merge(f.secrets)
	}
	p.sources.withImports([]string{project.Report.ConfigName()})
	for _, source := range p.sources.content {
		all.addSource(source)
	}
	p.masker = all.masker(variables)
	p.addTraceNotices(traceErrors)
	p.addUnknownInputNotice(failures)
	p.numberNamesakes(failures)

	p.failures = groupFailures(failures)
	for i, members := range p.failures {
		p.maskers = append(p.maskers, newGroupMasker(p.masker, members))
		p.Groups = append(p.Groups, p.newGroup(i+1, members, p.maskers[i]))
	}
	return p, nil
}

func (f *failure) trace() (*playwright.Trace, error) {
	attempt := f.test.BestAttempt()
	attachment, ok := attempt.Attachment("trace")
	if !ok {
		return nil, nil
	}
	trace, err := f.files.Trace(attachment.Path)
	if trace != nil {
		trace.TestID = cmp.Or(trace.TestID, "data-testid")
	}
	return trace, err
}

// snapshot is the page's accessibility snapshot, if the run kept one.
func (f *failure) snapshot() (string, error) {
	attempt := f.test.BestAttempt()
	context, ok := attempt.Attachment("error-context")
	if !ok {
		return "", nil
	}
	return f.files.AccessibilitySnapshot(context)
}

// analyse sets the failure's symptom, keys and secrets. The trace is not kept, to save memory: the few that become
// evidence are read again.
func (f *failure) analyse(policy Policy) error {
	attempt := f.test.BestAttempt()
	// An unreadable snapshot is counted when the evidence is built.
	snapshot, _ := f.snapshot()
	trace, err := f.trace()
	f.symptom = readSymptom(f.test, trace)
	f.secrets.addAttempt(&attempt)
	f.collectTyped(&attempt, snapshot, trace)
	f.setKeys(snapshot, trace)
	if trace != nil {
		f.secrets.addTrace(trace)
	}
	// An empty trace is treated like a missing one.
	f.isUntraced = trace == nil || len(trace.Actions) == 0 && trace.Page == nil
	if f.isUntraced {
		f.guessTyped(&attempt, snapshot, policy)
	}
	return err
}

func (p *Packet) addTraceNotices(traceErrors []error) {
	missing, refused := 0, 0
	for _, err := range traceErrors {
		if errors.Is(err, fs.ErrNotExist) {
			missing++
		} else if err != nil {
			refused++
			if refused <= maxNotices {
				p.Notices = append(p.Notices, text.Line(p.MaskName("Refused the trace "+err.Error())))
			}
		}
	}
	if refused > maxNotices {
		p.Notices = append(p.Notices, fmt.Sprintf("Refused %s.", text.Count(refused-maxNotices, "more trace")))
	}
	if missing > 0 {
		p.Notices = append(p.Notices,
			fmt.Sprintf("Could not find %s. Put the run's results folder, or the folder that was merged, beside the report.",
				text.Count(missing, "trace")))
	}
}

func (p *Packet) addUnknownInputNotice(failures []*failure) {
	masked := slices.DeleteFunc(slices.Clone(failures), func(f *failure) bool { return !f.masksUnknownWords })
	if len(masked) > 0 {
		p.Notices = append(p.Notices, fmt.Sprintf(
			"Masked most words of the page and the errors for %s without a trace, which may have typed values from %s. "+
				"Record traces, or pass --include text.",
			text.Count(len(masked), "test"), text.Line(p.MaskName(masked[0].codeValues.unknownInput))))
	}
}

// numberNamesakes numbers the failed tests that have the same name once it is masked, so that they can be told apart.
// The number is inside the mask, because a validation selects the tests by the rest of their titles.
func (p *Packet) numberNamesakes(failures []*failure) {
	keysByName := map[string][]string{}
	for _, f := range failures {
		if name := p.Name(f.test).String(); !slices.Contains(keysByName[name], f.test.Key()) {
			keysByName[name] = append(keysByName[name], f.test.Key())
		}
	}
	p.numberedMasks = map[string]string{}
	for _, keys := range keysByName {
		for i := 0; i < len(keys) && len(keys) > 1; i++ {
			p.numberedMasks[keys[i]] = fmt.Sprintf("[masked:typed#%d]", i+1)
		}
	}
}

func (p *Packet) newGroup(number int, members []*failure, own groupMasker) Group {
	first := tracedFirst(members)[0]
	g := Group{Mode: first.mode, ExpectedText: own.mask(first.expectedText())}
	g.Number = number
	g.Symptom = text.Head(text.Line(own.mask(first.describe())), maxLineSize)
	if len(first.externalFaults) > 0 {
		g.ExternalFault = g.Symptom
	}
	for _, f := range members {
		if key := f.test.Key(); !slices.Contains(g.Keys, key) {
			g.Tests = append(g.Tests, p.Name(f.test))
			g.Keys = append(g.Keys, key)
		}
	}
	return g
}

// Name gives a test's name, masked.
func (p *Packet) Name(test *playwright.Test) store.Test {
	name := store.Test{Project: p.MaskName(test.Project), File: p.MaskName(test.File)}
	for _, title := range test.Title {
		title = p.MaskName(title)
		for _, f := range p.failuresByTest[test.Key()] {
			title = f.maskTitle(title)
		}
		if numbered := p.numberedMasks[test.Key()]; numbered != "" {
			title = strings.ReplaceAll(title, titleMask, numbered)
		}
		name.Title = append(name.Title, title)
	}
	return name
}

// MaskName masks known secrets. Unlike Mask, it keeps words that only look like keys.
func (p *Packet) MaskName(s string) string { return p.masker.Mask(text.Clean(s)) }

// Mask makes text from the run safe to store, show or send.
func (p *Packet) Mask(s string) string { return groupMasker{long: p.masker}.mask(s) }

// BuildBatches builds the evidence of the chosen groups, or of all if none is chosen, and splits them into
// batches of at most room bytes. It also returns the numbers of the groups that are too large for any batch.
func (p *Packet) BuildBatches(chosen []int, room int) (batches [][]Group, tooLarge []int) {
	next, free := 1, 0
	for i := range p.Groups {
		g := &p.Groups[i]
		if len(chosen) > 0 && !slices.Contains(chosen, g.Number) {
			continue
		}
		b := itemBuilder{Packet: p, groupMasker: p.maskers[i], tally: Tally{Omissions: map[string]int{}}}
		b.addGroup(p.failures[i])
		g.Evidence = b.items
		g.Tally = b.tally
		NumberItems(g.Evidence, next)
		g.shrink(room)
		NumberItems(g.Evidence, next)
		size := len(g.Render())
		if size > room {
			g.Evidence = nil
			g.Tally = Tally{}
			tooLarge = append(tooLarge, g.Number)
			continue
		}
		if size > free || len(batches[len(batches)-1]) == maxGroups {
			batches = append(batches, nil)
			free = room
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], *g)
		next += len(g.Evidence)
		free -= size
	}
	return batches, tooLarge
}

// shrink drops the least useful items until the group fits in room bytes.
func (g *Group) shrink(room int) {
	for _, kind := range []string{KindFiles, KindConsole, KindOutput, KindActions, KindPage} {
		for i := len(g.Evidence) - 1; i >= 0 && len(g.Render()) > room; i-- {
			if g.Evidence[i].Kind == kind {
				g.Evidence = slices.Delete(g.Evidence, i, i+1)
				g.Tally.Omissions["items beyond the model's context"]++
			}
		}
	}
}

// NumberItems numbers items from first.
func NumberItems(items []store.Item, first int) {
	for i := range items {
		items[i].Number = first + i
	}
}

// Render gives the group as the model reads it. Evidence is indented, so that it cannot pose as a heading.
func (g *Group) Render() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Group %d: %s\n%s:\n", g.Number, g.Symptom, text.Count(len(g.Tests), "failed test"))
	for _, test := range g.Tests[:min(len(g.Tests), maxNamedTests)] {
		fmt.Fprintf(&out, "- %s\n", text.Head(text.Line(test.String()), maxLineSize))
	}
	if g.Diagnosis != nil {
		fmt.Fprintf(&out, "Diagnosis: %s\n", g.Diagnosis.Cause)
	}
	for _, item := range g.Evidence {
		fmt.Fprintf(&out, "\n## Item %d (%s): %s\n  %s\n", item.Number,
			item.Kind, item.Title, strings.ReplaceAll(item.Text, "\n", "\n  "))
	}
	return out.String() + "\n"
}
