package report

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

//go:embed narrate.txt
var narratePrompt string

const (
	// maxRunDescription bounds what a summary costs, however large the model's context.
	maxRunDescription = 48 << 10
	// These limits keep a local model to the lengths that the prompt asks for.
	maxSummary         = 1000
	maxRecommendations = 5
	// retryReserve is left free for the error message that is sent back after an invalid reply.
	retryReserve = 1200
	cutNotice    = "\n(The rest of the record is left out for its length.)"
)

type summaryReply struct {
	Summary         string   `json:"summary" jsonschema:"two to five plain sentences"`
	Recommendations []string `json:"recommendations,omitempty" jsonschema:"concrete actions, the most urgent first"`
}

// Narrate asks the model for the report's summary and recommendations. r must
// have its final status. The usage counts even with an error.
func Narrate(
	ctx context.Context, m llm.Model, r store.Result, notify func(string),
) (summary string, recommendations []string, u cost.Usage, err error) {
	request := llm.Request{Name: "report", System: narratePrompt, Schema: llm.SchemaFor[summaryReply](), Notify: notify}
	request.Lengths = map[string]llm.Length{"summary": {Most: maxSummary}, "recommendations": {Most: maxRecommendations}}
	room := min(maxRunDescription, llm.PromptBudget(m, 0)-len(request.Instructions())-retryReserve-len(cutNotice))
	if room <= 0 {
		return "", nil, u, fmt.Errorf("%w; raise context_tokens in config.yaml", llm.ErrTooLong)
	}
	request.User = describeRun(r)
	if len(request.User) > room {
		request.User = text.Head(request.User, room) + cutNotice
	}
	reply, u, err := llm.Ask(ctx, m, request, func(n *summaryReply) error {
		if text.Line(n.Summary) == "" {
			return errors.New("the summary is empty")
		}
		return nil
	})
	if err != nil {
		return "", nil, u, err
	}
	for _, s := range reply.Recommendations {
		s = text.Head(text.Line(s), maxInline)
		if s != "" && !slices.Contains(recommendations, s) {
			recommendations = append(recommendations, s)
		}
	}
	return text.Head(strings.TrimSpace(text.Clean(reply.Summary)),
		maxBlock), recommendations[:min(len(recommendations), maxItems)], u, nil
}

// describeRun describes the run for the model. What matters most comes first, so that truncating it loses the least.
func describeRun(r store.Result) string {
	var d document
	d.block("Status: %s. Steps: %s. Problems: %s.", humanize(r.Status),
		cmp.Or(stepCounts(r.Steps), "none"), problemCounts(r))
	r.Summary = ""
	d.overview(r)
	if open := classifyProblems(r).open; len(open) > 0 {
		d.block("Open problems, the most severe first:")
		d.list(mapped(open[:min(len(open), maxItems)], func(p []store.Finding) string {
			return humanize(p[0].Severity) + ": " + inline(p[0].Title)
		}), maxItems)
	}
	d.stepTable(attentionFirst(r.Steps))
	d.findings(r)
	d.groups(r.Groups)
	d.stepDetails(r.Steps)
	return d.String()
}
