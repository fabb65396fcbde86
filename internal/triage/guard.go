package triage

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/rules"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// GuardOptions say what is compared.
type GuardOptions struct {
	// Root is the project; the default is the current folder.
	Root string
	// Base is the revision to compare with; the default is HEAD.
	Base string
	// Strict refuses every change that a repair could not make.
	Strict bool
	// OnlyWeakened lets the changes pass that the rules cannot judge.
	OnlyWeakened bool
}

// guardResult is the result of a guard run. Its paths are relative to the project.
type guardResult struct {
	*ending
	checked []string
	changes []store.GuardedChange
}

// Guard checks the changes in a git working tree against the repair rules. It needs no model and changes nothing.
// The result is stored as a run with one step for each file that it checked.
func Guard(ctx context.Context, a *app.App, o GuardOptions) (store.Result, error) {
	root, err := realDir(cmp.Or(o.Root, "."))
	if err != nil {
		return store.Result{}, err
	}
	p, err := projectAt(a, root)
	if err != nil {
		return store.Result{}, err
	}
	return worker.Run(ctx, a, worker.PreparedRun{
		Project: p,
		Run:     store.Run{Kind: store.KindTriage, Title: "Guard"},
		Detail:  store.Detail{Groups: []store.Group{}, Triage: &store.Triage{Root: root}},
		Execute: func(ctx context.Context, s *worker.Session) worker.Ending {
			return guard(ctx, root, o).record(s)
		},
	}, nil)
}

func guard(ctx context.Context, root string, o GuardOptions) guardResult {
	top, err := repo.GitLine(ctx, root, "rev-parse", "--show-toplevel")
	if err != nil {
		return guardResult{
			ending: nothingToCompare.because("there is no git repository to compare with in %s: %v", root, err),
		}
	}
	base := cmp.Or(o.Base, "HEAD")
	commit, err := repo.GitLine(ctx, top, "rev-parse", "--verify", "--quiet", "--end-of-options", base+"^{commit}")
	switch {
	case err != nil && base == "HEAD":
		return guardResult{ending: nothingToCompare.because("the repository has no commit to compare with yet")}
	case err != nil:
		return guardResult{
			ending: unknownBase.because("--base %s is not a commit here; in a shallow clone, fetch it first", base),
		}
	}
	t, err := readTree(ctx, top, commit)
	if err != nil {
		return guardResult{ending: systemFailure(err)}
	}
	dir, err := filepath.Rel(top, root)
	if err != nil {
		return guardResult{ending: systemFailure(err)}
	}
	result := rules.Review(rules.Project{Root: top, Scope: t.scope(dir), Files: t.files, Ignored: t.ignored},
		t.changes, o.Strict)
	var j guardResult
	// Both paths are relative to the top, so Rel cannot fail.
	local := func(name string) string {
		name, _ = filepath.Rel(dir, name)
		return name
	}
	for _, name := range result.Checked {
		j.checked = append(j.checked, local(name))
	}
	for _, v := range result.Violations {
		change := store.GuardedChange{
			File: local(v.File), Path: v.File, Line: v.Line, Rule: v.Rule, Kind: store.Weakened, Message: v.Message,
		}
		if !v.Weakens {
			change.Kind = store.Unjudged
			change.Tolerated = o.OnlyWeakened && v.Rule != rules.ValidSyntax
		}
		j.changes = append(j.changes, change)
	}
	j.ending = j.conclude(result.Tests, len(t.changes), base)
	return j
}

// scope returns dir if a Playwright config is in or below it, or else the nearest folder above that has one. This
// lets the guard be run from inside the test folder.
func (t *workingTree) scope(dir string) string {
	var configDirs []string
	for _, name := range t.files {
		if rules.IsConfig(name) {
			configDirs = append(configDirs, path.Dir(name))
		}
	}
	if slices.ContainsFunc(configDirs, func(configDir string) bool { return disk.Within(dir, configDir) }) {
		return dir
	}
	for up := dir; up != "."; {
		up = path.Dir(up)
		if slices.Contains(configDirs, up) {
			return up
		}
	}
	return dir
}

func (j guardResult) conclude(tests, changed int, base string) *ending {
	var weakening, unjudged []string
	var unread *store.GuardedChange
	for _, c := range j.changes {
		switch {
		case c.Rule == rules.ValidSyntax:
			unread = cmp.Or(unread, &c)
		case c.Kind == store.Weakened:
			weakening = append(weakening, c.Rule)
		case !c.Tolerated:
			unjudged = append(unjudged, c.Rule)
		}
	}
	list := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	switch {
	case len(weakening) > 0:
		return brokeRules.because("the changes since %s weaken a test: they break %s", base, list(weakening))
	case len(unjudged) > 0:
		return brokeRules.because("the changes since %s cannot be judged, so a person has to look: they break %s",
			base, list(unjudged))
	case unread != nil:
		return unparsable.because("%s: %s", unread.File, unread.Message)
	case len(j.changes) > 0:
		return noneWeakened.because("no change since %s is seen to weaken a test; %s cannot be judged",
			base, text.Count(len(j.changes), "change"))
	case tests == 0 && len(j.checked) == 0:
		return noTests.because("%s has no Playwright tests here; give the project's folder with --root", base)
	case changed == 0:
		return noChanges.because("nothing has changed since %s", base)
	case len(j.checked) == 0:
		return accepted.because("no test, support file or config has changed since %s", base)
	}
	return accepted.because("the changes to %s since %s keep the rules", text.Count(len(j.checked), "file"), base)
}

func (j guardResult) record(s *worker.Session) worker.Ending {
	files := j.checked
	byFile := map[string][]store.GuardedChange{}
	var violations []string
	for _, c := range j.changes {
		files = append(files, c.File)
		byFile[c.File] = append(byFile[c.File], c)
		if j.endingCode == brokeRules && !c.Tolerated {
			violations = append(violations, rules.Violation{File: c.File, Rule: c.Rule, Message: c.Message}.String())
		}
	}
	slices.Sort(files)
	var steps []store.Step
	for i, name := range slices.Compact(files) {
		step := store.Step{ID: name, Number: i + 1, Visit: 1, Title: name, Status: store.Passed}
		var reasons []string
		for _, c := range byFile[name] {
			if c.Rule == rules.ValidSyntax {
				step.Status = store.Unverified
			} else if !c.Tolerated {
				step.Status = store.Failed
			}
			reasons = append(reasons, c.Rule+": "+c.Message)
		}
		step.Reason = strings.Join(reasons, "; ")
		steps = append(steps, step)
	}
	s.SaveSteps(steps...)
	s.Update(func(run *store.Run, detail *store.Detail) {
		run.Outcome = j.outcome
		run.ReasonCode = j.reason
		detail.Triage.Violations = violations
		detail.Triage.Changes = j.changes
	})
	return worker.Ending{Status: j.status, Reason: j.why}
}
