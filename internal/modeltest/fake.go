package modeltest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
)

// Fake is a scripted llm.Model that needs no server. Its zero value is ready.
type Fake struct {
	Script
	// ContextTokens defaults to 200,000.
	ContextTokens int
	// Dollars is the cost of each call; zero leaves calls unpriced.
	Dollars float64
}

// Replying returns a Fake with one Reply rule.
func Replying(name string, replies ...any) *Fake {
	f := &Fake{}
	f.Reply(name, replies...)
	return f
}

// Info describes the fake.
func (f *Fake) Info() llm.Info {
	return llm.Info{Provider: "fake", Name: Model, ContextTokens: cmp.Or(f.ContextTokens, 200_000), Priced: f.Dollars > 0}
}

// Complete plays the script. Every fault is an error, with no retry.
func (f *Fake) Complete(ctx context.Context, r llm.Request) (llm.Reply, error) {
	if ctx.Err() != nil {
		return llm.Reply{}, context.Cause(ctx)
	}
	a := f.answer(Request{Name: r.Name, Model: Model, Prompt: r.System + "\n" + r.User})
	if a.release != nil || a.fault == stall {
		select {
		case <-a.release:
		case <-ctx.Done():
			return llm.Reply{}, context.Cause(ctx)
		}
	}
	usage := cost.Usage{
		ModelCalls: 1, InputTokens: a.inputTokens, OutputTokens: a.outputTokens, Dollars: f.Dollars, Unpriced: f.Dollars == 0,
	}
	switch {
	case a.raw:
		return llm.Reply{}, fmt.Errorf("the model answered %d: %s", a.status, a.text)
	case a.fault != noFault:
		return llm.Reply{Usage: usage}, errors.New("the model's reply was cut off")
	}
	return llm.Reply{Text: a.text, Usage: usage}, nil
}
