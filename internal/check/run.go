package check

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/wait"
	"github.com/proctor-qa/proctor/store"
)

// The pause between the tries of a check with "within" starts at firstPause and doubles up to longestPause.
const firstPause, longestPause = 50 * time.Millisecond, time.Second

// Started is a check that has been carried out, and whose reply may not have been evaluated yet.
type Started struct {
	evaluation
	limit time.Duration
	found SavedState
	// missed holds the captures that found nothing.
	missed []Outcome
	// stopped is set if the try ended early, in a way that may be the cause of a failure.
	stopped error
}

// Run carries out a check. If ctx ends first, the result is Unverified.
func (r *Runner) Run(ctx context.Context, task Task) Result { return r.Start(ctx, task).Finish(ctx) }

// Start does the part of Run that a later check can depend on: it gets the reply, and saves the captures.
func (r *Runner) Start(ctx context.Context, task Task) *Started {
	prepared, act := r.prepare(task)
	if act == nil {
		return &Started{evaluation: evaluation{Result: prepared}}
	}
	prepared.Command = r.mask(prepared.Command)
	live := io.Discard
	if task.OnStart != nil {
		// A secret capture cannot be masked until the reply is complete, so such a check shows no live output.
		if writer := task.OnStart(prepared.Tool(), prepared.Command); writer != nil {
			defer func() { _ = writer.Close() }()
			if !capturesSecret(task.Check) {
				live = writer
			}
		}
	}
	last := retry(ctx, task.Check.Within, func() *Started {
		ctx, cancel := withLimit(ctx, task.Limit)
		defer cancel()
		s := &Started{evaluation: evaluation{Result: act(ctx, prepared, live)}, limit: task.Limit}
		switch {
		case s.HasReply():
			s.found, s.missed = s.extractCaptures(ctx, r.addSecret)
			if s.Check.HTTP == "" || len(s.missed) > 0 {
				s.stopped = context.Cause(ctx)
			}
		case capturesSecret(s.Check) && s.Output != "":
			s.Output = withheld
		default:
			s.Output = r.mask(s.Output)
		}
		return s
	})
	r.save(last.found)
	return last
}

// Finish returns the check's result. For a request, it may run beside the Start of later checks.
func (s *Started) Finish(ctx context.Context) Result {
	s.decide(ctx)
	s.Reason = s.mask(s.Reason)
	return s.Result
}

// decide gives the check its status, unless it has one.
func (s *Started) decide(ctx context.Context) {
	if s.Status != "" {
		return
	}
	// An expression may never end. Its time counts from here, since the check may have waited for an earlier one.
	ctx, cancel := withLimit(ctx, s.limit)
	defer cancel()
	// The reply is compared before it is masked, so that a mask can neither hide nor fake a match.
	result := s.evaluate(ctx, s.missed)
	result.Output = s.transcriptText()
	switch {
	case result.Check.HTTP != "":
	case result.Status == store.Failed:
		result = s.blameEnvironment(result)
	case result.Status == store.Passed:
		if denial := s.unnoticedDenial(ctx); denial != "" {
			result = result.withDeniedWrite(denial)
		} else {
			result = s.rejectEmptyPass(result)
		}
	}
	if s.stopped != nil && result.Status == store.Failed {
		result = result.withStatus(store.Unverified, "%v", s.stopped)
	}
	s.Result = result
}

// retry tries a check until it stops failing or its "within" is over, and returns the last try.
func retry(ctx context.Context, within flow.Duration, try func() *Started) *Started {
	deadline := time.Now().Add(time.Duration(within))
	last := try()
	if within == 0 {
		return last
	}
	last.decide(ctx)
	firstReason := last.Reason
	tries := 1
	for pause := firstPause; last.Status == store.Failed && time.Until(deadline) > 0; pause = min(2*pause, longestPause) {
		if wait.For(ctx, min(pause, time.Until(deadline))) != nil {
			last.Result = last.withStatus(store.Unverified, "%v, while %s", context.Cause(ctx), last.Reason)
			last.found = SavedState{}
			return last
		}
		last = try()
		last.decide(ctx)
		tries++
	}
	if last.Status == store.Failed && tries > 1 {
		// A request that creates something may fail differently when repeated, so the first reason is given too.
		atFirst := ""
		if firstReason != last.Reason {
			atFirst = "; at first, " + firstReason
		}
		last.Reason += fmt.Sprintf(" (tried %d times in %s%s)", tries, within, atFirst)
	}
	return last
}

func withLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, limit, timeoutError(limit))
}

// timeoutError is the limit that a try did not keep.
type timeoutError time.Duration

func (limit timeoutError) Error() string {
	return fmt.Sprintf("it did not finish within %s (timeouts.check)", time.Duration(limit))
}
