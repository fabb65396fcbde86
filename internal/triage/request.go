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

// asker builds the requests of one approval, and sends each once.
type asker struct {
	// model is an HTTP client, or else a signed-in coder.
	model llm.Model
	// missing says why nothing can be sent. A standIn model only shapes the payload.
	missing error
	standIn bool
	caps    Caps
	// blank is a request without its evidence.
	blank    llm.Request
	requests []llm.Request
	tally    evidence.Tally
	items    int
	// parcels are what the preview showed.
	parcels []parcel
	spent   cost.Usage
}

func newAsker(ctx context.Context, a *app.App, blank llm.Request, caps Caps) (*asker, error) {
	blank.MaxOutput = caps.MaxOutput
	k := &asker{blank: blank, caps: caps}
	// The evidence is masked already, and masking it again could change approved bytes.
	if k.model, k.missing = a.UnmaskedModel(ctx); k.model != nil {
		return k, nil
	}
	settings := a.Settings
	settings.Supervisor = config.Supervisor{BaseURL: "https://model.invalid", Model: cmp.Or(settings.Model, "none")}
	var err error
	k.model, err = provider.New(settings)
	k.standIn = true
	return k, err
}

// room is how many bytes of evidence fit one request.
func (k *asker) room() int {
	return min(maxPacketSize, llm.PromptBudget(k.model, k.caps.MaxOutput)-len(k.blank.Instructions()))
}

// add makes one more request, about these groups.
func (k *asker) add(groups []evidence.Group, lengths map[string]llm.Length) {
	var user strings.Builder
	for i := range groups {
		user.WriteString(groups[i].Render())
		k.tally.Add(groups[i].Tally)
		k.items += len(groups[i].Evidence)
	}
	request := k.blank
	request.User, request.Lengths = user.String(), lengths
	k.requests = append(k.requests, request)
}

// preview fills in the stage's payload and what describes it.
func (k *asker) preview(s *Stage) {
	var bodies [][]byte
	var most cost.Usage
	maxOutput := 0
	for _, request := range k.requests {
		p, err := pack(k.model, request)
		if errors.Is(err, llm.ErrTooLong) {
			s.stop = contextTooSmall.because("%v", err)
			return
		} else if err != nil {
			s.stop = broken(err)
			return
		}
		k.parcels, bodies = append(k.parcels, p), append(bodies, p.body)
		most, maxOutput = most.Plus(p.estimate), max(maxOutput, p.estimate.OutputTokens)
	}
	s.Payload = bytes.Join(bodies, []byte("\n"))
	r := &store.TriageRequest{
		Requests: len(bodies), Bytes: len(s.Payload), Hash: digest(s.Payload), Items: k.items, Redactions: k.tally.Redactions, Omissions: k.tally.Omissions,
		InputTokens: most.InputTokens, MaxOutput: maxOutput, Dollars: most.Dollars, Priced: !most.Unpriced, MaxCost: k.maxCost(),
	}
	s.Triage.Request, s.Triage.Approve = r, r.Hash
	k.address(r)
	if k.missing == nil {
		s.Notices = append(s.Notices, "The request is paid by "+k.model.Info().Payer+".")
	}
	switch {
	case k.missing != nil:
		s.unsendable = noModel.because("%v", k.missing)
	case !k.model.Info().Priced && k.caps.MaxCost != 0:
		s.unsendable = priceUnknown.because("the price of %s is not known, so --max-cost cannot be kept; set it under prices in config.yaml", r.Model)
	case r.Dollars > r.MaxCost:
		s.unsendable = overCostCap.because("%s could cost %s, above the cap of $%g; raise --max-cost or lower --max-output", countRequests(r), most.Money(), r.MaxCost)
	}
}

func (k *asker) maxCost() float64 { return cmp.Or(k.caps.MaxCost, DefaultMaxCost) }

// address says where the requests go.
func (k *asker) address(r *store.TriageRequest) {
	if k.standIn {
		return
	}
	info := k.model.Info()
	r.Model = info.Name
	if client, direct := k.model.(*provider.Client); direct {
		r.Destination = client.Destination()
		return
	}
	r.Destination, r.Program = "the program "+info.Provider, info.Provider
	if !info.Priced {
		r.MaxCost = 0
	}
}

// ask sends the approved bytes of request i. Whatever comes back, they are not sent again.
func ask[Reply any](ctx context.Context, w *work, k *asker, i int) (reply Reply, end *ending) {
	which := ""
	if len(k.parcels) > 1 {
		which = fmt.Sprintf("request %d of %d: ", i+1, len(k.parcels))
	}
	// A coder's cost is known only once it has answered.
	if k.spent.Dollars+k.parcels[i].estimate.Dollars > k.maxCost() {
		return reply, overCostCap.because("%snot sent, since %s has been spent and the cap is $%g", which, k.spent.Money(), k.maxCost())
	}
	w.Update(func(run *store.Run, _ *store.Detail) { run.Model = k.model.Info().Name })
	answer, err := k.parcels[i].send(ctx)
	w.SpendSupervisor(answer.Usage)
	k.spent = k.spent.Plus(answer.Usage)
	if err != nil {
		return reply, modelFailed.because("%s%v; nothing was sent again", which, err)
	}
	if reply, err = llm.Decode[Reply](answer.Text); err != nil {
		return reply, invalidReply.because("%sthe model's reply is unusable (%v); nothing was sent again", which, err)
	}
	return reply, nil
}
