package project

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// maxChatHistory is how many earlier instructions the model sees with a new one.
const maxChatHistory = 6

// CurrentFlow returns a project's current flow. Its Number is zero if the project has none yet.
func CurrentFlow(a *app.App, p store.Project) (store.Revision, error) {
	if p.File != nil {
		return readFlowFile(a, p)
	}
	if p.Suite {
		return store.Revision{}, SuiteProjectError(p)
	}
	return a.Store.Flow(p.ID)
}

// SuiteProjectError returns the error for using a suite's project as if it had a flow and settings. It has only
// history.
func SuiteProjectError(p store.Project) error {
	folder := ShortPath(p.Origin)
	return app.BadInputf(
		"%q is a suite, whose flows and settings are the files in %s; name one of those, or run them with `proctor test %s`",
		p.Name,
		folder,
		text.ShellWord(folder),
	)
}

// Flow is like Present, but a missing flow is an error that says how to make one.
func Flow(a *app.App, p store.Project) (store.Revision, error) {
	revision, err := CurrentFlow(a, p)
	switch {
	case err != nil || revision.Number > 0:
	case p.File != nil:
		err = app.BadInputf("%s has no flow yet; run it with `proctor test`, or make one with `proctor flow generate`",
			ShortPath(p.File.Plan))
	default:
		err = app.BadInputf("project %q has no flow yet; make one with `proctor flow generate` or `proctor flow import`",
			p.Name)
	}
	return revision, err
}

// CheckFlow refuses a flow that is invalid, that spells out one of the
// project's secrets, or whose services name a repository that it lacks.
func CheckFlow(p store.Project, f flow.Flow) error {
	if err := f.Validate(); err != nil {
		return app.BadInput(err)
	}
	return CheckAgainstProject(p, f)
}

// CheckAgainstProject is like CheckFlow, for a flow that has been validated already.
func CheckAgainstProject(p store.Project, f flow.Flow) error {
	// A shorter value, such as "admin", may well be in a flow by chance.
	const minSecretLength = 8
	for _, name := range p.Secrets {
		if value := os.Getenv(name); len(value) >= minSecretLength && strings.Contains(f.YAML(), value) {
			return app.BadInputf("the flow holds the value of the secret %s; write $%[1]s there instead", name)
		}
	}
	for _, service := range f.Services {
		if service.Repo != "" && !slices.ContainsFunc(p.Repos, func(r store.Repo) bool { return r.Name == service.Repo }) {
			return app.BadInputf(
				"a service names the repository %q, which project %q does not have; `proctor project settings` lists them",
				service.Repo,
				p.Name,
			)
		}
	}
	return nil
}

// Generate makes a flow from the project's plan and stores it as a new revision. The draft's Usage is set even when
// an error is returned.
func Generate(ctx context.Context, a *app.App, p store.Project, progress func(string)) (flow.Draft, error) {
	if p.Suite {
		return flow.Draft{}, SuiteProjectError(p)
	}
	if strings.TrimSpace(p.Plan) == "" {
		return flow.Draft{}, app.BadInputf("project %q has no plan; describe the test in plain words first", p.Name)
	}
	before, err := a.Store.Project(p.ID)
	if err != nil {
		return flow.Draft{}, err
	}
	model, background, err := modelAndContext(ctx, a, p, progress)
	if err != nil {
		return flow.Draft{}, err
	}
	progress("asking " + model.Info().Name + " for a flow")
	draft, err := flow.Generate(ctx, model, p.Plan, background)
	if err != nil {
		return draft, err
	}
	base, err := a.Store.Flow(p.ID)
	if err == nil {
		_, _, err = SaveFlow(a, p, base, draft.Flow, "generated from the plan")
	}
	if err == nil {
		p.Plan, err = ExtractPlanSecrets(a, p, p.Plan, draft.Credentials)
	}
	if err != nil {
		return draft, err
	}
	draft.Variables = UnsetVariables(a, p, draft.Flow)
	// The plan is stored last, so that a stored plan always has its flow.
	_, err = a.Store.UpdateProject(p.ID, func(current *store.Project) error {
		if p.Plan != before.Plan {
			current.Plan = p.Plan
		}
		return nil
	})
	return draft, err
}

// Proposal is a model's edit, which is not stored until it is accepted.
type Proposal struct {
	flow.Draft
	Instruction string
	Base        store.Revision
	// Change is what is saved if the proposal is accepted.
	Change Change
}

// ProposeFromPlan is like Generate, for a flow that is kept in a file beside its plan. It saves nothing.
func ProposeFromPlan(
	ctx context.Context, a *app.App, p store.Project, progress func(string),
) (proposal Proposal, err error) {
	if p.File.Plan == "" {
		return proposal, app.BadInputf("%s is a flow already; name the file of a plan in plain words", ShortPath(p.File.Path))
	}
	proposal.Base, err = CurrentFlow(a, p)
	if err != nil {
		return proposal, err
	}
	proposal.Flow, proposal.Usage, err = PlanFlow(ctx, a, p, progress)
	if err != nil {
		return proposal, err
	}
	proposal.Flow.Tags = proposal.Base.Flow.Tags
	proposal.Summary = "generated from the plan"
	proposal.Change, err = Prepare(p, proposal.Base, proposal.Flow, proposal.Summary)
	return proposal, err
}

// Chat returns the exchanges in which p's flow was edited, oldest first.
func Chat(a *app.App, p store.Project) ([]store.ChatEntry, error) { return a.Store.Chat(Key(p)) }

// Key identifies p's flow. The project's id is not enough, since a suite's project has many flows.
func Key(p store.Project) string {
	if p.File != nil && p.File.Name != "" {
		return p.ID + "/" + store.Digest(p.ID, p.File.Name)
	}
	return p.ID
}

// Propose asks the model to edit the flow. selectedStep is the id that "this step" means, if any.
func Propose(
	ctx context.Context, a *app.App, p store.Project, instruction, selectedStep string, progress func(string),
) (Proposal, error) {
	if strings.TrimSpace(instruction) == "" {
		return Proposal{}, app.BadInputf("say what to change, such as \"split step 2\"")
	}
	base, err := Flow(a, p)
	if err != nil {
		return Proposal{}, err
	}
	if selectedStep != "" &&
		!slices.ContainsFunc(base.Flow.AllSteps(), func(s flow.Step) bool { return s.ID == selectedStep }) {
		return Proposal{}, app.BadInputf("the flow has no step with the id %q; `proctor flow show` lists them", selectedStep)
	}
	chat, err := Chat(a, p)
	if err != nil {
		return Proposal{}, err
	}
	request := flow.EditRequest{Instruction: instruction, SelectedStep: selectedStep}
	for _, entry := range chat[max(0, len(chat)-maxChatHistory):] {
		outcome := "rejected"
		if entry.Accepted {
			outcome = "accepted"
		}
		request.History = append(request.History,
			fmt.Sprintf("%s → %s (%s)", text.Head(entry.Instruction, 500), entry.Summary, outcome))
	}
	model, background, err := modelAndContext(ctx, a, p, progress)
	if err != nil {
		return Proposal{}, err
	}
	progress("asking " + model.Info().Name + " for the edit")
	draft, err := flow.Edit(ctx, model, base.Flow, request, background)
	proposal := Proposal{Draft: draft, Instruction: instruction, Base: base}
	if err == nil {
		proposal.Change, err = Prepare(p, base, draft.Flow, draft.Summary)
	}
	return proposal, err
}

// ResolveProposal accepts or rejects a proposal, and adds it to the project's chat.
func ResolveProposal(a *app.App, p store.Project, proposal Proposal, accept bool) error {
	if accept {
		if _, err := proposal.Change.Save(a); err != nil {
			return err
		}
	}
	return a.Store.AddChat(Key(p), store.ChatEntry{
		Time: time.Now(), Instruction: a.Safe(p)(proposal.Instruction),
		Summary: text.Line(proposal.Summary), Accepted: accept,
	})
}

// modelAndContext returns the model, and what it should be told about the project.
func modelAndContext(
	ctx context.Context, a *app.App, p store.Project, progress func(string),
) (llm.Model, flow.Context, error) {
	background := flow.Context{Notes: p.Notes, Variables: Variables(a, p), Notify: progress}
	if around := WithSuiteSteps(p, flow.Flow{}); len(around.AllSteps()) > 0 {
		background.Notes += "\nThese steps are run before and after the flow anyway, so do not repeat them. What they capture is set for it.\n" +
			around.YAML()
		for _, step := range around.Setup {
			for _, c := range step.Checks {
				background.Variables = append(background.Variables, slices.Sorted(maps.Keys(c.Capture))...)
			}
		}
	}
	model, err := a.Model(ctx, p)
	if err != nil {
		return nil, background, err
	}
	checkouts, err := Checkouts(ctx, a, p, progress)
	if err != nil {
		return nil, background, err
	}
	for _, checkout := range checkouts {
		outline, err := checkout.Outline(ctx, a.Settings.DataDir)
		if err != nil {
			return nil, background, err
		}
		background.Outline += outline + "\n"
	}
	progress(app.ModelPaidBy(model))
	return model, background, nil
}

// ReadSource returns a file's text as a parsed flow if it looks like one, and otherwise as a plan in plain words.
func ReadSource(path, source string) (plan string, parsed *flow.Flow, err error) {
	switch {
	case strings.TrimSpace(source) == "":
		return "", nil, app.BadInputf("%s is empty; describe the test in it", path)
	case flow.LooksLikeFlow(path, source):
		f, err := flow.Parse(source)
		if err != nil {
			return "", nil, app.BadInputf("%s: %w", path, err)
		}
		return "", &f, nil
	case len(source) > flow.MaxPlanSize:
		return "", nil, app.BadInputf("%s is larger than the limit of %s for a plan; split it",
			path, text.Size(flow.MaxPlanSize))
	}
	return source, nil, nil
}
