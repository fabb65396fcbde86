package flow

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
)

// MaxPlanSize is the largest plan, in bytes. The model's context may allow less.
const MaxPlanSize = 1 << 20

//go:embed generate.txt
var generatePrompt string

// Draft is a valid flow that a model wrote.
type Draft struct {
	Flow Flow
	// Summary is one line for the list of revisions.
	Summary string
	// Variables names the variables that the flow uses and that the user has not set yet.
	Variables []string
	// Credentials maps each variable that replaced a credential in the plan to the credential's value.
	Credentials map[string]string `json:"-"`
	// Usage is set even when an error is returned.
	Usage cost.Usage
}

type flowReply struct {
	Goal      string           `json:"goal" jsonschema:"what is being tested, in one sentence"`
	Expected  string           `json:"expected,omitempty" jsonschema:"the outcome if all is well"`
	Variables []variableReply  `json:"variables,omitempty"`
	Notes     []noteReply      `json:"notes,omitempty"`
	Services  []serviceReply   `json:"services,omitempty"`
	Setup     []plainStepReply `json:"setup,omitempty"`
	Steps     []stepReply      `json:"steps"`
	Teardown  []plainStepReply `json:"teardown,omitempty"`
}

// Generate has a model turn a plan in plain words into a flow, with no checks. If the reply leaves out one of the
// plan's URLs or ids, the model is asked again. Whatever is still missing after that is added as a note.
func Generate(ctx context.Context, m llm.Model, plan string, c Context) (Draft, error) {
	if isBlank(plan) {
		return Draft{}, errors.New("the plan is empty; say what to test and what should happen")
	}
	if len(plan) > MaxPlanSize {
		return Draft{}, fmt.Errorf("the plan is larger than the limit of %s; shorten or split it", text.Size(MaxPlanSize))
	}
	plan = maskCredentials(text.Clean(plan))
	request := llm.Request{Name: "flow", System: generatePrompt, Schema: llm.SchemaFor[flowReply]()}
	// Steps and notes get no length limit, since a limit could silently drop part of the plan.
	request.Lengths = map[string]llm.Length{"goal": {Most: maxSummary}, "expected": {Most: maxSummary}}
	request, err := c.buildRequest(m, request, llm.Section("plan", plan), "shorten the plan, split it into several")
	if err != nil {
		return Draft{}, err
	}
	var (
		valid   Flow
		missing []string
		secrets []variableReply
	)
	_, usage, err := llm.Ask(ctx, m, request, func(reply *flowReply) error {
		secrets = secretVariables(reply.Variables, plan)
		f := reply.toFlow(secrets)
		if err := f.Validate(); err != nil {
			return err
		}
		valid = f
		missing = f.missingLiterals(literals(replaceSecrets(plan, secrets)))
		if len(missing) > 0 {
			return fmt.Errorf("it lacks these from the plan, which belong in a step or a note to the letter: %s",
				strings.Join(missing, " "))
		}
		return nil
	})
	if _, invalid := errors.AsType[*llm.InvalidReplyError](err); invalid && len(missing) > 0 {
		c.notify("the model left out or changed %s; kept in a note, so check the steps against the plan",
			text.Head(strings.Join(missing, ", "), maxSummary))
		valid.Notes = append(valid.Notes,
			Note{Kind: "config", Title: "Exactly as in the plan", Text: strings.Join(missing, "\n")})
		err = valid.Validate()
	}
	if err != nil {
		return Draft{Usage: usage}, err
	}
	summary := "Generated " + text.Count(len(valid.Steps), "step") + " from the plan"
	values := map[string]string{}
	for _, v := range secrets {
		values[v.Name] = v.Replaces
	}
	return Draft{Flow: valid, Summary: summary, Variables: c.unsetVariables(valid), Credentials: values, Usage: usage}, nil
}

func (r *flowReply) toFlow(secrets []variableReply) Flow {
	f := Flow{
		Goal: cleanText(r.Goal), Expected: cleanText(r.Expected), Notes: notesOf(r.Notes), Services: servicesOf(r.Services),
	}
	branches := slices.ContainsFunc(r.Steps, func(s stepReply) bool { return len(s.toStep().Branches) > 0 })
	taken := map[string]bool{End: true}
	for _, reply := range r.Steps {
		step := reply.toStep()
		if !branches {
			// Without branches, a repeated id or a stray max_visits is harmless, so it is dropped instead of refused.
			step.MaxVisits = 0
			if taken[strings.ToLower(step.ID)] {
				step.ID = ""
			}
			taken[strings.ToLower(step.ID)] = true
		}
		f.Steps = append(f.Steps, step)
	}
	f.Setup, f.Teardown = plainSteps(r.Setup), plainSteps(r.Teardown)
	return mapStrings(f, func(s string) string { return replaceSecrets(s, secrets) }).WithIDs()
}
