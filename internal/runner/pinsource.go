package runner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

var (
	// Agents write for bash, and checks are run by sh.
	bashSyntax = regexp.MustCompile(`\[\[|<\(|<<<|\$'|&>|\|&|pipefail|\bsource |\$\{\w+(/|:\d|\[|,|\^)|\{\w+\.\.\w+\}|\w=\(|\$RANDOM|PIPESTATUS|echo -e|(^|[^$])\(\(`)
	sendsData  = regexp.MustCompile(`(?i)-X ?(POST|PUT)|--request|\s(-d|-F|--data\S*|--json|--form)\b|\b(create|insert|add)\b`)
	issuedID   = regexp.MustCompile(`(?i)"?\b\w*(?:id|ref|reference)"?\s*[:=]\s*"?([\w-]*\d[\w-]*)`)
	randomID   = regexp.MustCompile(`(?i)\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`)
)

// pinSource turns one run's verdicts into checks.
type pinSource struct {
	app     *app.App
	project store.Project
	flow    flow.Flow
	result  store.Result
}

// evidenceTrail is a step's calls, and the ids that the system had issued in the run before each.
type evidenceTrail struct {
	runID  string
	calls  []judge.Call
	issued []string
	before map[int]int
}

func (s pinSource) fill(pins *StepPins, step flow.Step) error {
	i := slices.IndexFunc(s.result.Steps, func(r store.Step) bool { return r.ID == step.ID })
	if i < 0 || s.result.Steps[i].Criteria == nil {
		pins.Notes = append(pins.Notes, "it was not judged in run "+s.result.ID)
		return nil
	}
	record := s.result.Steps[i]
	if record.Branch != nil {
		pins.Notes = append(pins.Notes, "it took a branch, and only a judge can take one; pinning it would change the path")
		return nil
	}
	trail, err := s.trail(record)
	if err != nil {
		return err
	}
	checks := map[int]flow.Check{}
	for _, number := range step.Uncovered() {
		wording := step.AllCriteria()[number-1]
		if err := s.pinCriterion(checks, trail, record, wording, number); err != nil {
			pins.Notes = append(pins.Notes, fmt.Sprintf("criterion %d is not pinned: %v", number, err))
		}
	}
	cited := slices.Sorted(maps.Keys(checks))
	for _, call := range cited {
		pins.Checks = append(pins.Checks, checks[call])
	}
	for _, call := range trail.calls {
		if _, pinned := checks[call.Number]; len(cited) > 0 && !pinned && !call.Pinned && call.Number < slices.Max(cited) && sendsData.MatchString(call.Command) {
			pins.Notes = append(pins.Notes, fmt.Sprintf("`%s` came before these but was not cited, so reruns will not repeat it", text.Head(text.Line(call.Command), 200)))
		}
	}
	if len(cited) > 0 && len(step.Branches) > 0 {
		pins.Notes = append(pins.Notes, "once every criterion is pinned, its branches are considered only when a check fails")
	}
	return nil
}

// pinCriterion adds the calls behind one criterion to checks: all of them, or none.
func (s pinSource) pinCriterion(checks map[int]flow.Check, trail evidenceTrail, record store.Step, wording string, number int) error {
	i := slices.IndexFunc(record.Criteria, func(c store.Criterion) bool { return c.Text == wording })
	if i < 0 || record.Criteria[i].Result != store.Met {
		return errors.New("the run did not show it to be met")
	}
	next := maps.Clone(checks)
	for _, evidence := range record.Criteria[i].Evidence {
		j := slices.IndexFunc(trail.calls, func(c judge.Call) bool { return c.Number == evidence.Call })
		if j < 0 {
			return fmt.Errorf("call %d is missing from the transcript", evidence.Call)
		}
		call := trail.calls[j]
		quote := evidence.Quote
		if call.Exit != nil && quote == exitQuote(*call.Exit) && !strings.Contains(call.Output, quote) {
			// The check holds the exit status anyway.
			quote = ""
		}
		if err := s.replayable(trail, call, quote); err != nil {
			return err
		}
		check := next[call.Number]
		check.Run, check.Exit = s.portable(trail.runID, call.Command), *call.Exit
		if quote != "" && !slices.Contains(check.Contains, quote) {
			check.Contains = append(slices.Clone(check.Contains), quote)
		}
		if !slices.Contains(check.Covers, number) {
			check.Covers = append(slices.Clone(check.Covers), number)
		}
		next[call.Number] = check
	}
	maps.Copy(checks, next)
	return nil
}

func (s pinSource) replayable(trail evidenceTrail, call judge.Call, quote string) error {
	switch {
	case call.Tool != store.ShellTool || call.Exit == nil:
		return fmt.Errorf("its evidence came from the agent's %s tool, which is not a command", call.Tool)
	case redact.HasMask(call.Command) || redact.HasMask(quote):
		return errors.New("its command or quote holds a masked secret; have the step use the secret as a variable")
	case strings.Contains(call.Command, s.app.Store.ProjectWorkDir(s.project.ID)), strings.Contains(call.Command, s.app.DisposableDir(trail.runID)):
		return errors.New("its command names a folder that belonged to that run")
	}
	for _, id := range trail.issued[:trail.before[call.Number]] {
		word := regexp.MustCompile(`(^|[^\w.:-])` + regexp.QuoteMeta(id) + `($|[^\w.-])`)
		if word.MatchString(call.Command) {
			return fmt.Errorf("its command uses %s, a one-time id that was issued in that run", id)
		}
	}
	return nil
}

func (s pinSource) portable(runID, command string) string {
	command = strings.NewReplacer(s.app.ScratchDir(runID), "$PROCTOR_SCRATCH", app.TempDir(runID), "$TMPDIR").Replace(command)
	if bashSyntax.MatchString(command) {
		return "bash -c " + text.ShellWord(command)
	}
	return command
}

func (s pinSource) trail(record store.Step) (evidenceTrail, error) {
	trail := evidenceTrail{runID: cmp.Or(record.CarriedFrom, s.result.ID), before: map[int]int{}}
	origin, err := s.app.Store.Result(trail.runID)
	if err != nil {
		return trail, err
	}
	transcript, err := s.app.Store.Transcript(trail.runID)
	if err != nil {
		return trail, err
	}
	defer transcript.Close()
	number := origin.Steps[slices.IndexFunc(origin.Steps, func(r store.Step) bool { return r.ID == record.ID })].Number
	known := s.flow.YAML() + fmt.Sprint(s.project.Env)
	commands := map[[3]int]string{}
	err = transcript.Drain(func(event store.Event) {
		if event.Step == number && event.Visit == record.Visit {
			trail.calls = withEvent(trail.calls, event)
			if event.Kind == store.EventCall {
				trail.before[event.Call] = len(trail.issued)
			}
		}
		if key := [3]int{event.Step, event.Visit, event.Call}; event.Kind == store.EventCall {
			commands[key] = event.Text
		} else if event.Kind == store.EventResult {
			trail.issued = append(trail.issued, issuedIDs(commands[key], event.Text, known)...)
		}
	})
	return trail, err
}

// issuedIDs finds ids that a command got back and that neither it nor the flow supplied.
func issuedIDs(command, output, known string) (ids []string) {
	const most = 20
	matches := randomID.FindAllStringSubmatch(output, most)
	if sendsData.MatchString(command) {
		matches = append(matches, issuedID.FindAllStringSubmatch(output, most)...)
	}
	for _, match := range matches {
		// A short number is in any text by chance, so only a long id counts as supplied.
		if id := match[1]; len(id) < 4 || !strings.Contains(known+command, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
