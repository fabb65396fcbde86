package pin

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

//go:embed alter.txt
var alterPrompt string

type alterReply struct {
	Altered []alteration `json:"altered"`
}

type alteration struct {
	Criterion int    `json:"criterion"`
	What      string `json:"what" jsonschema:"the change, in a few words"`
	Holds     bool   `json:"criterion_holds,omitempty"`
	Edits     []struct {
		Call    int    `json:"call"`
		Find    string `json:"find"`
		Replace string `json:"replace"`
		Ending  int    `json:"ending"`
	} `json:"edits"`
}

// stepVerifier tests whether one step's checks really prove its criteria, using their results in a trial.
type stepVerifier struct {
	*Pinning
	step    flow.Step
	results []check.Result
	notify  func(string)

	flaws []flaw
	usage cost.Usage
}

// verifyChecks tests that the checks of each criterion not yet proved show that criterion, and can fail.
func (p *Pinning) verifyChecks(
	ctx context.Context, trial runner.Trial, progress func(string),
) (flaws []flaw, err error) {
	var verifiers []*stepVerifier
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runner.DefaultJobs)
	for _, step := range p.Draft.AllSteps() {
		v := &stepVerifier{Pinning: p, step: step, results: trial.Checks[step.ID], notify: progress}
		wanted := p.wantedRulings(step)
		maps.DeleteFunc(wanted, func(number int, _ store.Ruling) bool {
			return p.Proven[v.proofKey(number)] == v.proofBasis(number)
		})
		if len(wanted) > 0 {
			verifiers = append(verifiers, v)
			group.Go(func() error { return v.verify(ctx, wanted) })
		}
	}
	err = group.Wait()
	for _, v := range verifiers {
		p.Usage = p.Usage.Plus(v.usage)
		flaws = append(flaws, v.flaws...)
		for number := range p.wantedRulings(v.step) {
			if !slices.ContainsFunc(v.flaws, func(f flaw) bool { return f.criterion == number && !f.advisory }) {
				p.Proven[v.proofKey(number)] = v.proofBasis(number)
			}
		}
	}
	return flaws, err
}

func (v *stepVerifier) proofKey(criterion int) string {
	return fmt.Sprintf("%s/%d", v.step.ID, criterion)
}

// proofBasis returns all that a criterion's proof depends on: the step's commands, and the criterion's expectations.
func (v *stepVerifier) proofBasis(criterion int) string {
	var others []int
	for i := range v.step.Criteria {
		if i+1 != criterion {
			others = append(others, i+1)
		}
	}
	var basis strings.Builder
	for _, c := range v.step.Checks {
		basis.WriteString(c.Without(others).YAML())
	}
	return basis.String()
}

func (v *stepVerifier) addFlaw(criterion int, format string, args ...any) {
	v.flaws = append(v.flaws,
		flaw{
			step: v.step.ID, criterion: criterion, reason: fmt.Sprintf(format, args...), detail: v.showCalls(maxCallSize / 4),
		})
}

func (v *stepVerifier) verify(ctx context.Context, wanted map[int]store.Ruling) error {
	numbers := slices.Sorted(maps.Keys(wanted))
	rulings, err := v.askJudge(ctx, v.results, numbers)
	if err != nil {
		return err
	}
	emptied := make([]check.Result, len(v.results))
	for i, result := range v.results {
		emptied[i] = result.Emptied(ctx)
	}
	var toAlter []int
	for i, number := range numbers {
		switch {
		case rulings[i].Result != wanted[number]:
			v.addFlaw(number, "a fresh reading of the replay found it %s: %s",
				strings.ReplaceAll(string(rulings[i].Result), "_", " "), rulings[i].Reason)
		case wanted[number] == store.NotMet:
			// The expectations fail today, which shows that they can.
		case allMet(emptied, number):
			v.addFlaw(number, "its expectations hold on empty output too")
		default:
			toAlter = append(toAlter, number)
		}
	}
	if len(toAlter) == 0 {
		return nil
	}
	return v.tryAlterations(ctx, toAlter)
}

// allMet reports whether every expectation that covers the criterion is met.
func allMet(results []check.Result, criterion int) bool {
	return !slices.ContainsFunc(results, func(result check.Result) bool {
		return slices.ContainsFunc(result.Outcomes, func(o check.Outcome) bool {
			return o.Ruling != store.Met && slices.Contains(o.Covers, criterion)
		})
	})
}

func (v *stepVerifier) values() (lines []string) {
	for _, result := range v.results {
		lines = append(lines, result.Values()...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// askJudge has the judge rule on the replies as if an agent had got them. The judge does not see the expectations.
func (v *stepVerifier) askJudge(ctx context.Context, results []check.Result, numbers []int) ([]store.Criterion, error) {
	c := judge.Case{Goal: v.Draft.Goal, Step: v.step, Notes: v.Draft.Notes, Facts: v.values(), Notify: v.notify}
	c.Step.Checks = nil
	for _, number := range numbers {
		c.Criteria = append(c.Criteria, v.step.Criteria[number-1])
	}
	for i, result := range results {
		call := runner.CallOf(result, i+1)
		call.Pinned = false
		c.Calls = append(c.Calls, call)
	}
	verdict, err := judge.Decide(ctx, v.judge, c)
	v.usage = v.usage.Plus(verdict.Usage)
	return verdict.Criteria, err
}

func (v *stepVerifier) showCalls(limit int) string {
	var out strings.Builder
	for i, result := range v.results {
		out.WriteString(runner.FormatCall(runner.CallOf(result, i+1), limit) + "\n")
	}
	return out.String()
}

// tryAlterations asks a model for altered replies that make each criterion false, and tests that the expectations
// reject them. The model has not seen the reasoning behind the checks.
func (v *stepVerifier) tryAlterations(ctx context.Context, numbers []int) error {
	var criteria, checks strings.Builder
	for _, number := range numbers {
		fmt.Fprintf(&criteria, "%d. %s\n", number, v.step.Criteria[number-1])
	}
	for i, c := range v.step.Checks {
		fmt.Fprintf(&checks, "# call %d\n%s", i+1, c.YAML())
	}
	request := llm.Request{Name: "alteration", System: alterPrompt + "\n" +
		flow.ChecksGuide, Schema: llm.SchemaFor[alterReply](), MaxOutput: maxReplyTokens / 2, Notify: v.notify}
	task := llm.Section("step", v.step.Title+"\n"+v.step.Do) + llm.Section("criteria_to_test", criteria.String()) +
		llm.Section("checks", checks.String()) + llm.Section("variables", strings.Join(v.values(), "\n"))
	room := llm.PromptBudget(v.model, request.MaxOutput) - len(request.Instructions()) - llm.RetryRoom - len(task)
	callLimit := min(maxCallSize, max(minCallSize, room/(2*len(v.results))))
	request.User = task + llm.Section("replies", v.showCalls(callLimit))
	var tried alterReply
	_, usage, err := llm.Ask(ctx, v.model, request, func(reply *alterReply) error {
		tried = *reply
		for _, number := range numbers {
			if err := v.validateAlterations(ctx, *reply, number); err != nil {
				return fmt.Errorf("criterion %d: %w", number, err)
			}
		}
		return nil
	})
	v.usage = v.usage.Plus(usage)
	if _, invalid := errors.AsType[*llm.InvalidReplyError](err); err != nil && !invalid {
		return err
	}
	for _, number := range numbers {
		if err := v.validateAlterations(ctx, tried, number); err != nil {
			v.addFlaw(number, "it was not shown that its expectations can fail: %v", err)
		} else if err := v.tryCriterion(ctx, tried, number); err != nil {
			return err
		}
	}
	return nil
}

// validateAlterations returns an error unless the reply has a usable alteration that makes the criterion false.
func (v *stepVerifier) validateAlterations(ctx context.Context, reply alterReply, number int) error {
	err := errors.New("no altered reply makes it false")
	for _, a := range reply.Altered {
		if a.Criterion == number && !a.Holds && len(a.Edits) > 0 {
			if _, err = v.applyAlteration(ctx, a); err == nil {
				return nil
			}
		}
	}
	return err
}

func (v *stepVerifier) applyAlteration(ctx context.Context, a alteration) (results []check.Result, err error) {
	results = slices.Clone(v.results)
	for _, edit := range a.Edits {
		if edit.Call < 1 || edit.Call > len(results) {
			return nil, fmt.Errorf("there is no call %d", edit.Call)
		}
		results[edit.Call-1], err = results[edit.Call-1].Edited(ctx,
			check.Edit{Find: edit.Find, Replace: edit.Replace, Ending: edit.Ending})
		if err != nil {
			return nil, fmt.Errorf("call %d: %w", edit.Call, err)
		}
	}
	return results, nil
}

// tryCriterion applies each alteration of one criterion, and records a flaw where the expectations get it wrong.
func (v *stepVerifier) tryCriterion(ctx context.Context, reply alterReply, number int) error {
	rejected := false
	for _, a := range reply.Altered {
		results, err := v.applyAlteration(ctx, a)
		if a.Criterion != number || err != nil {
			continue
		}
		edits, _ := json.Marshal(a.Edits) // They were decoded from JSON.
		found := flaw{step: v.step.ID, criterion: number, detail: "The edits: " + string(edits)}
		switch met := allMet(results, number); {
		case a.Holds && !met && v.Drafts == 1:
			found.reason = "its expectations would fail on another day: " + text.Line(a.What)
			found.advisory = true
			v.flaws = append(v.flaws, found)
		case a.Holds:
		case !met:
			rejected = true
		default:
			// The judge says whether the altered reply really makes the criterion false.
			rulings, err := v.askJudge(ctx, results, []int{number})
			if err != nil {
				return err
			}
			if rulings[0].Result != store.Met {
				found.reason = "its expectations hold though it is false: " + text.Line(a.What)
				v.flaws = append(v.flaws, found)
				return nil
			}
		}
	}
	if !rejected {
		v.addFlaw(number, "its expectations rejected none of the altered replies")
	}
	return nil
}
