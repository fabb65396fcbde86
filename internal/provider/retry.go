package provider

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/wait"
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

// postWithRetries posts until it has an answer or an error that a retry will not cure.
// It retries here, not in the SDKs, so that each retry can be shown and counted.
func (c *Client) postWithRetries(ctx context.Context, p prompt) (Turn, error) {
	var spent cost.Usage
	retries := retryState{maxWait: c.timeout, backoff: firstBackoff}
	for {
		payload, err := c.prepare(p, c.currentDialect())
		if err != nil {
			return Turn{Usage: spent}, err
		}
		turn, err := c.post(ctx, payload)
		spent = spent.Plus(turn.Usage)
		turn.Usage = spent
		if cut, ok := errors.AsType[*cutOffError](err); ok && !cut.looping && !retries.enlarged {
			p.wantedOutput = cut.limit * outputGrowth
			retries.enlarged = true
			if larger, _ := fitOutput(p, payload.query.limits); larger > cut.limit {
				notify(p.Notify,
					fmt.Sprintf("the model's reply was cut off at %d tokens; asking again for up to %d", cut.limit, larger))
				continue
			}
		}
		failed, ok := errors.AsType[*requestError](err)
		if !ok {
			return turn, err
		}
		if failed.formError != nil {
			if notice := c.adaptDialect(payload.query, failed.formError); notice != "" {
				notify(p.Notify, notice)
				continue
			}
		}
		if err := retries.wait(ctx, failed, p.Notify); err != nil {
			return turn, err
		}
	}
}

// retryState is what one call of postWithRetries has tried so far.
type retryState struct {
	// maxWait is how long it may wait in all.
	maxWait, waited, backoff time.Duration
	failures                 int
	enlarged                 bool
}

// wait pauses before the next attempt, or returns why there is none.
func (r *retryState) wait(ctx context.Context, f *requestError, onRetry func(string)) error {
	// Steps that were refused together should not come back together.
	delay := r.backoff + rand.N(r.backoff/4)
	r.backoff = min(2*r.backoff, longestBackoff)
	if f.retryAfter != nil && (*f.retryAfter > delay || !f.busy) {
		delay = *f.retryAfter
	}
	progress := fmt.Sprintf("waited %s of up to %s", r.waited.Round(time.Second), r.maxWait)
	if !f.busy {
		r.failures++
		progress = fmt.Sprintf("attempt %d of %d", r.failures+1, f.attempts)
	}
	switch {
	case !f.busy && f.attempts == 0:
		return f
	case !f.busy && r.failures >= f.attempts:
		return fmt.Errorf("after %d attempts, %w", r.failures, f)
	case r.waited+delay > r.maxWait:
		return fmt.Errorf("after waiting as long as timeouts.model allows (%s), %w", r.maxWait, f)
	}
	r.waited += delay
	notify(onRetry, fmt.Sprintf("%s; trying again in %s (%s)", f.cause, text.Duration(delay), progress))
	return wait.For(ctx, delay)
}

func notify(callback func(string), words string) {
	if callback != nil {
		callback(words)
	}
}
