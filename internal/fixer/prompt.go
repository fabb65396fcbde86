package fixer

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"text/template"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	maxPagesShown = 40
	maxFieldShown = 4000
)

//go:embed fix.txt
var fixPrompt string

// promptProblem is a problem as the coder reads it. It is sent as JSON, so that text from a page cannot end the
// block or pose as a heading.
type promptProblem struct {
	Title     string   `json:"title"`
	Check     string   `json:"check,omitempty"`
	Target    string   `json:"target,omitempty"`
	Pages     []string `json:"pages,omitempty"`
	MorePages int      `json:"more_pages,omitempty"`
	Expected  string   `json:"expected,omitempty"`
	Actual    string   `json:"actual,omitempty"`
	Reproduce string   `json:"reproduce,omitempty"`
	Evidence  []string `json:"evidence,omitempty"`
	Hint      string   `json:"hint,omitempty"`
}

func (j *job) prompt() string {
	short := func(s string) string { return text.Head(s, maxFieldShown) }
	f := j.findings[0]
	problem := promptProblem{
		Title: short(f.Title), Check: f.Check, Target: short(f.Target), MorePages: max(len(j.findings)-maxPagesShown, 0),
		Expected: short(f.Expected), Actual: short(f.Actual), Reproduce: short(f.Reproduce),
	}
	if j.task.Instructions == "" {
		problem.Hint = short(f.Hint)
	}
	for _, each := range j.findings[:len(j.findings)-problem.MorePages] {
		if each.Page != "" {
			problem.Pages = append(problem.Pages, short(each.Page))
		}
	}
	for _, evidence := range f.Evidence {
		problem.Evidence = append(problem.Evidence, short(strings.TrimSpace(evidence.Command+"\n"+evidence.Quote)))
	}
	var finding, out strings.Builder
	encoder := json.NewEncoder(&finding)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(problem) // Strings and numbers always encode.
	data := struct {
		store.FixSettings
		Finding, Instructions, Notes, Dir string
	}{j.settings, finding.String(), j.task.Instructions, j.project.Notes, j.worktree.projectDir()}
	prompt := template.Must(template.New("fix").Parse(fixPrompt))
	if err := prompt.Execute(&out, data); err != nil {
		panic(err)
	}
	return j.session.Safe(out.String())
}

func (j *job) commitMessage() string {
	var message strings.Builder
	fmt.Fprintf(&message, "Fix: %s\n\n", text.Head(text.Line(j.task.Title), 100))
	if f := j.findings[0]; len(j.findings) > 1 {
		fmt.Fprintf(&message, "Seen on %s.\n", text.Count(len(j.findings), "page"))
	} else if f.Page != "" {
		fmt.Fprintf(&message, "Seen on %s.\n", text.Head(text.Line(f.Page), 300))
	}
	if j.task.Instructions != "" {
		fmt.Fprintf(&message, "Instructions: %s\n", text.Head(text.Line(j.task.Instructions), 300))
	}
	fmt.Fprintf(&message, "Written by %s; passed the project's gate.\n\nProctor-Finding: %s\nProctor-Run: %s\n",
		j.coder.Name(), j.task.Finding, j.task.ID)
	return j.session.Safe(message.String())
}
