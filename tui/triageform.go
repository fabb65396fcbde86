package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

// triageKey is the home screen's key for triage. If the project's last run was a triage, its folder is offered as
// the root.
func (ui *appModel) triageKey(card projectSummary) binding {
	return key("t", "Triage a Playwright report", func() tea.Cmd {
		var o triage.DiagnoseOptions
		if card.currentRun().Kind == store.KindTriage {
			o.Root = card.Origin
		}
		return ui.open(newTriageForm(ui, o))
	}).hint("triage").lowPriority()
}

func newTriageForm(ui *appModel, o triage.DiagnoseOptions) *form {
	unlessZero := func(n float64) string { return showIf(n != 0, plain.of(strconv.FormatFloat(n, 'f', -1, 64))).String() }
	report := ui.textField("Report", "Playwright's JSON report; or several, with commas or a *.",
		strings.Join(o.Reports, ", ")).example("report.json")
	root := ui.textField("Root", "The folder of the Playwright config; else it is looked for.", o.Root).example("optional")
	groups := ui.textField("Groups", "Ask only about these groups, by their numbers in the preview.", "").example("all")
	include := ui.textField("Include", "Free text to send too, masked: console, output, comments, text.",
		strings.Join(o.Include, ", ")).example("none")
	maxCost := ui.textField("Max cost", "Send nothing that could cost more dollars than this in all.",
		unlessZero(o.MaxCost)).example(fmt.Sprint(triage.DefaultMaxCost))
	maxOutput := ui.textField("Max output", "Cap each reply at this many tokens.", unlessZero(float64(o.MaxOutput))).
		example("the default")

	entered := func() (o triage.DiagnoseOptions, err error) {
		o.Reports = parseFileList(report.value())
		o.Root = expandOptionalPath(root.value())
		o.Include = splitCommas(include.value())
		if len(o.Reports) == 0 {
			return o, errors.New("name the report: the file that `npx playwright test --reporter=json` wrote")
		}
		for _, given := range splitCommas(groups.value()) {
			number, err := strconv.Atoi(given)
			if err != nil {
				return o, fmt.Errorf("in Groups, %q is not a number; write them as 1, 3", given)
			}
			o.Groups = append(o.Groups, number)
		}
		if given := strings.TrimPrefix(strings.TrimSpace(maxCost.value()), "$"); given != "" {
			o.MaxCost, err = strconv.ParseFloat(given, 64)
			if err != nil || !(o.MaxCost > 0) || math.IsInf(o.MaxCost, 0) {
				return o, errors.New("in Max cost, give a number of dollars above zero")
			}
		}
		if given := strings.TrimSpace(maxOutput.value()); given != "" {
			o.MaxOutput, err = strconv.Atoi(given)
			if err != nil || o.MaxOutput < 1 {
				return o, errors.New("in Max output, give a whole number above zero")
			}
		}
		return o, nil
	}
	read := func() tea.Cmd {
		o, err := entered()
		if err != nil {
			return ui.showError(err)
		}
		return runTask(ui, "Reading the run", func(ctx context.Context, _ func(string)) (*triage.Stage, error) {
			stage, err := triage.Diagnosis(ctx, ui.app, o)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return nil, err
			}
			if outcome, why := stage.ForcedOutcome(); outcome == triage.InvalidInput && stage.Triage.Approve == "" {
				return nil, errors.New(why)
			}
			return stage, nil
		}, func(stage *triage.Stage) tea.Cmd {
			t := newTriageRun(ui, store.Run{})
			t.root, t.options = stage.Triage.Root, o
			ui.popScreen()
			if earlier, again := ui.front().(*triageScreen); again {
				t.onStarted = earlier.onStarted
				ui.popScreen()
			}
			ui.stack = append(ui.stack, t)
			return t.showPreview(stage)
		})
	}
	return &form{
		ui: ui, breadcrumbs: []string{"triage"}, title: "Triage a Playwright report",
		fields: []*field{report, root, groups, include, maxCost, maxOutput},
		submit: key("ctrl+s", "Read the report and preview the request; nothing is sent", read).hint("preview"),
	}
}

// parseFileList reads a list of files and patterns, separated by commas. A single file whose name has a comma is
// recognised too.
func parseFileList(typed string) (files []string) {
	if _, err := os.Stat(expandOptionalPath(typed)); err == nil {
		return []string{expandOptionalPath(typed)}
	}
	for _, name := range splitCommas(typed) {
		matches, _ := filepath.Glob(expandOptionalPath(name))
		if len(matches) == 0 {
			matches = []string{expandOptionalPath(name)}
		}
		files = append(files, matches...)
	}
	return files
}
