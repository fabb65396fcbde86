package flow

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	maxSummary = 300
	// maxHistory is how many bytes of the latest chat the model sees.
	maxHistory = 1500
)

//go:embed edit.txt
var editPrompt string

// ChecksGuide is the part of a prompt that explains how to write checks.
//
//go:embed checks.txt
var ChecksGuide string

// BrowserGuide is the part of a prompt that explains the `browser` command.
//
//go:embed browser.txt
var BrowserGuide string

// EditRequest is one message of the flow-editing chat.
type EditRequest struct {
	Instruction string
	// SelectedStep is the id of the step that "this one" means, if any.
	SelectedStep string
	// History holds the earlier exchanges, oldest first.
	History []string
}

// editReply is the model's answer to an edit. It lists the commands to add and to drop instead of repeating them all,
// so that the model cannot lose or alter one by accident.
type editReply struct {
	Goal         string          `json:"goal,omitempty"`
	Expected     string          `json:"expected,omitempty"`
	Variables    []variableReply `json:"variables,omitempty"`
	Notes        []noteReply     `json:"notes,omitempty"`
	Setup        []editStepReply `json:"setup,omitempty"`
	Steps        []editStepReply `json:"steps"`
	Teardown     []editStepReply `json:"teardown,omitempty"`
	NewServices  []serviceReply  `json:"new_services,omitempty"`
	DropServices []int           `json:"drop_services,omitempty"`
	Summary      string          `json:"summary"`
}

type editStepReply struct {
	stepReply
	Timeout    string `json:"timeout,omitempty" jsonschema:"such as 2m, or empty"`
	NewChecks  string `json:"new_checks,omitempty" jsonschema:"a YAML list of checks, or empty"`
	DropChecks []int  `json:"drop_checks,omitempty"`
}

// Edit has a model change current as the user asks, and returns the whole new
// flow with Revise applied. Steps keep their ids, checks and services unless
// the model removes them by name.
func Edit(ctx context.Context, m llm.Model, current Flow, e EditRequest, c Context) (Draft, error) {
	if isBlank(e.Instruction) {
		return Draft{}, errors.New("the instruction is empty; say what to change")
	}
	current = current.WithIDs()
	instruction := maskCredentials(e.Instruction)
	task := llm.Section("earlier_chat", text.Tail(maskCredentials(strings.Join(e.History, "\n")), maxHistory)) +
		llm.Section("flow", current.YAML()) + llm.Section("selected_step", e.SelectedStep) +
		llm.Section("instruction", instruction)
	request := llm.Request{
		Name: "edit", System: editPrompt + "\n" + ChecksGuide + "\n" + BrowserGuide, Schema: llm.SchemaFor[editReply](),
	}
	request.Lengths = map[string]llm.Length{"summary": {Most: maxSummary}}
	const remedy = "edit this flow by hand (proctor flow export, then import)"
	request, err := c.buildRequest(m, request, task, remedy)
	if errors.Is(err, llm.ErrTooLong) {
		// Without the guides, a model with a small context can still edit the steps.
		request.System = editPrompt + "Add no checks."
		request, err = c.buildRequest(m, request, task, remedy)
	}
	if err != nil {
		return Draft{}, err
	}
	var (
		next    Flow
		notices []string
	)
	reply, usage, err := llm.Ask(ctx, m, request, func(reply *editReply) error {
		edited, err := reply.apply(current)
		if err != nil {
			return err
		}
		restore := originalTextFinder(current)
		secrets := secretVariables(reply.Variables, instruction)
		edited = mapStrings(edited, func(s string) string { return cmp.Or(restore(s), replaceSecrets(s, secrets)) })
		reply.Summary = text.Head(text.Line(replaceSecrets(reply.Summary, secrets)), maxSummary)
		next, notices = Revise(current, edited)
		return next.Validate()
	})
	if err != nil {
		return Draft{Usage: usage}, err
	}
	for _, notice := range notices {
		c.notify("%s", notice)
	}
	return Draft{
		Flow: next, Summary: cmp.Or(reply.Summary, "Edited the flow"), Variables: c.unsetVariables(next), Usage: usage,
	}, nil
}

// apply returns a copy of current with the reply's changes.
func (r *editReply) apply(current Flow) (Flow, error) {
	current = current.Clone()
	next := Flow{
		Goal:     cmp.Or(cleanText(r.Goal), current.Goal),
		Expected: cmp.Or(cleanText(r.Expected), current.Expected), Notes: notesOf(r.Notes),
	}
	next.Tags = current.Tags
	next.FromPlan = current.FromPlan
	for i, note := range next.Notes {
		// The schema has no way to say "no kind".
		hadNoKind := slices.ContainsFunc(current.Notes, func(n Note) bool {
			return n.Kind == "" && cleanText(n.Text) == note.Text
		})
		if hadNoKind && note.Kind == "note" {
			next.Notes[i].Kind = ""
		}
	}
	serviceKey := func(s Service) string { return fmt.Sprintf("%q", s) }
	var err error
	next.Services, err = dropAndAdd(current.Services, r.DropServices, servicesOf(r.NewServices), serviceKey)
	if err != nil {
		return Flow{}, fmt.Errorf("drop_services: %w", err)
	}
	replies := slices.Concat(r.Setup, r.Steps, r.Teardown)
	steps := make([]Step, len(replies))
	for i, reply := range replies {
		steps[i] = reply.toStep()
	}
	steps = keepIDs(current.AllSteps(), steps)
	checks := map[string][]Check{}
	for _, step := range current.AllSteps() {
		checks[step.ID] = step.Checks
	}
	for i, reply := range replies {
		if err := reply.setTimeoutAndChecks(&steps[i], checks[steps[i].ID]); err != nil {
			return Flow{}, fmt.Errorf("step %s: %w", quoted(steps[i].ID), err)
		}
	}
	next.Setup = blankSteps(len(r.Setup))
	next.Steps = blankSteps(len(r.Steps))
	next.Teardown = blankSteps(len(r.Teardown))
	return next.withSteps(steps), nil
}

func blankSteps(n int) []Step { return append([]Step(nil), make([]Step, n)...) }

// setTimeoutAndChecks gives step the reply's timeout, and its old checks with the reply's additions and removals.
func (r editStepReply) setTimeoutAndChecks(step *Step, checks []Check) error {
	if !isBlank(r.Timeout) {
		if err := step.Timeout.UnmarshalText([]byte(cleanText(r.Timeout))); err != nil {
			return fmt.Errorf("timeout: %w", err)
		}
	}
	added, err := ParseChecks(r.NewChecks)
	if err != nil {
		return fmt.Errorf("new_checks: %w", err)
	}
	step.Checks, err = dropAndAdd(checks, r.DropChecks, added, Check.Key)
	if err != nil {
		return fmt.Errorf("drop_checks: %w", err)
	}
	return nil
}

// dropAndAdd drops the items at the given positions, counted from 1, and then adds those that are not there yet.
func dropAndAdd[T any](items []T, drop []int, add []T, key func(T) string) ([]T, error) {
	for _, position := range drop {
		if position < 1 || position > len(items) {
			return nil, fmt.Errorf("there is no number %d among %d", position, len(items))
		}
	}
	var result []T
	for i, item := range items {
		if !slices.Contains(drop, i+1) {
			result = append(result, item)
		}
	}
	for _, item := range add {
		if !slices.ContainsFunc(result, func(kept T) bool { return key(kept) == key(item) }) {
			result = append(result, item)
		}
	}
	return result, nil
}

// keepIDs returns next with an id for each step. A step that kept its title gets its old id back, whatever id the
// model gave it, and the branches that lead to it are updated.
func keepIDs(old, next []Step) []Step {
	oldIDs := map[string]string{}
	oldTitles := map[string]int{}
	titles := map[string]int{}
	for _, step := range old {
		oldIDs[cleanText(step.Title)] = step.ID
		oldTitles[cleanText(step.Title)]++
	}
	for _, step := range next {
		titles[step.Title]++
	}
	kept := Flow{Steps: next}.Clone()
	claimed := map[string]int{}
	for i, step := range next {
		if oldTitles[step.Title] == 1 && titles[step.Title] == 1 {
			id := oldIDs[step.Title]
			kept.Steps[i].ID = id
			claimed[id] = i
		}
	}
	for i, step := range kept.Steps {
		if owner, taken := claimed[step.ID]; taken && owner != i {
			kept.Steps[i].ID = ""
		}
	}
	kept = kept.WithIDs()
	renamed := map[string]string{}
	for i, step := range slices.Backward(next) {
		if step.ID != "" && renamed[step.ID] != step.ID {
			renamed[step.ID] = kept.Steps[i].ID
		}
	}
	for _, step := range kept.Steps {
		for i, branch := range step.Branches {
			step.Branches[i].To = cmp.Or(renamed[branch.To], branch.To)
		}
	}
	return kept.Steps
}

// originalTextFinder returns a function that finds the string of f that s is a copy of, or "" if there is none. The
// model saw f masked and may have changed its white space, and neither difference counts as an edit.
func originalTextFinder(f Flow) func(s string) string {
	var texts []string
	exact := map[string]bool{}
	byCleanText := map[string]string{}
	mapStrings(f, func(s string) string {
		texts = append(texts, s)
		exact[s] = true
		byCleanText[cleanText(s)] = s
		return s
	})
	return func(s string) string {
		switch {
		case exact[s]:
			return s
		case s == "" || !redact.HasMask(s):
			return byCleanText[s]
		}
		pieces := maskPattern().Split(s, -1)
		for i := range pieces {
			pieces[i] = regexp.QuoteMeta(pieces[i])
		}
		unmasked, err := regexp.Compile(`^\s*` + strings.Join(pieces, `\S+`) + `\s*$`)
		if err != nil {
			return ""
		}
		matches := slices.DeleteFunc(slices.Clone(texts), func(t string) bool { return !unmasked.MatchString(t) })
		matches = slices.Compact(slices.Sorted(slices.Values(matches)))
		if len(matches) == 1 {
			return matches[0]
		}
		return ""
	}
}
