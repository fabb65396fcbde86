// Package evidence groups the failures of a Playwright run and builds, for
// each group, the numbered items that may leave the machine.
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
	// maxNamedTests is how many of a group's tests the model is told of by name.
	maxNamedTests = 5
	maxNotices    = 10
	// maxGroups is how many groups one reply has room to explain.
	maxGroups = 25
)

// Policy lets free text through, masked. It is withheld by default.
type Policy struct{ Console, Output, Comments bool }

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
	Keys   []string `json:"keys"`
	Manner Manner   `json:"manner"`
	// Sign is something outside the test that went wrong with it, if anything did.
	Sign string `json:"sign,omitempty"`
	// Sought is the text that the missing element was to show, if the test says.
	Sought string `json:"sought,omitempty"`
	Tally  Tally  `json:"tally"`
}

var marks = lazy.Regexp(`\[(?:masked|withheld)[^\]]*\]`)

// LacksSought reports whether some word of Sought is nowhere on the page. No other locator would then help.
func (g *Group) LacksSought() bool {
	var page strings.Builder
	for _, item := range g.Evidence {
		if item.Kind == KindPage {
			page.WriteString(item.Text)
		}
	}
	// A value has the same mask on the page.
	return lacksWords(page.String(), marks().ReplaceAllString(g.Sought, " ")) ||
		slices.ContainsFunc(marks().FindAllString(g.Sought, -1), func(mark string) bool { return mark != withheld && !strings.Contains(page.String(), mark) })
}

func lacksWords(page, sought string) bool {
	page = strings.ToLower(page)
	return slices.ContainsFunc(hintWord().FindAllString(strings.ToLower(sought), -1), func(word string) bool { return !strings.Contains(page, word) })
}

type failure struct {
	test *playwright.Test
	// files are those of the report that has the test.
	files *playwright.Files
	symptom
	// keys are shared by failures of one cause.
	keys []string
	// browsed means that a trace shows its page.
	browsed bool
	// code is what the test's files spell out.
	code *spelled
	// typed values were in a field, and suspected ones may have been.
	secrets, typed, suspected secrets
}

// Packet holds a run's groups, and knows its secrets.
type Packet struct {
	Groups []Group
	// Notices name the traces that could not be used.
	Notices []string

	sources *sources
	policy  Policy
	masker  *redact.Masker
	// failures and maskers are those of each group, and failed has the failures by their test's key.
	failures [][]*failure
	maskers  []groupMasker
	failed   map[string][]*failure
}

// Collect reads the failed tests' traces, learns the run's secrets and groups the failures.
// The environment, as NAME=value, is only a source of values to mask.
func Collect(ctx context.Context, reports []*playwright.Files, policy Policy, environment []string) (*Packet, error) {
	project := reports[0]
	p := &Packet{policy: policy, sources: newSources(project), failed: map[string][]*failure{}}
	variables := readVariables(append(strings.Split(project.Dotenv(), "\n"), slices.Sorted(slices.Values(environment))...))
	all, code := secrets{}, map[string]*spelled{}
	var failures []*failure
	for _, files := range reports {
		all.addBody(string(files.Report.Config))
		for i := range files.Report.Tests {
			f := &failure{test: &files.Report.Tests[i], files: files, secrets: secrets{}, typed: secrets{}, suspected: secrets{}}
			if f.test.State() != playwright.Failed {
				continue
			}
			names := fmt.Sprint(stackFiles(f))
			if f.code = code[names]; f.code == nil {
				f.code = readSpelled(p.sources.behind(f), variables)
				all.addOdd(f.code.typed)
			}
			// Without its file, a test has only the lines that the report quotes, which are its own.
			if p.sources.read(stackFile(f)) != "" {
				code[names] = f.code
			}
			failures, p.failed[f.test.Key()] = append(failures, f), append(p.failed[f.test.Key()], f)
		}
	}
	problems := make([]error, len(failures))
	var readers errgroup.Group
	readers.SetLimit(traceReaders)
	for i, f := range failures {
		readers.Go(func() error {
			if ctx.Err() == nil {
				problems[i] = f.read()
			}
			return ctx.Err()
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}

	for _, f := range failures {
		f.secrets.addOdd(f.typed)
		all.merge(f.secrets)
	}
	p.sources.reach([]string{project.Report.ConfigName()})
	for _, source := range p.sources.content {
		all.addSource(source)
	}
	p.masker = all.masker(variables)
	p.noteProblems(problems)

	p.failures = cluster(failures)
	for i, members := range p.failures {
		p.maskers = append(p.maskers, newGroupMasker(p.masker, members))
		p.Groups = append(p.Groups, p.group(i+1, members, p.maskers[i]))
	}
	return p, nil
}

func (f *failure) trace() (*playwright.Trace, error) {
	attempt := f.test.Telling()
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
	attempt := f.test.Telling()
	context, ok := attempt.Attachment("error-context")
	if !ok {
		return "", nil
	}
	return f.files.Accessibility(context)
}

// read keeps only the symptom, the keys and the secrets. The traces that are shown are read again.
func (f *failure) read() error {
	attempt := f.test.Telling()
	// An unreadable snapshot is counted when the evidence is built.
	snapshot, _ := f.snapshot()
	trace, err := f.trace()
	f.symptom = readSymptom(f.test, trace)
	f.secrets.addAttempt(&attempt)
	f.learnTyped(&attempt, snapshot, trace)
	f.identify(snapshot, trace)
	if trace != nil {
		f.secrets.addTrace(trace)
	}
	// A trace that shows nothing is as good as none.
	if trace == nil || len(trace.Actions) == 0 && trace.Page == nil {
		f.suspect(&attempt, snapshot)
	}
	return err
}

func (p *Packet) noteProblems(problems []error) {
	missing, refused := 0, 0
	for _, err := range problems {
		if errors.Is(err, fs.ErrNotExist) {
			missing++
		} else if err != nil {
			if refused++; refused <= maxNotices {
				p.Notices = append(p.Notices, text.Line(p.MaskName("Refused the trace "+err.Error())))
			}
		}
	}
	if refused > maxNotices {
		p.Notices = append(p.Notices, fmt.Sprintf("Refused %s.", text.Count(refused-maxNotices, "more trace")))
	}
	if missing > 0 {
		p.Notices = append(p.Notices, fmt.Sprintf("Could not find %s. Put the run's results folder, or the folder that was merged, beside the report.", text.Count(missing, "trace")))
	}
}

func (p *Packet) group(number int, members []*failure, own groupMasker) Group {
	first := tracedFirst(members)[0]
	g := Group{Manner: first.manner, Sought: own.mask(first.soughtText())}
	g.Number, g.Symptom = number, text.Head(text.Line(own.mask(first.describe())), maxLineSize)
	if len(first.signs) > 0 {
		g.Sign = g.Symptom
	}
	for _, f := range members {
		if key := f.test.Key(); !slices.Contains(g.Keys, key) {
			g.Tests, g.Keys = append(g.Tests, p.Name(f.test)), append(g.Keys, key)
		}
	}
	return g
}

// Name gives a test's name, masked.
func (p *Packet) Name(test *playwright.Test) store.Test {
	name := store.Test{Project: p.MaskName(test.Project), File: p.MaskName(test.File)}
	for _, title := range test.Title {
		title = p.MaskName(title)
		for _, f := range p.failed[test.Key()] {
			title = f.maskTitle(title)
		}
		name.Title = append(name.Title, title)
	}
	return name
}

// MaskName masks known secrets, and spares words that only look like keys.
func (p *Packet) MaskName(s string) string { return p.masker.Mask(text.Clean(s)) }

// Mask makes text from the run fit to store, show or send.
func (p *Packet) Mask(s string) string { return groupMasker{long: p.masker}.mask(s) }

// Fill gives evidence to the chosen groups, or to all, and shares them out among requests of room bytes.
// It also returns the numbers of those that would not fit a request of their own.
func (p *Packet) Fill(chosen []int, room int) (batches [][]Group, left []int) {
	next, free := 1, 0
	for i := range p.Groups {
		g := &p.Groups[i]
		if len(chosen) > 0 && !slices.Contains(chosen, g.Number) {
			continue
		}
		b := builder{Packet: p, own: p.maskers[i], tally: Tally{Omissions: map[string]int{}}}
		b.addGroup(p.failures[i])
		g.Evidence, g.Tally = b.items, b.tally
		Number(g.Evidence, next)
		g.shrink(room)
		Number(g.Evidence, next)
		size := len(g.Render())
		if size > room {
			g.Evidence, g.Tally, left = nil, Tally{}, append(left, g.Number)
			continue
		}
		if size > free || len(batches[len(batches)-1]) == maxGroups {
			batches, free = append(batches, nil), room
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], *g)
		next, free = next+len(g.Evidence), free-size
	}
	return batches, left
}

// shrink drops the least telling items, for a model with a small context.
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

// Number numbers items from first.
func Number(items []store.Item, first int) {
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
		fmt.Fprintf(&out, "\n## Item %d (%s): %s\n  %s\n", item.Number, item.Kind, item.Title, strings.ReplaceAll(item.Text, "\n", "\n  "))
	}
	return out.String() + "\n"
}
