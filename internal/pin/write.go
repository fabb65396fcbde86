package pin

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/shell"
	"github.com/proctor-qa/proctor/internal/text"
)

//go:embed write.txt
var writePrompt string

const (
	maxReplyTokens = 16_000
	// A call's command and output are each cut to maxCallSize, and then further until the prompt fits.
	maxCallSize, minCallSize = 6000, 150
)

// The steps that the model may add.
var (
	extraSetup    = flow.Step{ID: "pinned-setup", Title: "Prepare for the checks"}
	extraTeardown = flow.Step{ID: "pinned-teardown", Title: "Remove what the checks made"}
)

type writeReply struct {
	Steps         []stepReply `json:"steps"`
	ExtraSetup    string      `json:"extra_setup,omitempty" jsonschema:"a YAML list of checks, or empty"`
	ExtraTeardown string      `json:"extra_teardown,omitempty" jsonschema:"a YAML list of checks, or empty"`
}

type stepReply struct {
	ID          string `json:"id"`
	Checks      string `json:"checks" jsonschema:"a YAML list of checks"`
	Writable    bool   `json:"writable,omitempty"`
	Interpreter string `json:"interpreter_needed_for,omitempty"`
	Left        string `json:"left_to_agent,omitempty" jsonschema:"why some criteria have no check, or empty"`
}

// writeDraft has the model write the checks. Given flaws, the model corrects its last draft instead.
func (p *Pinning) writeDraft(ctx context.Context, flaws []flaw, progress func(string)) error {
	s, err := p.loadSourceRun()
	if err != nil {
		return err
	}
	request := llm.Request{Name: "pin", System: writePrompt + "\n" + flow.ChecksGuide + "\n" +
		flow.BrowserGuide, Schema: llm.SchemaFor[writeReply](), MaxOutput: maxReplyTokens, Notify: progress}
	room := llm.PromptBudget(p.model, request.MaxOutput) - len(request.Instructions()) - llm.RetryRoom
	for limit := maxCallSize; request.User == "" || len(request.User) > room; limit /= 2 {
		if limit < minCallSize {
			return fmt.Errorf(
				"%w: the run does not fit; pin a few steps at a time with --step, or use a model with a larger context",
				llm.ErrTooLong,
			)
		}
		request.User = p.draftPrompt(s, flaws, limit)
	}
	p.Drafts++
	var draft flow.Flow
	reply, usage, err := llm.Ask(ctx, p.model, request, func(reply *writeReply) (err error) {
		draft, err = p.applyReply(*reply, s)
		return err
	})
	p.Usage = p.Usage.Plus(usage)
	if _, invalid := errors.AsType[*llm.InvalidReplyError](err); invalid {
		p.Notices = append(p.Notices, err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	p.Draft = draft
	for _, step := range reply.Steps {
		if t := p.targetByID(step.ID); t != nil && t.pinnable() {
			t.Notes = step.notes(*stepByID(draft, t.ID))
		}
	}
	return p.prepareChange()
}

func (r stepReply) notes(step flow.Step) (notes []string) {
	for _, number := range step.Uncovered() {
		notes = append(notes, fmt.Sprintf("criterion %d stays with the agent", number))
	}
	if len(notes) > 0 && r.Left != "" {
		notes[len(notes)-1] += ": " + text.Line(r.Left)
	}
	if r.Interpreter != "" {
		notes = append(notes, "it needs an interpreter: "+text.Line(r.Interpreter))
	}
	return notes
}

func (p *Pinning) draftPrompt(s sourceRun, flaws []flaw, limit int) string {
	var variables []string
	for _, name := range project.Variables(p.app, p.project) {
		variables = append(variables, strings.TrimSuffix("$"+name+" = "+p.project.Env[name], " = "))
	}
	task := llm.Section("project_notes", p.project.Notes) +
		llm.Section("variables_set", strings.Join(variables, "\n")) + llm.Section("run", s.describe(p, limit))
	if len(flaws) == 0 {
		return llm.Section("flow", p.base.YAML()) + task
	}
	var complaints strings.Builder
	for _, f := range flaws {
		fmt.Fprintf(&complaints, "Step %s: %s\n%s\n", f.step, f, text.Head(f.detail, 2*limit))
	}
	return llm.Section("flow_with_your_checks", p.Draft.YAML()) +
		task + llm.Section("what_fell_short", complaints.String()) +
		"Mend what fell short. Give only the steps that you change, each with its whole list of checks; an empty extra_setup or extra_teardown stays as it is. " +
		"Never loosen an expectation until it would pass with its criterion false: leave that criterion to the agent."
}

// applyReply returns the draft with the reply's checks, or an error that says what is wrong with them.
func (p *Pinning) applyReply(reply writeReply, s sourceRun) (flow.Flow, error) {
	draft := p.Draft.Clone()
	var problems []error
	for _, written := range reply.Steps {
		t := p.targetByID(written.ID)
		switch {
		case written.ID == extraSetup.ID && t == nil:
			reply.ExtraSetup = written.Checks
		case written.ID == extraTeardown.ID && t == nil:
			reply.ExtraTeardown = written.Checks
		case t == nil || !t.pinnable():
			problems = append(problems, fmt.Errorf("%q is not a step marked write=\"yes\"", written.ID))
		default:
			if err := p.setChecks(stepByID(draft, t.ID), *t, written, s); err != nil {
				problems = append(problems, fmt.Errorf("step %s: %w", t.ID, err))
			}
		}
	}
	var setupErr, teardownErr error
	draft.Setup, setupErr = p.withExtraStep(draft.Setup, extraSetup, reply.ExtraSetup, s)
	draft.Teardown, teardownErr = p.withExtraStep(draft.Teardown, extraTeardown, reply.ExtraTeardown, s)
	if err := errors.Join(append(problems, setupErr, teardownErr)...); err != nil {
		return draft, err
	}
	unset := slices.DeleteFunc(project.UnsetVariables(p.app, p.project, draft), func(name string) bool {
		return slices.Contains(p.base.Variables(), name)
	})
	if len(unset) > 0 {
		return draft, fmt.Errorf("nothing sets or captures $%s", strings.Join(unset, ", $"))
	}
	return draft, project.CheckFlow(p.project, draft)
}

// parseChecks parses the model's checks. Its reply was masked, so a mask is named as the likely cause of bad YAML.
func parseChecks(written string) ([]flow.Check, error) {
	checks, err := flow.ParseChecks(written)
	if err != nil && redact.HasMask(written) {
		err = errors.Join(errMasked, err)
	}
	return checks, err
}

var errMasked = errors.New(
	"a check holds a credential or a [masked:...]; write its variable, capture it, or write $PROCTOR_UNIQUE for one that is meant to be wrong",
)

func (p *Pinning) setChecks(step *flow.Step, t target, written stepReply, s sourceRun) error {
	old := *stepByID(p.base, t.ID)
	checks, err := parseChecks(written.Checks)
	if err != nil {
		return err
	}
	*step = old
	if len(checks) == 0 {
		return nil
	}
	// The model saw the user's checks masked, and may replace only those that are stale.
	seen := flow.Flow{Steps: []flow.Step{old}}.Masked(p.app.Masker(p.project).Mask).Steps[0].Checks
	for i, existing := range old.Checks {
		at := slices.IndexFunc(checks, func(c flow.Check) bool { return c.Key() == seen[i].Key() })
		switch {
		case at >= 0 && existing.Key() != seen[i].Key():
			checks[at] = existing
		case at < 0 && !slices.Contains(t.Failed, i):
			return fmt.Errorf("its check %d is not stale, so repeat it unchanged", i+1)
		}
	}
	step.Criteria = old.AllCriteria()
	step.Checks = checks
	step.Writable = old.Writable || written.Writable
	for _, number := range step.Uncovered() {
		if t.Wanted[number] == "" && !slices.Contains(t.Seen, number) {
			return fmt.Errorf("criterion %d was pinned already, and must stay covered", number)
		}
	}
	for _, number := range t.Seen {
		if !slices.Contains(step.Uncovered(), number) {
			return fmt.Errorf("criterion %d was seen in a screenshot, so no check may cover it", number)
		}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(t.Wanted)), func(n int) bool {
		return !slices.Contains(step.Uncovered(), n)
	}) {
		return errors.New("no expectation covers a criterion; add covers, or give no checks")
	}
	return s.checkPortable(p.newChecks(*step), written.Interpreter != "")
}

// withExtraStep adds the extra setup or teardown step to steps, or adds the checks to it if it is there already.
func (p *Pinning) withExtraStep(steps []flow.Step, extra flow.Step, written string, s sourceRun) ([]flow.Step, error) {
	checks, err := parseChecks(written)
	if err == nil {
		err = s.checkPortable(checks, false)
	}
	if err != nil {
		return steps, fmt.Errorf("%s: %w", extra.ID, err)
	}
	if len(checks) == 0 {
		return steps, nil
	}
	if old := stepByID(p.base, extra.ID); old != nil {
		extra = *old
		checks = slices.DeleteFunc(checks, func(c flow.Check) bool {
			return slices.ContainsFunc(old.Checks, func(existing flow.Check) bool { return existing.Key() == c.Key() })
		})
	}
	extra.Checks = slices.Concat(extra.Checks, checks)
	if i := slices.IndexFunc(steps, func(step flow.Step) bool { return step.ID == extra.ID }); i >= 0 {
		steps[i] = extra
		return steps, nil
	}
	// The extra teardown runs first, since it may need something that the flow's own teardown removes, such as a
	// token.
	if extra.ID == extraTeardown.ID {
		return slices.Insert(steps, 0, extra), nil
	}
	return append(steps, extra), nil
}

var (
	interpreter = lazy.Regexp(`(^|/)(python[\d.]*|node|perl|ruby|jq)$`)
	sharedTemp  = lazy.Regexp(`(^|[^\w./}-])(/var)?/tmp/`)
)

// checkPortable refuses checks that could work only in one run or on one machine.
func (s sourceRun) checkPortable(checks []flow.Check, interpreterExplained bool) error {
	flowYAML := s.Flow.YAML()
	for _, c := range checks {
		written := c.YAML()
		if redact.HasMask(written) {
			return errMasked
		}
		for pair := range slices.Chunk(s.perRun, 2) {
			if strings.Contains(written, pair[0]) {
				return fmt.Errorf("%s was true of that run alone; write %s", pair[0], pair[1])
			}
		}
		if day := s.Started.Format("2006-01-02"); strings.Contains(written, day) && !strings.Contains(flowYAML, day) {
			return fmt.Errorf("%s is the day of that run; leave it out, or compute it", day)
		}
		if sharedTemp().MatchString(c.Run) && !sharedTemp().MatchString(flowYAML) {
			return errors.New(`a check names /tmp, where a later run would find this one's files; use "$PROCTOR_SCRATCH"`)
		}
		script, err := shell.Parse(c.Run)
		if err != nil {
			return fmt.Errorf("a script is not valid shell: %w", err)
		}
		if i := slices.IndexFunc(script.Programs(), interpreter().MatchString); i >= 0 && !interpreterExplained {
			return fmt.Errorf(
				"a check calls %s; use http, json and capture, or say in interpreter_needed_for why the system under test needs it",
				script.Programs()[i],
			)
		}
	}
	return nil
}
