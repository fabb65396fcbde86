package runner

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	// maxPromptCalls is how many of the step's calls so far a prompt repeats.
	maxPromptCalls = 20
	// maxListItems and maxListItemLen bound each list in an agent's final message.
	maxListItems   = 12
	maxListItemLen = 600
)

//go:embed step.txt
var stepPrompt string

// promptData fills in the template step.txt.
type promptData struct {
	Flow                   flow.Flow
	Step                   flow.Step
	Phase                  flow.Phase
	Criteria               []string
	Notes                  []flow.Note
	Repos                  []repo.Checkout
	Variables, Unset, Logs []string
	// Unpassed names the earlier steps of this run that failed or could not be decided.
	Unpassed []string
	// Copy is the folder of the step's writable copy, if it has one.
	Copy string
	// Browser is the guide to the browser command. It is empty if there is no Chromium.
	Browser string
	// Done is what has been run in this step so far, and Missing what the judge did not find in it.
	Facts, Memory, FailedChecks, Done, Missing []string
}

func (a *attempt) prompt(missing []string) string {
	b := promptData{
		Flow: a.flow, Step: a.spec, Phase: a.record.Phase,
		Criteria: a.spec.AllCriteria(), Notes: a.notes(), Repos: a.env.checkouts,
		Variables: a.shellVariables(), Unset: a.unsetVariables, Facts: a.facts.lines(), Memory: a.history.summary(a.spec.ID),
		FailedChecks: a.failedChecks(), Missing: missing, Copy: a.copyDir(), Unpassed: a.unpassedSteps(),
	}
	if _, err := browser.Find(); err == nil {
		b.Browser = flow.BrowserGuide
	}
	if open := a.criteriaToJudge(); len(open) > 0 && !a.Explore {
		b.Criteria = nil
		for _, number := range open {
			b.Criteria = append(b.Criteria, a.record.Criteria[number-1].Text)
		}
	}
	for _, call := range a.calls[max(0, len(a.calls)-maxPromptCalls):] {
		b.Done = append(b.Done, FormatCall(call, excerptSize))
	}
	for _, svc := range a.env.allServices() {
		b.Logs = append(b.Logs, svc.log.file.Name())
	}
	var out strings.Builder
	if err := template.Must(template.New("step").Parse(stepPrompt)).Execute(&out, b); err != nil {
		panic(err)
	}
	return out.String()
}

func (r *run) unpassedSteps() (lines []string) {
	for _, step := range r.session.Steps() {
		if step.WentWrong() {
			lines = append(lines, fmt.Sprintf("%s (%s)", text.Line(step.Title), step.Status))
		}
	}
	return text.FirstFew(lines, maxListItems)
}

func (r *run) notes() []flow.Note {
	if r.Project.Notes == "" {
		return r.flow.Notes
	}
	return append(slices.Clone(r.flow.Notes), flow.Note{Kind: "note", Title: "Project notes", Text: r.Project.Notes})
}

func (a *attempt) failedChecks() (lines []string) {
	for i, check := range a.checks {
		if check.Status == store.Failed {
			lines = append(lines, fmt.Sprintf("Check %d, `%s`: %s", i+1, check.Command, check.Reason))
		}
	}
	return lines
}

var (
	listHeading = lazy.Regexp(`(?i)^[#*_\s]*(problems|facts)[*_\s]*(?::[*_\s]*(.*))?$`)
	bullet      = lazy.Regexp(`^(?:[-*•]|\d+[.)])\s+`)
	emptyItem   = lazy.Regexp(`(?i)^[\pP\s]*(none|n/a|no problems)?[\pP\s]*$`)
)

// parseFinalMessage takes the lists of problems and facts from an agent's final message. It drops everything else,
// such as a claim of success, so that it cannot sway the judge.
func parseFinalMessage(message string) (problems, facts []string) {
	var list *[]string
	listStarted := false
	for line := range strings.Lines(message) {
		item := strings.TrimSpace(line)
		if heading := listHeading().FindStringSubmatch(item); heading != nil {
			item = heading[2]
			listStarted = false
			list = &facts
			if strings.EqualFold(heading[1], "problems") {
				list = &problems
			}
		} else if prose := item != "" && !bullet().MatchString(item) && strings.HasPrefix(line, item); prose && listStarted {
			list = nil
		}
		listStarted = listStarted || item != ""
		item = bullet().ReplaceAllString(item, "")
		if list != nil && len(*list) < maxListItems && !emptyItem().MatchString(item) {
			*list = append(*list, text.Head(item, maxListItemLen))
		}
	}
	return problems, facts
}
