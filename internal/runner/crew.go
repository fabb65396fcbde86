package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/store"
)

// patience is how many steps in a row may break in the same way before the
// rest are spared the wait and the cost.
const patience = 3

// crew is the coder and the judge's model. They are looked for only when a step needs them.
type crew struct {
	hire  func() error
	coder coder.Coder
	model llm.Model
	// writer is the model for the report's prose.
	writer  llm.Model
	maxCost float64
	// payers say who is charged, and are told once, before the first call.
	payers []string
	tell   sync.Once

	mu        sync.Mutex
	worked    bool
	lastError string
	repeats   int
	// spent, once set, keeps any further call from being made.
	spent *llm.QuotaError
}

func newCrew(ctx context.Context, a *app.App, o Options) (*crew, error) {
	name, err := a.CoderName(o.Coder, o.Project)
	c := &crew{maxCost: o.MaxCost}
	c.hire = sync.OnceValue(func() error {
		model, writer, err := models(ctx, a, o.Project)
		if err != nil {
			return err
		}
		agent, err := a.Coder(ctx, name)
		switch {
		case err != nil:
			return err
		case o.MaxCost > 0 && agent.Billing() == coder.BillsNever:
			return app.BadInputf("--max-cost cannot be kept: what %s spends cannot be known; use --timeout, another coder, or set its model and price in %s", agent.Name(), a.Settings.File())
		}
		for _, info := range []llm.Info{model.Info(), writer.Info()} {
			if o.MaxCost > 0 && !info.Priced {
				return app.BadInputf("--max-cost cannot be kept: the price of %s is unknown; add it under prices in %s", info.Name, a.Settings.File())
			}
		}
		status, err := a.CoderStatus(ctx, agent, o.Project)
		if err != nil {
			return err
		}
		c.coder, c.model, c.writer = agent, model, writer
		c.payers = append([]string{app.CoderPaidBy(agent, status)}, app.ModelsPaidBy(writer, model)...)
		return nil
	})
	return c, err
}

// models returns the judge, which also writes the report if no other model is set up.
func models(ctx context.Context, a *app.App, p store.Project) (judge, writer llm.Model, err error) {
	if judge, err = a.Judge(ctx, p); err != nil || !a.Settings.HasOwnJudge() {
		return judge, judge, err
	}
	if writer, err = a.Model(ctx, p); errors.Is(err, provider.ErrNotSetUp) {
		return judge, judge, nil
	}
	return judge, writer, err
}

func (c *crew) describe(run *store.Run) {
	if c.coder != nil {
		run.Coder, run.Model = c.coder.Name(), c.model.Info().Name
	}
}

// capNotice says how tight --max-cost is; "" with no cap.
func (c *crew) capNotice() string {
	if c.maxCost == 0 || c.coder == nil {
		return ""
	}
	unit := "one model call"
	if c.coder.Billing() == coder.BillsAtEnd {
		unit = "one whole step, since " + c.coder.Name() + " reports its cost only when a step ends"
	}
	return fmt.Sprintf("The cap of $%g can be passed by %s (once for each step that is running).", c.maxCost, unit)
}

// ready returns why no agent can take a step, if so.
func (c *crew) ready() error {
	if err := c.hire(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spent != nil {
		return c.spent
	}
	if c.repeats >= patience {
		return fmt.Errorf("not tried, after %d steps in a row broke with: %s", patience, c.lastError)
	}
	return nil
}

// note records how a step's agent and judge fared.
func (c *crew) note(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.worked, c.repeats = true, 0
	case err.Error() == c.lastError:
		c.repeats++
	default:
		c.lastError, c.repeats = err.Error(), 1
	}
}

// noteQuota reports whether err says that a quota is spent, and remembers it.
func (c *crew) noteQuota(err error) bool {
	spent, found := errors.AsType[*llm.QuotaError](err)
	if found {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spent = spent
	}
	return found
}

func (c *crew) spentQuota() *llm.QuotaError {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spent
}

// narrator returns the writer if a step was judged, so that a pinned run never calls it.
func (c *crew) narrator() llm.Model {
	if c.worked && c.spent == nil {
		return c.writer
	}
	return nil
}
