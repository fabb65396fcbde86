package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/store"
)

const (
	// DefaultMaxCost is the dollar cap of one request.
	DefaultMaxCost = 1.0
	// maxPacketSize bounds the evidence of one request, whatever the model could take.
	maxPacketSize = 96 << 10
)

// Caps bound one request. Zero means the default.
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

// asker builds one request and sends it once.
type asker struct {
	client  *llm.Client
	request llm.Request
	caps    Caps
	// payload is what the latest preview showed.
	payload llm.Payload
	// missing says why client is only a stand-in, which shapes a payload and is never sent to.
	missing error
}

func newAsker(settings config.Settings, request llm.Request, caps Caps) (*asker, error) {
	request.MaxOutput = caps.MaxOutput
	k := &asker{request: request, caps: caps}
	if slices.Contains(coder.Names(), strings.ToLower(settings.Provider)) {
		k.missing = fmt.Errorf("triage sends exact bytes, which the coder %s cannot do; set PROCTOR_PROVIDER to an HTTP provider", settings.Provider)
	} else {
		k.client, k.missing = llm.New(settings)
	}
	if k.missing == nil {
		return k, nil
	}
	settings.Supervisor = config.Supervisor{BaseURL: "https://model.invalid", Model: cmp.Or(settings.Model, "none")}
	var err error
	k.client, err = llm.New(settings)
	return k, err
}

// room is how many bytes of evidence fit.
func (k *asker) room() int {
	return min(maxPacketSize, llm.Room(k.client, k.caps.MaxOutput)-len(k.request.Instructions()))
}

// preview fills in the stage's request for the given groups.
func (k *asker) preview(s *Stage, groups []evidence.Group) {
	var user strings.Builder
	tally, items := evidence.Tally{Omissions: map[string]int{}}, 0
	for i := range groups {
		user.WriteString(groups[i].Render())
		tally.Add(groups[i].Tally)
		items += len(groups[i].Evidence)
	}
	k.request.User = user.String()
	payload, err := k.client.Payload(k.request)
	if errors.Is(err, llm.ErrTooLong) {
		s.stop = contextTooSmall.because("%v", err)
		return
	} else if err != nil {
		s.stop = broken(err)
		return
	}
	k.payload = payload
	estimate := payload.Estimate
	r := &store.TriageRequest{
		Destination: k.client.Destination(), Model: k.client.Info().Name, Bytes: len(payload.Body), Hash: digest(payload.Body),
		Items: items, Redactions: tally.Redactions, Omissions: tally.Omissions,
		InputTokens: estimate.InputTokens, MaxOutput: estimate.OutputTokens,
		Dollars: estimate.Dollars, Priced: !estimate.Unpriced, MaxCost: cmp.Or(k.caps.MaxCost, DefaultMaxCost),
	}
	s.Payload, s.Triage.Request, s.Triage.Approve = payload.Body, r, r.Hash
	if k.missing != nil {
		r.Destination, r.Model = "", ""
	}
	notReady := cmp.Or(k.missing, k.client.Ready())
	if notReady == nil {
		s.Notices = append(s.Notices, "The request is paid by "+k.client.Info().Payer+".")
	}
	switch {
	case notReady != nil:
		s.unsendable = noModel.because("%v", notReady)
	case !r.Priced && k.caps.MaxCost != 0:
		s.unsendable = priceUnknown.because("the price of %s is not known, so --max-cost cannot be kept; set it under prices in config.yaml", r.Model)
	case r.Dollars > r.MaxCost:
		s.unsendable = overCostCap.because("the request could cost %s, above the cap of $%g; raise --max-cost or lower --max-output", estimate.Money(), r.MaxCost)
	}
}

// ask sends the approved bytes. Whatever comes back, nothing is sent again.
func ask[Reply any](ctx context.Context, w *work, k *asker) (reply Reply, end *ending) {
	w.nextStep()
	w.Update(func(run *store.Run, _ *store.Detail) { run.Model = k.client.Info().Name })
	answer, err := k.client.Send(ctx, k.payload)
	w.SpendSupervisor(answer.Usage)
	if err != nil {
		return reply, modelFailed.because("%v; nothing was sent again", err)
	}
	if reply, err = llm.Decode[Reply](answer.Text); err != nil {
		return reply, invalidReply.because("the model's reply is unusable (%v); nothing was sent again", err)
	}
	w.endStep(store.Passed, "")
	return reply, nil
}
