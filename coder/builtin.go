package coder

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	defaultMaxTurns = 50
	maxCallsPerTurn = 32
	// maxResultForModel is the most of one result that the model gets. The transcript has all of it.
	maxResultForModel = 32 << 10
)

var errTurnLimit = errors.New(
	"it reached its turn limit; raise the coder's max_turns in config.yaml, or split the step",
)

// noToolNotice is needed because a server silently drops the tools when the model's chat template does not support
// them.
const noToolNotice = "the model answered without calling a tool; if it always does, use a model and a chat template that support tools, or another coder"

//go:embed builtin.md
var builtinPrompt string

// builtin is proctor's own tool loop, over the supervisor's HTTP provider.
type builtin struct {
	name     string
	maxTurns int
	client   *provider.Client
	// err says why there is no client.
	err error
}

func newBuiltin(name string, settings config.Settings) Coder {
	coderSettings := settings.Coders[name]
	b := &builtin{name: name, maxTurns: cmp.Or(coderSettings.MaxTurns, defaultMaxTurns)}
	settings.Model = cmp.Or(coderSettings.Model, settings.Model)
	switch {
	case coderSettings.CLI != "" || len(coderSettings.Args) > 0:
		b.err = fmt.Errorf("%s runs no program, so remove cli and args from coders.%s in %s", name, name, settings.File())
	case slices.Contains(Names(), strings.ToLower(settings.Provider)):
		b.err = fmt.Errorf(
			"%s needs a provider with an HTTP API, and %s is a coder; set PROCTOR_PROVIDER or PROCTOR_BASE_URL",
			name,
			settings.Provider,
		)
	default:
		b.client, b.err = provider.New(settings)
	}
	return b
}

func (b *builtin) Name() string { return b.name }

func (b *builtin) Ready(context.Context) error {
	if b.err != nil {
		return b.err
	}
	return b.client.Ready()
}

func (b *builtin) Billing() Billing {
	if b.err == nil && b.client.Info().Priced {
		return BillsEachTurn
	}
	return BillsNever
}

func (b *builtin) Run(parent context.Context, task Task) (string, error) {
	if err := b.Ready(parent); err != nil {
		return "", err
	}
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	silence := startSilenceTimer(task.Silence, stop)
	defer silence.stop()
	t := newTranscript(task)
	tools := &toolbox{place: task.Place, canEdit: task.CanEdit, liveOutput: t.liveOutput}
	defer tools.close()

	final, err := b.loop(ctx, t, tools, silence)
	switch {
	case parent.Err() != nil:
		return "", context.Cause(parent)
	case err != nil:
		return "", fmt.Errorf("%s was stopped: %w", b.name, cmp.Or(context.Cause(ctx), err))
	}
	return final, nil
}

func (b *builtin) loop(ctx context.Context, t *transcript, tools *toolbox, silence *silenceTimer) (string, error) {
	environmentNote := fmt.Sprintf("\nThe shell is %s. The working folder is %s.", shellPath(), t.task.Place.Dir)
	h := history{
		provider.Conversation{
			System: builtinPrompt + t.mask(environmentNote), User: t.mask(t.task.Prompt), Tools: tools.definitions(),
		},
	}
	for i := range b.maxTurns {
		turn, err := b.nextTurn(ctx, t, &h, silence)
		if err != nil {
			return "", err
		}
		if len(turn.Calls) == 0 {
			if i == 0 {
				t.emitNotice(noToolNotice)
			}
			return turn.Text, nil
		}
		if len(turn.Calls) > maxCallsPerTurn {
			return "", fmt.Errorf("the model asked for %d calls at once, and the limit is %d", len(turn.Calls), maxCallsPerTurn)
		}
		next := provider.Exchange{Turn: turn}
		resultLimit := h.resultLimit(llm.PromptBudget(b.client, 0), len(turn.Calls))
		for _, call := range turn.Calls {
			silence.reset()
			tool, input := describeCall(call.Name, []byte(call.Arguments))
			t.startCall(call.ID, tool, input)
			result, err := tools.run(ctx, call)
			if err != nil {
				return "", err
			}
			t.endCall(call.ID, result)
			next.Results = append(next.Results, formatForModel(result, t.mask, resultLimit))
		}
		silence.reset()
		h.Exchanges = append(h.Exchanges, next)
	}
	return "", errTurnLimit
}

// nextTurn asks the model, and shows its words as they come.
func (b *builtin) nextTurn(
	ctx context.Context, t *transcript, h *history, silence *silenceTimer,
) (provider.Turn, error) {
	room := llm.PromptBudget(b.client, 0)
	h.trim(room)
	conversation := h.Conversation
	words := newReplyStream(t)
	conversation.OnText = func(piece string) {
		silence.reset()
		words.add(piece)
	}
	conversation.Notify = func(notice string) {
		silence.reset()
		words.abort()
		words = newReplyStream(t)
		t.emitNotice(notice)
	}
	turn, err := b.client.Converse(ctx, conversation)
	if err == nil {
		words.finish()
	} else {
		words.abort()
	}
	t.spend(turn.Usage)
	if errors.Is(err, llm.ErrTooLong) && llm.PromptBudget(b.client, 0) < room {
		// The server has just revealed a smaller context, so the history is trimmed again.
		return b.nextTurn(ctx, t, h, silence)
	}
	return turn, err
}

// formatForModel formats a result in about limit bytes. It masks the result before it shortens it.
func formatForModel(o callResult, mask func(string) string, limit int) string {
	shown := mask(text.Clean(o.output))
	if len(shown) > limit {
		shown = fmt.Sprintf("%s\n[%d bytes left out]\n%s",
			text.Head(shown, limit/2), len(shown)-limit, text.Tail(shown, limit/2))
	}
	if o.cut {
		shown += "\n[the rest of the output was dropped]"
	}
	switch {
	case o.unfinished:
		return "Error: " + shown
	case o.exit != nil:
		return strings.TrimPrefix(fmt.Sprintf("%s\n[exit status %d]", strings.TrimSuffix(shown, "\n"), *o.exit), "\n")
	}
	return cmp.Or(shown, "[done, with no output]")
}
