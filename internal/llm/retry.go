package llm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	maxAttempts = 4
	// billedAttempts is for a request that may be paid for though no reply comes.
	billedAttempts = 2
	firstBackoff   = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	// shortestQuotaWait is the wait beyond which a rate limit counts as a spent quota.
	shortestQuotaWait = 2 * time.Minute
	// outputGrowth is how much more room a reply gets after our cap cut it off.
	outputGrowth = 4
)

// exchange posts until it has an answer or a failure that will not pass.
// It retries here, not in the SDKs, so that each retry can be shown and counted.
func (c *Client) exchange(ctx context.Context, p prompt) (Turn, error) {
	var spent cost.Usage
	retries := retries{patience: c.timeout, backoff: firstBackoff}
	for {
		payload, err := c.prepare(p, c.currentDialect())
		if err != nil {
			return Turn{Usage: spent}, err
		}
		turn, err := c.post(ctx, payload)
		spent = spent.Plus(turn.Usage)
		turn.Usage = spent
		if cut, ok := errors.AsType[*cutOffError](err); ok && !cut.looping && !retries.enlarged {
			p.wantedOutput, retries.enlarged = cut.limit*outputGrowth, true
			if larger, _ := fitOutput(p, payload.query.limits); larger > cut.limit {
				tell(p.Notify, fmt.Sprintf("the model's reply was cut off at %d tokens; asking again for up to %d", cut.limit, larger))
				continue
			}
		}
		failed, ok := errors.AsType[*failure](err)
		if !ok {
			return turn, err
		}
		if failed.refusal != nil {
			if notice := c.adapt(payload.query, failed.refusal); notice != "" {
				tell(p.Notify, notice)
				continue
			}
		}
		if err := retries.wait(ctx, failed, p.Notify); err != nil {
			return turn, err
		}
	}
}

// retries is what one exchange has tried so far.
type retries struct {
	// patience is how long it may wait in all.
	patience, waited, backoff time.Duration
	failures                  int
	enlarged                  bool
}

// wait pauses before the next attempt, or returns why there is none.
func (r *retries) wait(ctx context.Context, f *failure, notify func(string)) error {
	// Steps that were refused together should not come back together.
	delay := r.backoff + rand.N(r.backoff/4)
	r.backoff = min(2*r.backoff, longestBackoff)
	if f.wait != nil && (*f.wait > delay || !f.busy) {
		delay = *f.wait
	}
	progress := fmt.Sprintf("waited %s of up to %s", r.waited.Round(time.Second), r.patience)
	if !f.busy {
		r.failures++
		progress = fmt.Sprintf("attempt %d of %d", r.failures+1, f.attempts)
	}
	switch {
	case !f.busy && f.attempts == 0:
		return f
	case !f.busy && r.failures >= f.attempts:
		return fmt.Errorf("after %d attempts, %w", r.failures, f)
	case r.waited+delay > r.patience:
		return fmt.Errorf("after waiting as long as timeouts.model allows (%s), %w", r.patience, f)
	}
	r.waited += delay
	tell(notify, fmt.Sprintf("%s; trying again in %s (%s)", f.cause, text.Duration(delay), progress))
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func tell(listener func(string), words string) {
	if listener != nil {
		listener(words)
	}
}
