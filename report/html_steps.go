package report

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

type failureView struct {
	Standing                       Standing
	Title, Place, Reason, Evidence string
	Misses                         []Miss
	Problems                       []card
	Pictures                       []picture
}

type stepView struct {
	Standing            Standing
	Title, Result, Time string
	Notes               []string
	Criteria            []criterionView
	Pictures            []picture
}

type criterionView struct {
	Standing                       Standing
	Ruling, Text, Reason, Evidence string
}

// card is a finding or a group of failed tests, folded under its title.
type card struct {
	Label, Title, Remarks string
	Miss                  Miss
	Blocks                []Fact
}

type picture struct {
	Name, Address string
	Source        template.URL
	// Absent says why there is no Source.
	Absent string
}

// imageSet holds the pictures that fit in the page. take returns each of them only once.
type imageSet struct {
	sources map[*store.Artifact]template.URL
	shown   map[*store.Artifact]bool
	// bytesLeft is what is left of maxScreenshotBytes.
	bytesLeft int
}

func newImageSet(s store.SuiteResult) imageSet {
	a := imageSet{
		sources: map[*store.Artifact]template.URL{}, shown: map[*store.Artifact]bool{}, bytesLeft: maxScreenshotBytes,
	}
	for _, artifact := range pictures(s) {
		if kind := imageType(artifact.Data); kind != "" && len(artifact.Data) <= a.bytesLeft {
			a.sources[artifact] = template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(artifact.Data))
			a.bytesLeft -= len(artifact.Data)
		}
	}
	return a
}

func (a imageSet) take(s store.Step) (taken []picture) {
	for i := range s.Artifacts {
		artifact := &s.Artifacts[i]
		if !isPicture(*artifact) || a.shown[artifact] {
			continue
		}
		a.shown[artifact] = true
		p := picture{Name: artifact.Name, Address: artifact.ScreenshotOf, Source: a.sources[artifact]}
		if p.Source == "" && max(artifact.Size, len(artifact.Data)) > a.bytesLeft {
			p.Absent = "Left out: a report holds " + text.Size(maxScreenshotBytes) + " of pictures."
		} else if p.Source == "" {
			p.Absent = "This picture was not on the machine that wrote the report."
		}
		taken = append(taken, p)
	}
	return taken
}

func newFailureView(f Failure, flow Standing, images imageSet) failureView {
	view := failureView{
		Standing: Failed, Title: f.Title, Place: f.Place,
		Reason: when(len(f.Misses) == 0, f.Step.Reason), Pictures: images.take(f.Step),
	}
	switch {
	case f.Known:
		view.Standing = Known
	case flow == Flaky:
		view.Standing = Flaky
	case f.Step.WentWrong() && f.Step.Status != store.Failed:
		view.Standing = Incomplete
	}
	for _, m := range f.Misses[:min(len(f.Misses), maxCriteria)] {
		view.Misses = append(view.Misses, truncateMiss(m))
	}
	var shown shownCommands
	_, others := splitCriteria(f.Step.Criteria)
	quotes := mapped(others[:min(len(others), maxCriteria)], func(c store.Criterion) string {
		return shown.transcript(c.Evidence, f.Step.ID)
	})
	view.Evidence = join("\n", quotes...)
	return view
}

func truncateMiss(m Miss) Miss {
	return Miss{m.Text, m.Reason, text.Head(m.Expected, maxBlock), text.Head(m.Actual, maxBlock)}
}

var (
	stepStandings = map[store.Status]Standing{
		store.Passed: Passed, store.Failed: Failed, store.Skipped: Unfinished,
		store.Pending: Unfinished, store.Running: Unfinished,
	}
	rulingStandings = map[store.Ruling]Standing{store.Met: Passed, store.NotMet: Failed}
)

func newStepView(r store.Run, s store.Step, images imageSet) stepView {
	view := stepView{
		Standing: cmp.Or(stepStandings[s.Status], Incomplete), Result: stepResult(s),
		Time: text.Elapsed(s.Started, s.Ended), Pictures: images.take(s),
		Title: phasePrefix(s) + s.Title + when(s.Visit > 1, fmt.Sprintf(" (visit %d)", s.Visit)),
	}
	if isKnownFailure(r, s) {
		view.Standing = Known
	} else if s.Flaky && s.Status == store.Passed {
		view.Standing = Flaky
	}
	var files []string
	for _, artifact := range s.Artifacts {
		if !isPicture(artifact) {
			files = append(files, artifact.Name)
		}
	}
	view.Notes = slices.DeleteFunc([]string{
		s.Reason, when(s.Flaky, flakyStep),
		when(s.CarriedFrom != "", "Carried over from run "+s.CarriedFrom+", not run again."),
		when(len(files) > 0, "Files kept with the run: "+strings.Join(text.FirstFew(files, maxItems), ", ")),
	}, func(note string) bool { return note == "" })
	if s.Branch != nil {
		view.Notes = append(view.Notes, fmt.Sprintf("Branch taken to %s, when %s", s.Branch.To, s.Branch.When))
	}
	var shown shownCommands
	met, others := splitCriteria(s.Criteria)
	for _, c := range append(others, met...)[:min(len(s.Criteria), maxCriteria)] {
		view.Criteria = append(view.Criteria, criterionView{
			Standing: cmp.Or(rulingStandings[c.Result], Incomplete),
			Ruling:   strings.ReplaceAll(string(c.Result), "_", " "), Text: c.Text,
			Reason: join(" ", c.Reason, when(c.Stale, "Stale: "+staleCheck),
				when(c.Seen != "", "Seen in "+c.Seen+", and not checked by code.")),
			Evidence: shown.transcript(c.Evidence, s.ID),
		})
	}
	return view
}

// problemCard builds a problem's card. It leaves out expected and actual values that the misses above it already show.
func problemCard(problem []store.Finding, above []Miss) card {
	f := problem[0]
	pages := pagesOf(problem)
	age := cmp.Or(KnownReason(f), when(f.Status == store.FindingIgnored, "ignored"),
		when(store.IsNew(problem), "new"), "still there")
	c := card{
		Label: f.ID, Title: f.Title,
		Remarks: join(", ", string(f.Severity), when(f.Blocking, "blocking"), when(f.Unconfirmed, "unconfirmed"), age),
	}
	if !slices.ContainsFunc(above, func(m Miss) bool { return m.Expected == f.Expected && m.Actual == f.Actual }) {
		c.Miss = truncateMiss(Miss{Expected: f.Expected, Actual: f.Actual})
	}
	var shown shownCommands
	c.addBlock("Target", f.Target)
	c.addBlock("On "+text.Count(len(pages), "page"), strings.Join(text.FirstFew(pages, maxItems), "\n"))
	c.addBlock("To reproduce", text.Head(shown.reproduce(f), maxBlock))
	c.addBlock("Evidence", shown.transcript(f.Evidence, f.Step))
	c.addBlock("How to fix", f.Hint)
	return c
}

func groupCard(g store.Group) card {
	c := card{Label: fmt.Sprint("group ", g.Number), Title: g.Symptom, Remarks: text.Count(len(g.Tests), "test")}
	tests := mapped(g.Tests, func(t store.Test) string {
		return join(", ", strings.Join(t.Title, " > "), t.File, t.Project)
	})
	c.addBlock("Tests", strings.Join(text.FirstFew(tests, maxItems), "\n"))
	if d := g.Diagnosis; d != nil {
		c.addBlock("Cause", join("\n", d.Cause, d.Caveat))
		c.addBlock("Owner", d.Owner+" (evidence: "+d.Grade+")")
		c.addBlock("Evidence",
			strings.Join(mapped(d.Citations, func(c store.Citation) string { return text.Head(c.Quote, maxQuoteSize) }), "\n"))
		c.addBlock("Advice", d.Advice)
	}
	if g.Repair != nil {
		c.addBlock("Repair", join("\n\n", g.Repair.Intent, g.Repair.Diff))
	}
	return c
}

func (c *card) addBlock(label, value string) {
	if strings.TrimSpace(value) != "" {
		c.Blocks = append(c.Blocks, Fact{label, value})
	}
}
