package coder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/store"
)

// Supervisor returns a signed-in coder as a model that has no tools.
func Supervisor(name string, settings config.Settings) (llm.Model, error) {
	coderSettings := settings.Coders[name]
	coderSettings.Model = cmp.Or(settings.Model, coderSettings.Model)
	coderSettings.MaxTurns = 0
	coders := map[string]config.Coder{}
	maps.Copy(coders, settings.Coders)
	if slices.Contains(Names(), name) {
		coders[name] = coderSettings
	}
	settings.Coders = coders

	c, err := New(name, settings)
	if err != nil {
		return nil, err
	}
	a, ok := c.(*externalCoder)
	if !ok {
		return nil,
			fmt.Errorf("%s has no sign-in of its own, so it cannot be the provider; name the provider of its model instead",
				name)
	}
	if _, err := a.executable(); err != nil {
		return nil, err
	}
	return supervisor{a}, nil
}

// ReadySupervisor is like Supervisor, but also checks that the coder is ready, after which the model's Info says
// who pays.
func ReadySupervisor(ctx context.Context, name string, settings config.Settings) (llm.Model, error) {
	model, err := Supervisor(name, settings)
	if err != nil {
		return nil, err
	}
	return model, model.(supervisor).agent.Ready(ctx)
}

type supervisor struct{ agent *externalCoder }

func (s supervisor) Info() llm.Info {
	a := s.agent
	model := a.settings.Coders[a.name].Model
	assumed := a.program.profile().contextTokens
	known, _ := cost.LimitsOf(model)
	return llm.Info{
		Provider: a.name, Payer: cmp.Or(a.status.Load(), &Status{}).
				Payer, Name: cmp.Or(model, a.name), Priced: a.Billing() != BillsNever,
		// A program may give a model less than its full context.
		ContextTokens: cmp.Or(a.settings.ContextTokens, min(cmp.Or(known.Context, assumed), assumed)),
	}
}

func (s supervisor) Complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	a := s.agent
	limit := cmp.Or(a.settings.Timeouts.Model, config.Default().Timeouts.Model)
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("%s gave no answer in %s (timeouts.model)", a.name, limit))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	level, _ := sandbox.Detect()
	hidden := slices.DeleteFunc([]string{a.settings.DataDir, a.settings.ConfigDir}, func(dir string) bool {
		return dir == ""
	})
	var reply llm.Reply
	answer, err := a.run(ctx, job{supervisorRequest: &request, Task: Task{
		Prompt: request.User,
		Place: Place{
			Env: a.baseEnv(), Policy: sandbox.Policy{Level: level, Hidden: hidden, Writable: a.settings.Sandbox.Writable},
		},
		Spend: func(usage cost.Usage) { reply.Usage = reply.Usage.Plus(usage) },
		Emit: func(event store.Event) {
			if event.Kind == store.EventNotice && request.Notify != nil {
				request.Notify(event.Text)
			}
			if event.Kind == store.EventCall {
				stop(fmt.Errorf("%s called a tool (%s), which a supervisor must not do", a.name, shortLine(event.Tool)))
			}
		},
	}})
	if err == nil && strings.TrimSpace(answer) == "" {
		err = errors.New(a.name + " sent no answer; try again, or another model")
	}
	if err == nil {
		reply.Text = answer
	}
	return reply, err
}
