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

// inquiry holds one step's replay against its criteria.
type inquiry struct {
	*Pinning
	step    flow.Step
	results []check.Result
	notify  func(string)

	faults []fault
	usage  cost.Usage
}

// question asks of each step whose checks are not yet proved whether they show their criteria, and can fail.
func (p *Pinning) question(ctx context.Context, trial runner.Trial, progress func(string)) (faults []fault, err error) {
	var inquiries []*inquiry
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runner.DefaultJobs)
	for _, step := range p.Draft.AllSteps() {
		q := &inquiry{Pinning: p, step: step, results: trial.Checks[step.ID], notify: progress}
		wanted := p.wanted(step)
		maps.DeleteFunc(wanted, func(number int, _ store.Ruling) bool { return p.Proven[q.name(number)] == q.basis(number) })
		if len(wanted) > 0 {
			inquiries = append(inquiries, q)
			group.Go(func() error { return q.ask(ctx, wanted) })
		}
	}
	err = group.Wait()
	for _, q := range inquiries {
		p.Usage, faults = p.Usage.Plus(q.usage), append(faults, q.faults...)
		for number := range p.wanted(q.step) {
			if !slices.ContainsFunc(q.faults, func(f fault) bool { return f.criterion == number && !f.advice }) {
				p.Proven[q.name(number)] = q.basis(number)
			}
		}
	}
	return faults, err
}

func (q *inquiry) name(criterion int) string { return fmt.Sprintf("%s/%d", q.step.ID, criterion) }

// basis is all that a criterion's proof rests on: the step's commands, and its own expectations.
func (q *inquiry) basis(criterion int) string {
	var others []int
	for i := range q.step.Criteria {
		if i+1 != criterion {
			others = append(others, i+1)
		}
	}
	var basis strings.Builder
	for _, c := range q.step.Checks {
		basis.WriteString(c.Without(others).YAML())
	}
	return basis.String()
}

func (q *inquiry) fail(criterion int, format string, args ...any) {
	q.faults = append(q.faults, fault{step: q.step.ID, criterion: criterion, reason: fmt.Sprintf(format, args...), detail: q.showCalls(mostOfCall / 4)})
}

func (q *inquiry) ask(ctx context.Context, wanted map[int]store.Ruling) error {
	numbers := slices.Sorted(maps.Keys(wanted))
	rulings, err := q.read(ctx, q.results, numbers)
	if err != nil {
		return err
	}
	emptied := make([]check.Result, len(q.results))
	for i, result := range q.results {
		emptied[i] = result.Emptied(ctx)
	}
	var toAlter []int
	for i, number := range numbers {
		switch {
		case rulings[i].Result != wanted[number]:
			q.fail(number, "a fresh reading of the replay found it %s: %s", strings.ReplaceAll(string(rulings[i].Result), "_", " "), rulings[i].Reason)
		case wanted[number] == store.NotMet:
			// It fails today, so it can.
		case holds(emptied, number):
			q.fail(number, "its expectations hold on empty output too")
		default:
			toAlter = append(toAlter, number)
		}
	}
	if len(toAlter) == 0 {
		return nil
	}
	return q.alter(ctx, toAlter)
}

// holds reports whether every expectation that covers the criterion is met.
func holds(results []check.Result, criterion int) bool {
	return !slices.ContainsFunc(results, func(result check.Result) bool {
		return slices.ContainsFunc(result.Outcomes, func(o check.Outcome) bool { return o.Ruling != store.Met && slices.Contains(o.Covers, criterion) })
	})
}

func (q *inquiry) values() (lines []string) {
	for _, result := range q.results {
		lines = append(lines, result.Values()...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// read has the judge rule on replies as if an agent had got them, knowing nothing of the expectations.
func (q *inquiry) read(ctx context.Context, results []check.Result, numbers []int) ([]store.Criterion, error) {
	c := judge.Case{Goal: q.Draft.Goal, Step: q.step, Notes: q.Draft.Notes, Facts: q.values(), Notify: q.notify}
	c.Step.Checks = nil
	for _, number := range numbers {
		c.Criteria = append(c.Criteria, q.step.Criteria[number-1])
	}
	for i, result := range results {
		call := runner.CallOf(result, i+1)
		call.Pinned = false
		c.Calls = append(c.Calls, call)
	}
	verdict, err := judge.Decide(ctx, q.judge, c)
	q.usage = q.usage.Plus(verdict.Usage)
	return verdict.Criteria, err
}

func (q *inquiry) showCalls(limit int) string {
	var out strings.Builder
	for i, result := range q.results {
		out.WriteString(runner.ShowCall(runner.CallOf(result, i+1), limit) + "\n")
	}
	return out.String()
}

// alter has a model that has not seen the writer's reasons look for replies that slip through, and tries them.
func (q *inquiry) alter(ctx context.Context, numbers []int) error {
	var criteria, checks strings.Builder
	for _, number := range numbers {
		fmt.Fprintf(&criteria, "%d. %s\n", number, q.step.Criteria[number-1])
	}
	for i, c := range q.step.Checks {
		fmt.Fprintf(&checks, "# call %d\n%s", i+1, c.YAML())
	}
	request := llm.Request{Name: "alteration", System: alterPrompt + "\n" + flow.ChecksGuide, Schema: llm.SchemaFor[alterReply](), MaxOutput: maxReplyTokens / 2, Notify: q.notify}
	task := section("step", q.step.Title+"\n"+q.step.Do) + section("criteria_to_test", criteria.String()) + section("checks", checks.String()) + section("variables", strings.Join(q.values(), "\n"))
	room := llm.PromptBudget(q.model, request.MaxOutput) - len(request.Instructions()) - retryRoom - len(task)
	request.User = task + section("replies", q.showCalls(min(mostOfCall, max(leastOfCall, room/(2*len(q.results))))))
	var tried alterReply
	_, usage, err := llm.Ask(ctx, q.model, request, func(reply *alterReply) error {
		tried = *reply
		for _, number := range numbers {
			if err := q.tested(ctx, *reply, number); err != nil {
				return fmt.Errorf("criterion %d: %w", number, err)
			}
		}
		return nil
	})
	q.usage = q.usage.Plus(usage)
	if _, invalid := errors.AsType[*llm.InvalidReplyError](err); err != nil && !invalid {
		return err
	}
	for _, number := range numbers {
		if err := q.tested(ctx, tried, number); err != nil {
			q.fail(number, "it was not shown that its expectations can fail: %v", err)
		} else if err := q.try(ctx, tried, number); err != nil {
			return err
		}
	}
	return nil
}

// tested says why the reply has no usable way to make the criterion false, if so.
func (q *inquiry) tested(ctx context.Context, reply alterReply, number int) error {
	err := errors.New("no altered reply makes it false")
	for _, a := range reply.Altered {
		if a.Criterion == number && !a.Holds && len(a.Edits) > 0 {
			if _, err = q.edited(ctx, a); err == nil {
				return nil
			}
		}
	}
	return err
}

func (q *inquiry) edited(ctx context.Context, a alteration) (results []check.Result, err error) {
	results = slices.Clone(q.results)
	for _, edit := range a.Edits {
		if edit.Call < 1 || edit.Call > len(results) {
			return nil, fmt.Errorf("there is no call %d", edit.Call)
		}
		if results[edit.Call-1], err = results[edit.Call-1].Edited(ctx, check.Edit{Find: edit.Find, Replace: edit.Replace, Ending: edit.Ending}); err != nil {
			return nil, fmt.Errorf("call %d: %w", edit.Call, err)
		}
	}
	return results, nil
}

func (q *inquiry) try(ctx context.Context, reply alterReply, number int) error {
	rejected := false
	for _, a := range reply.Altered {
		results, err := q.edited(ctx, a)
		if a.Criterion != number || err != nil {
			continue
		}
		edits, _ := json.Marshal(a.Edits) // They were decoded from JSON.
		found := fault{step: q.step.ID, criterion: number, detail: "The edits: " + string(edits)}
		switch held := holds(results, number); {
		case a.Holds && !held && q.Drafts == 1:
			found.reason, found.advice = "its expectations would fail on another day: "+text.Line(a.What), true
			q.faults = append(q.faults, found)
		case a.Holds:
		case !held:
			rejected = true
		default:
			// The judge says whether the altered reply really makes the criterion false.
			rulings, err := q.read(ctx, results, []int{number})
			if err != nil {
				return err
			}
			if rulings[0].Result != store.Met {
				found.reason = "its expectations hold though it is false: " + text.Line(a.What)
				q.faults = append(q.faults, found)
				return nil
			}
		}
	}
	if !rejected {
		q.fail(number, "its expectations rejected none of the altered replies")
	}
	return nil
}
