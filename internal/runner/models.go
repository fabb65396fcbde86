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

// maxRepeatedErrors is how many steps in a row may end with the same error from the agent or the judge. Later
// steps are then not tried, which saves their time and cost.
const maxRepeatedErrors = 3

// models holds a run's coder, judge and report writer, and tracks their errors.
type models struct {
	// load finds the coder and the models, once. It is called only when a step needs them, so a pinned run needs
	// no key.
	load  func() error
	coder coder.Coder
	judge llm.Model
	// writer is the model for the report's prose.
	writer  llm.Model
	maxCost float64
	// payers are the lines that say who is charged. They are shown once, before the first model call.
	payers         []string
	showPayersOnce sync.Once

	mu sync.Mutex
	// succeeded means that the agent and the judge finished at least one step.
	succeeded bool
	lastError string
	repeats   int
	// quotaErr, once set, keeps any further call from being made.
	quotaErr *llm.QuotaError
}

func newModels(ctx context.Context, a *app.App, o Options) (*models, error) {
	name, err := a.CoderName(o.Coder, o.Project)
	m := &models{maxCost: o.MaxCost}
	m.load = sync.OnceValue(func() error {
		model, writer, err := loadJudgeAndWriter(ctx, a, o.Project)
		if err != nil {
			return err
		}
		agent, err := a.Coder(ctx, name)
		switch {
		case err != nil:
			return err
		case o.MaxCost > 0 && agent.Billing() == coder.BillsNever:
			return app.BadInputf(
				"--max-cost cannot be kept: what %s spends cannot be known; use --timeout, another coder, or set its model and price in %s",
				agent.Name(),
				a.Settings.File(),
			)
		}
		for _, info := range []llm.Info{model.Info(), writer.Info()} {
			if o.MaxCost > 0 && !info.Priced {
				return app.BadInputf("--max-cost cannot be kept: the price of %s is unknown; add it under prices in %s",
					info.Name, a.Settings.File())
			}
		}
		status, err := a.CoderStatus(ctx, agent, o.Project)
		if err != nil {
			return err
		}
		m.coder = agent
		m.judge = model
		m.writer = writer
		m.payers = append([]string{app.CoderPaidBy(agent, status)}, app.ModelsPaidBy(writer, model)...)
		return nil
	})
	return m, err
}

// loadJudgeAndWriter returns the judge's model and the model for the report. They are the same unless both are set
// up.
func loadJudgeAndWriter(ctx context.Context, a *app.App, p store.Project) (judge, writer llm.Model, err error) {
	judge, err = a.Judge(ctx, p)
	if err != nil || !a.Settings.HasOwnJudge() {
		return judge, judge, err
	}
	writer, err = a.Model(ctx, p)
	if errors.Is(err, provider.ErrNotSetUp) {
		return judge, judge, nil
	}
	return judge, writer, err
}

func (m *models) describe(run *store.Run) {
	if m.coder != nil {
		run.Coder, run.Model = m.coder.Name(), m.judge.Info().Name
	}
}

// costCapNotice says by how much --max-cost can be exceeded. It returns "" if there is no cap.
func (m *models) costCapNotice() string {
	if m.maxCost == 0 || m.coder == nil {
		return ""
	}
	unit := "one model call"
	if m.coder.Billing() == coder.BillsAtEnd {
		unit = "one whole step, since " + m.coder.Name() + " reports its cost only when a step ends"
	}
	return fmt.Sprintf("The cap of $%g can be exceeded by %s (once for each step that is running).", m.maxCost, unit)
}

// ready returns nil if an agent can take a step, and otherwise the reason why not.
func (m *models) ready() error {
	if err := m.load(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.quotaErr != nil {
		return m.quotaErr
	}
	if m.repeats >= maxRepeatedErrors {
		return fmt.Errorf("not tried, after %d steps in a row broke with: %s", maxRepeatedErrors, m.lastError)
	}
	return nil
}

// recordOutcome counts how often the agent and the judge have ended with the same error. Nil resets the count.
func (m *models) recordOutcome(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case err == nil:
		m.succeeded, m.repeats = true, 0
	case err.Error() == m.lastError:
		m.repeats++
	default:
		m.lastError, m.repeats = err.Error(), 1
	}
}

// recordQuotaError reports whether err says that a quota is spent, and remembers it.
func (m *models) recordQuotaError(err error) bool {
	quotaErr, found := errors.AsType[*llm.QuotaError](err)
	if found {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.quotaErr = quotaErr
	}
	return found
}

func (m *models) quotaError() *llm.QuotaError {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.quotaErr
}

// reportWriter returns nil unless a step was judged, so that a pinned run never calls a model.
func (m *models) reportWriter() llm.Model {
	if m.succeeded && m.quotaErr == nil {
		return m.writer
	}
	return nil
}
