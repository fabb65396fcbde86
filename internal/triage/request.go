package triage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/store"
)

const (
	// DefaultMaxCost is the dollar cap of all that one approval sends.
	DefaultMaxCost = 1.0
	// maxPacketSize bounds the evidence of one request, whatever the model could take.
	maxPacketSize = 96 << 10
)

// Caps bound the cost of one approval, and the length of each reply. Zero means the default.
type Caps struct {
	MaxCost   float64
	MaxOutput int
}

func (c Caps) flags() (flags string) {
	if c.MaxCost != 0 {
		flags += fmt.Sprintf(" --max-cost %g", c.MaxCost)
	}
	if c.MaxOutput != 0 {
		flags += fmt.Sprintf(" --max-output %d", c.MaxOutput)
	}
	return flags
}

// requester builds the requests of one approval, and sends each once.
type requester struct {
	// model is an HTTP client, or else a signed-in coder.
	model llm.Model
	// modelErr says why nothing can be sent.
	modelErr error
	// isPlaceholder is true if no model is set up. The model is then used only to build the payload.
	isPlaceholder bool
	caps          Caps
	// template is a request without its evidence.
	template llm.Request
	requests []llm.Request
	tally    evidence.Tally
	items    int
	// prepared holds the requests exactly as the preview showed them.
	prepared []preparedRequest
	spent    cost.Usage
}

func newRequester(ctx context.Context, a *app.App, template llm.Request, caps Caps) (*requester, error) {
	template.MaxOutput = caps.MaxOutput
	rq := &requester{template: template, caps: caps}
	// The evidence is masked already, and masking it again could change approved bytes.
	rq.model, rq.modelErr = a.UnmaskedModel(ctx)
	if rq.model != nil {
		return rq, nil
	}
	settings := a.Settings
	settings.Supervisor = config.Supervisor{BaseURL: "https://model.invalid", Model: cmp.Or(settings.Model, "none")}
	var err error
	rq.model, err = provider.New(settings)
	rq.isPlaceholder = true
	return rq, err
}

// evidenceBudget is how many bytes of evidence fit one request.
func (rq *requester) evidenceBudget() int {
	return min(maxPacketSize, llm.PromptBudget(rq.model, rq.caps.MaxOutput)-len(rq.template.Instructions()))
}

// add makes one more request, about these groups.
func (rq *requester) add(groups []evidence.Group, lengths map[string]llm.Length) {
	var user strings.Builder
	for i := range groups {
		user.WriteString(groups[i].Render())
		rq.tally.Add(groups[i].Tally)
		rq.items += len(groups[i].Evidence)
	}
	request := rq.template
	request.User = user.String()
	request.Lengths = lengths
	rq.requests = append(rq.requests, request)
}

// preview fills in the stage's payload, hash and cost estimate, and notes anything that keeps it from being sent.
func (rq *requester) preview(s *Stage) {
	var bodies [][]byte
	var maxUsage cost.Usage
	maxOutput := 0
	for _, request := range rq.requests {
		p, err := prepareRequest(rq.model, request)
		if errors.Is(err, llm.ErrTooLong) {
			s.earlyEnding = contextTooSmall.because("%v", err)
			return
		} else if err != nil {
			s.earlyEnding = systemFailure(err)
			return
		}
		rq.prepared = append(rq.prepared, p)
		bodies = append(bodies, p.body)
		maxUsage = maxUsage.Plus(p.estimate)
		maxOutput = max(maxOutput, p.estimate.OutputTokens)
	}
	s.Payload = bytes.Join(bodies, []byte("\n"))
	r := &store.TriageRequest{
		Requests: len(bodies), Bytes: len(s.Payload), Hash: digest(s.Payload),
		Items: rq.items, Redactions: rq.tally.Redactions, Omissions: rq.tally.Omissions,
		InputTokens: maxUsage.InputTokens, MaxOutput: maxOutput,
		Dollars: maxUsage.Dollars, Priced: !maxUsage.Unpriced, MaxCost: rq.maxCost(),
	}
	s.Triage.Request = r
	s.Triage.Approve = r.Hash
	rq.setDestination(r)
	if rq.modelErr == nil {
		s.Notices = append(s.Notices, "The request is paid by "+rq.model.Info().Payer+".")
	}
	switch {
	case rq.modelErr != nil:
		s.unsendable = noModel.because("%v", rq.modelErr)
	case !rq.model.Info().Priced && rq.caps.MaxCost != 0:
		s.unsendable = priceUnknown.because(
			"the price of %s is not known, so --max-cost cannot be kept; set it under prices in config.yaml",
			r.Model,
		)
	case r.Dollars > r.MaxCost:
		s.unsendable = overCostCap.because("%s could cost %s, above the cap of $%g; raise --max-cost or lower --max-output",
			countRequests(r), maxUsage.Money(), r.MaxCost)
	}
}

func (rq *requester) maxCost() float64 { return cmp.Or(rq.caps.MaxCost, DefaultMaxCost) }

// setDestination fills in the model and the place that the requests go to.
func (rq *requester) setDestination(r *store.TriageRequest) {
	if rq.isPlaceholder {
		return
	}
	info := rq.model.Info()
	r.Model = info.Name
	if client, direct := rq.model.(*provider.Client); direct {
		r.Destination = client.Destination()
		return
	}
	r.Destination = "the program " + info.Provider
	r.Program = info.Provider
	if !info.Priced {
		r.MaxCost = 0
	}
}

// sendRequest sends the approved bytes of request i. Whatever comes back, they are not sent again.
func sendRequest[Reply any](ctx context.Context, w *stageRun, rq *requester, i int) (reply Reply, end *ending) {
	which := ""
	if len(rq.prepared) > 1 {
		which = fmt.Sprintf("request %d of %d: ", i+1, len(rq.prepared))
	}
	// A coder's cost is known only once it has answered.
	if rq.spent.Dollars+rq.prepared[i].estimate.Dollars > rq.maxCost() {
		return reply, overCostCap.because("%snot sent, since %s has been spent and the cap is $%g",
			which, rq.spent.Money(), rq.maxCost())
	}
	w.Update(func(run *store.Run, _ *store.Detail) { run.Model = rq.model.Info().Name })
	answer, err := rq.prepared[i].send(ctx)
	w.SpendSupervisor(answer.Usage)
	rq.spent = rq.spent.Plus(answer.Usage)
	if err != nil {
		return reply, modelFailed.because("%s%v; nothing was sent again", which, err)
	}
	reply, err = llm.Decode[Reply](answer.Text)
	if err != nil {
		return reply, invalidReply.because("%sthe model's reply is unusable (%v); nothing was sent again", which, err)
	}
	return reply, nil
}
