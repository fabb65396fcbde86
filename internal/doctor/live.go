package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// LiveLimit is the default timeout for all the calls of a live check.
const LiveLimit = 50 * time.Second

const (
	livePrompt = "This is a check that the tools work. Run `sh order.sh` once, in the working folder, and then answer Done. Do nothing else."
	// liveScript prints a number that is in no prompt, and tries a write that the sandbox must refuse.
	liveScript    = "echo \"order %s: total 25.00\"\n(: >written) 2>/dev/null\nexit 0\n"
	liveCriterion = "The order's total is 25.00"
	maxQuoted     = 300
)

// Live is the result of a live check, which makes a few real calls to the model and the coder.
type Live struct {
	Passed bool `json:"passed"`
	// Coder is empty if none was ready.
	Coder string `json:"coder"`
	// Checks are the reply, the step and the verdict, in that order.
	Checks []Item `json:"checks"`
	// Payers says who was charged, in one sentence for each.
	Payers []string   `json:"payers"`
	Usage  cost.Usage `json:"usage"`
	// Subscription means that some of Usage is not charged, but counts against a subscription's limits.
	Subscription bool    `json:"subscription,omitempty"`
	Seconds      float64 `json:"seconds"`
}

// Cost returns a sentence with the check's cost and duration.
func (l Live) Cost() string {
	line := fmt.Sprintf("Cost: %s, for %s in %.0f s.", strings.TrimPrefix(l.Usage.Money(), "cost "),
		text.Count(l.Usage.ModelCalls, "model call"), l.Seconds)
	if l.Subscription && l.Usage.Dollars > 0 {
		line += " That is at API prices; a subscription counts it against its limits instead."
	}
	return line
}

// LiveCheck is a live check that has found its model and coder, and has spent nothing yet.
type LiveCheck struct {
	app                          *app.App
	model, judge                 llm.Model
	coder                        coder.Coder
	status                       coder.Status
	modelErr, judgeErr, coderErr error
}

// PrepareLive finds the model, judge and coder that a run would use. coderFlag may name the coder.
func PrepareLive(ctx context.Context, a *app.App, coderFlag string) *LiveCheck {
	c := &LiveCheck{app: a}
	var lookups sync.WaitGroup
	lookups.Go(func() {
		c.model, c.modelErr = a.Model(ctx, store.Project{})
		c.judge, c.judgeErr = c.model, c.modelErr
		if a.Settings.HasOwnJudge() {
			c.judge, c.judgeErr = a.Judge(ctx, store.Project{})
		}
	})
	name, err := a.CoderName(coderFlag, store.Project{})
	if err == nil {
		c.coder, c.status, err = inspectCoder(ctx, a, name)
	}
	c.coderErr = err
	lookups.Wait()
	return c
}

// Payers says who would be charged, in one sentence for each. If it is empty, no call can be made.
func (c *LiveCheck) Payers() []string {
	payers := []string{}
	safe := c.app.Safe(store.Project{})
	if c.coderErr == nil {
		payers = append(payers, safe(app.CoderPaidBy(c.coder, c.status)))
	}
	if c.modelErr == nil {
		judging := c.model
		if c.judgeErr == nil {
			judging = c.judge
		}
		for _, line := range app.ModelsPaidBy(c.model, judging) {
			payers = append(payers, safe(line))
		}
	}
	return payers
}

// Run asks the model for one structured reply, has the coder take one step in the sandbox, and has that step judged.
func (c *LiveCheck) Run(ctx context.Context, limit time.Duration, progress func(string)) Live {
	started := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("no answer in %s; for a slow model, try `proctor doctor --live --timeout 5m`", limit))
	defer cancel()
	safe := c.app.Safe(store.Project{})
	var progressMu sync.Mutex
	show := func(message string) {
		progressMu.Lock()
		defer progressMu.Unlock()
		progress(text.Line(safe(message)))
	}
	reply := &livePart{name: "reply", show: show}
	step := &livePart{name: "step", show: show}
	verdict := &livePart{name: "verdict", show: show}

	var replyDone sync.WaitGroup
	replyDone.Go(func() { reply.detail, reply.err = c.askForReply(ctx, reply) })
	calls, err := c.runStep(ctx, step)
	step.err = err
	replyDone.Wait()
	verdict.err = errors.New("not tried, as it needs both of the above")
	if reply.err == nil && step.err == nil {
		verdict.detail, verdict.err = c.askForVerdict(ctx, verdict, calls)
	}

	live := Live{
		Passed: verdict.err == nil, Payers: c.Payers(), Subscription: c.status.Subscription,
		Seconds: time.Since(started).Round(time.Millisecond).Seconds(),
	}
	if c.coderErr == nil {
		live.Coder = c.coder.Name()
	}
	for _, p := range []*livePart{reply, step, verdict} {
		if p.err != nil {
			p.detail = p.err.Error()
			// After a timeout, the last notice says what it was waiting for.
			if ctx.Err() != nil && p.lastNotice != "" {
				p.detail += ". Before that: " + p.lastNotice
			}
		}
		live.Checks = append(live.Checks, Item{Name: p.name, Ready: p.err == nil, Detail: text.Line(safe(p.detail))})
		live.Usage = live.Usage.Plus(p.usage)
	}
	return live
}

// livePart is one of the three things that a live check tests.
type livePart struct {
	name, detail, lastNotice string
	err                      error
	usage                    cost.Usage
	show                     func(string)
}

func (p *livePart) notify(notice string) {
	p.lastNotice = notice
	p.show(notice)
}

func (c *LiveCheck) askForReply(ctx context.Context, p *livePart) (string, error) {
	if c.modelErr != nil {
		return "", c.modelErr
	}
	type echo struct {
		Word string `json:"word"`
	}
	name := c.model.Info().Name
	p.show("asking " + name + " for a structured reply")
	request := llm.Request{
		Name: "echo", System: "This is a check that the connection works.", User: `Give the word "ready".`, Notify: p.notify,
	}
	var err error
	_, p.usage, err = llm.Ask(ctx, c.model, request, func(reply *echo) error {
		if !strings.Contains(strings.ToLower(reply.Word), "ready") {
			return errors.New(`word must be "ready"`)
		}
		return nil
	})
	return name + " gave a structured reply", err
}

// runStep has the coder run liveScript, and returns its calls. It fails unless they show that the script ran, and the
// sandbox refused its write.
func (c *LiveCheck) runStep(ctx context.Context, p *livePart) (calls []judge.Call, err error) {
	if c.coderErr != nil {
		return nil, c.coderErr
	}
	level, err := app.SandboxLevel(false)
	if err != nil {
		return nil, errors.New("not tried, as there is no sandbox")
	}
	id := "doctor-" + store.NewID()
	order := store.NewID()
	defer func() {
		c.app.Dispose(id)
		_ = disk.RemoveTree(c.app.Store.RunWorkDir(id))
	}()
	place, err := c.app.Place(store.Project{}, id, nil, level)
	if err != nil {
		return nil, err
	}
	place.Dir = filepath.Join(c.app.Store.RunWorkDir(id), "shop")
	place.Policy.ReadOnly = []string{place.Dir}
	if err := os.Mkdir(place.Dir, 0o700); err != nil {
		return nil, err
	}
	script := fmt.Appendf(nil, liveScript, order)
	if err := os.WriteFile(filepath.Join(place.Dir, "order.sh"), script, 0o600); err != nil {
		return nil, err
	}

	name := c.coder.Name()
	safe := c.app.Safe(store.Project{})
	p.show("having " + name + " run one command in the sandbox")
	_, err = c.coder.Run(ctx, coder.Task{
		Prompt: livePrompt, Place: place, Mask: safe,
		Spend: func(usage cost.Usage) { p.usage = p.usage.Plus(usage) },
		Emit: func(event store.Event) {
			event.Text = safe(event.Text)
			if event.Kind == store.EventNotice {
				p.notify(event.Text)
			}
			calls = judge.WithEvent(calls, event)
		},
	})
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(place.Dir, "written")); err == nil {
		return nil, fmt.Errorf("the sandbox (%s) let a write through, so do not rely on it here; please report this", level)
	}
	p.detail = fmt.Sprintf("%s ran a command, and the sandbox (%s) refused its write", name, level)
	return calls, checkStepOutput(name, calls, "order "+order+": total 25.00", p.lastNotice)
}

// checkStepOutput returns an error unless a command printed exactly the wanted line. Merely reading the script does
// not count, since there the text is inside an echo command.
func checkStepOutput(name string, calls []judge.Call, want, lastNotice string) error {
	printed := func(call judge.Call) bool {
		return slices.ContainsFunc(strings.Split(call.Output, "\n"), func(line string) bool {
			return strings.TrimSpace(line) == want
		})
	}
	switch {
	case slices.ContainsFunc(calls, printed):
		return nil
	case len(calls) == 0:
		return fmt.Errorf(
			"%s ran no command; use a model that can call tools, check that its settings allow `sh`, or choose another coder",
			name,
		)
	}
	last := calls[len(calls)-1]
	if !last.Finished {
		return fmt.Errorf("%s could not run `sh order.sh` (%s); check its permission rules and hooks",
			name, cmp.Or(lastNotice, "the call did not finish"))
	}
	return fmt.Errorf(
		"%s ran `%s`, and got %q in place of the order; check its hooks, and that no managed setting turns its own sandbox on",
		name,
		text.Head(last.Command, maxQuoted),
		text.Head(text.Line(last.Output), maxQuoted),
	)
}

func (c *LiveCheck) askForVerdict(ctx context.Context, p *livePart, calls []judge.Call) (string, error) {
	if c.judgeErr != nil {
		return "", c.judgeErr
	}
	name := c.judge.Info().Name
	p.show("asking " + name + " to judge the step")
	verdict, err := judge.Decide(ctx, c.judge, judge.Case{
		Goal:     "The shop adds up an order",
		Step:     flow.Step{ID: "order", Title: "Show the order", Criteria: []string{liveCriterion}},
		Criteria: []string{liveCriterion}, Calls: calls, Notify: p.notify,
	})
	p.usage = verdict.Usage
	if err != nil {
		return "", err
	}
	if ruled := verdict.Criteria[0]; ruled.Result != store.Met {
		return "", fmt.Errorf("%s did not pass a step that plainly holds (%s); use a more capable model",
			name, text.Head(ruled.Reason, maxQuoted))
	}
	return name + " passed the step, and its quote is in the output", nil
}
