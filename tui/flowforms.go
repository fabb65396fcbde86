package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

func (d *designer) edit() tea.Cmd {
	if i, isStep := d.stepIndex(); isStep {
		return d.ui.open(d.stepForm(d.steps[i], i, phaseAt(d.flow(), i)))
	}
	if i, isNote := d.noteIndex(); isNote {
		return d.ui.open(d.noteForm(i))
	}
	return d.ui.open(d.overviewForm())
}

func (d *designer) addStep() tea.Cmd {
	index, phase := len(d.steps), flow.PhaseTest
	if i, isStep := d.stepIndex(); isStep {
		index, phase = i+1, phaseAt(d.flow(), i)
	}
	return d.ui.open(d.stepForm(flow.Step{}, index, phase))
}

// flowForm makes a form for one part of the flow, shown beside the step list. change applies the form to a copy of
// the flow, and returns the revision's summary and the item to select afterwards.
func (d *designer) flowForm(
	title string, change func(*flow.Flow) (summary string, item int, err error), fields ...*field,
) *form {
	edit := &form{
		ui: d.ui, breadcrumbs: d.breadcrumbs("edit"), title: title, fields: fields,
		sidePane: func(width, height int) []line { return d.drawItems(width, height, false) },
	}
	submit := func() tea.Cmd {
		next := d.flow().Clone()
		summary, item, err := change(&next)
		if err != nil {
			return edit.showError(err)
		}
		if d.revision.Number > 0 && flow.Diff(d.flow(), next) == nil {
			return d.ui.back()
		}
		return d.save(next, summary, func(saved store.Revision) tea.Cmd {
			d.revision = saved
			d.steps = saved.Flow.AllSteps()
			d.items.cursor = item
			return d.ui.back()
		})
	}
	edit.submit = key("ctrl+s", "Save the change; for a file, after showing the diff", submit).hint("save")
	return edit
}

// stepForm edits the step at index, or adds one there if it has no id.
func (d *designer) stepForm(step flow.Step, index int, phase flow.Phase) *form {
	ui := d.ui
	var branchLines []string
	for _, b := range step.Branches {
		branchLines = append(branchLines, b.When+" -> "+b.To)
	}
	parallel := "no"
	writable := "no"
	visits := ""
	limit := ""
	if step.Parallel {
		parallel = "yes"
	}
	if step.Writable {
		writable = "yes"
	}
	if step.MaxVisits > 0 {
		visits = strconv.Itoa(step.MaxVisits)
	}
	if step.Timeout > 0 {
		limit = step.Timeout.String()
	}
	var (
		title    = ui.textField("Title", "A few words for the step list.", step.Title)
		do       = ui.linesField("Do", "What the agent should do, in plain words.", step.Do, 6)
		points   = ui.linesField("Watch for", "One a line: what to look at closely.", strings.Join(step.Points, "\n"), 4)
		criteria = ui.linesField("Criteria", "One a line; each is judged by itself. Rewording one unpins it.",
			strings.Join(step.Criteria, "\n"), 6)
		branches = ui.linesField("Branches", "One a line: the condition, then -> and a step's number or id, or end.",
			strings.Join(branchLines, "\n"), 3).
			example("such as: the cart needs a login -> 2")
		maxVisits = ui.textField("Max visits", "How often a loop may come through this step.", visits).
				example(fmt.Sprint(flow.DefaultMaxVisits, " unless you say"))
		together = ui.choiceField("Parallel",
			"Neighbours with this run together; they cannot branch.", parallel, "no", "yes")
		checks = ui.linesField("Checks", "In YAML: each has run or http, and may have expect, capture and within.",
			strings.TrimSuffix(checksYAML(step.Checks), "\n"), 8).
			example("such as: - {http: GET $URL, expect: [{status: 200}]}")
		timeout = ui.textField("Timeout", "How long the whole step may take.", limit).example("such as: 2m")
		phases  = ui.choiceField("Phase", "Setup comes first and must pass; teardown always comes last.", phaseName(phase),
			string(flow.PhaseSetup), testPhase, string(flow.PhaseTeardown))
		copied = ui.choiceField("Writable",
			"It works in a copy of the repository, which goes when it ends.", writable, "no", "yes")
	)
	isNew := step.ID == ""
	heading := fmt.Sprintf("Edit step %d", index+1)
	if isNew {
		peers, start := phaseList(new(d.flow()), phase)
		heading = fmt.Sprintf("New step %d", min(index, start+len(*peers))+1)
	}
	return d.flowForm(heading, func(f *flow.Flow) (summary string, item int, err error) {
		next := step
		next.Title = strings.TrimSpace(title.value())
		next.Do = do.value()
		next.Parallel = together.value() == "yes"
		next.Writable = copied.value() == "yes"
		next.Points = points.linesOr(step.Points)
		next.Criteria = criteria.linesOr(step.Criteria)
		next.MaxVisits, err = strconv.Atoi(cmp.Or(strings.TrimSpace(maxVisits.value()), "0"))
		if err != nil {
			return "", 0, fieldError{
				maxVisits, fmt.Errorf("max visits is %q; give a whole number, or leave it empty", maxVisits.value()),
			}
		}
		if branches.changed() {
			next.Branches, err = parseBranches(branches.lines(), f.AllSteps())
			if err != nil {
				return "", 0, fieldError{branches, err}
			}
		}
		if checks.changed() {
			next.Checks, err = flow.ParseChecks(checks.value() + "\n")
			if err != nil {
				return "", 0, fieldError{checks, err}
			}
		}
		next.Timeout, err = parseTimeout(timeout.value())
		if err != nil {
			return "", 0, fieldError{timeout, err}
		}
		summary, item = placeStep(f, next, index, flow.Phase(strings.TrimPrefix(phases.value(), testPhase)))
		return summary, item, nil
	}, title, do, points, criteria, branches, maxVisits, together, checks, timeout, phases, copied)
}

// placeStep puts a step in its phase, in place of the one with its id or else as near to index as it can.
func placeStep(f *flow.Flow, step flow.Step, index int, phase flow.Phase) (summary string, number int) {
	verb := "added"
	// The flow may have been changed elsewhere since the form was opened.
	if at := slices.IndexFunc(f.AllSteps(), func(s flow.Step) bool { return s.ID == step.ID }); at >= 0 {
		verb, index = "edited", at
		removeStep(f, at)
	}
	steps, start := phaseList(f, phase)
	at := clamp(index-start, 0, len(*steps))
	*steps = slices.Insert(*steps, at, step)
	return fmt.Sprintf("%s step %d (%s)", verb, start+at+1, step.Title), start + at + 1
}

func parseTimeout(typed string) (limit flow.Duration, err error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return 0, nil
	}
	if err := limit.UnmarshalText([]byte(typed)); err != nil {
		return 0, fmt.Errorf("the timeout is %q; %w, or leave it empty", typed, err)
	}
	return limit, nil
}

// linesOr returns the field's lines if it was edited. Otherwise it returns items unchanged, since an item may
// itself hold a line end.
func (f *field) linesOr(items []string) []string {
	if f.changed() {
		return f.lines()
	}
	return items
}

func parseBranches(lines []string, steps []flow.Step) (branches []flow.Branch, err error) {
	for _, row := range lines {
		arrow := strings.LastIndex(row, "->")
		if arrow < 0 {
			return nil, fmt.Errorf("the branch %q has no target; end it with -> and a step's number or id, or -> end", row)
		}
		to := strings.TrimSpace(row[arrow+len("->"):])
		isID := slices.ContainsFunc(steps, func(s flow.Step) bool { return s.ID == to })
		if number, err := strconv.Atoi(to); !isID && err == nil && number >= 1 && number <= len(steps) {
			to = steps[number-1].ID
		}
		branches = append(branches, flow.Branch{When: strings.TrimSpace(row[:arrow]), To: to})
	}
	return branches, nil
}

// noteForm edits the note at index, or adds one if that is past the last.
func (d *designer) noteForm(index int) *form {
	note, heading := flow.Note{}, "New note"
	if index < len(d.flow().Notes) {
		note, heading = d.flow().Notes[index], "Edit note"
	}
	var (
		title = d.ui.textField("Title", "A few words for the list.", note.Title)
		kind  = d.ui.choiceField("Kind", "A config says how things are set up; a note says anything else.",
			cmp.Or(note.Kind, "note"), "note", "config")
		body = d.ui.linesField("Text", "Every step gets this. Refer to credentials as $VARIABLES.", note.Text, 0)
	)
	return d.flowForm(heading, func(f *flow.Flow) (string, int, error) {
		next := flow.Note{Kind: kind.value(), Title: title.value(), Text: body.value()}
		if at := slices.Index(f.Notes, note); at >= 0 {
			f.Notes[at] = next
			return "edited a " + next.Kind, 1 + len(f.AllSteps()) + at, nil
		}
		f.Notes = append(f.Notes, next)
		return "added a " + next.Kind, len(f.AllSteps()) + len(f.Notes), nil
	}, title, kind, body)
}

func (d *designer) overviewForm() *form {
	var (
		goal     = d.ui.linesField("Goal", "What the flow shows, in a sentence.", d.flow().Goal, 4)
		expected = d.ui.linesField("Expected", "How things stand when all is well.", d.flow().Expected, 4)
		tags     = d.ui.textField("Tags", "Words by which a suite's run can select the flow.",
			strings.Join(d.flow().Tags, ", ")).example("such as: smoke, api")
		services = d.ui.linesField("Services",
			"In YAML: what runs for the whole run, in a disposable copy of the repository.", servicesYAML(d.flow().Services), 0).
			example("such as: - {run: npm start, ready: curl -fs $URL}")
	)
	return d.flowForm("Edit the overview", func(f *flow.Flow) (summary string, item int, err error) {
		f.Goal = goal.value()
		f.Expected = expected.value()
		f.Services = nil
		if tags.changed() {
			f.Tags = strings.Fields(strings.ReplaceAll(tags.value(), ",", " "))
		}
		if err := yamlfile.Decode(services.value()+"\n", &f.Services); err != nil {
			return "", 0, fieldError{services, err}
		}
		return "edited the overview", 0, nil
	}, goal, expected, tags, services)
}

func servicesYAML(services []flow.Service) string {
	if len(services) == 0 {
		return ""
	}
	encoded, _ := yaml.Marshal(services) // A service holds only strings.
	return strings.TrimSuffix(string(encoded), "\n")
}
