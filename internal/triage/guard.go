package triage

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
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
}

// judgement is how the guard ends. Its paths are relative to the project.
type judgement struct {
	*ending
	checked    []string
	violations []rules.Violation
}

// Guard holds the changes in a git working tree against the repair rules. It needs no model and
// changes nothing. The result is stored as a run with one step for each file that it checked.
func Guard(ctx context.Context, a *app.App, o GuardOptions) (store.Result, error) {
	root, err := realDir(cmp.Or(o.Root, "."))
	if err != nil {
		return store.Result{}, err
	}
	p, err := projectAt(a, root)
	if err != nil {
		return store.Result{}, err
	}
	return worker.Run(ctx, a, worker.Plan{
		Project: p,
		Run:     store.Run{Kind: store.KindTriage, Title: "Guard"},
		Detail:  store.Detail{Groups: []store.Group{}, Triage: &store.Triage{Root: root}},
		Execute: func(ctx context.Context, s *worker.Session) worker.Ending {
			return guard(ctx, root, o).record(s)
		},
	}, nil)
}

func guard(ctx context.Context, root string, o GuardOptions) judgement {
	top, err := repo.GitLine(ctx, root, "rev-parse", "--show-toplevel")
	if err != nil {
		return judgement{ending: nothingToCompare.because("there is no git repository to compare with in %s: %v", root, err)}
	}
	base := cmp.Or(o.Base, "HEAD")
	commit, err := repo.GitLine(ctx, top, "rev-parse", "--verify", "--quiet", "--end-of-options", base+"^{commit}")
	switch {
	case err != nil && base == "HEAD":
		return judgement{ending: nothingToCompare.because("the repository has no commit to compare with yet")}
	case err != nil:
		return judgement{ending: unknownBase.because("--base %s is not a commit here; in a shallow clone, fetch it first", base)}
	}
	t, err := readTree(ctx, top, commit)
	if err != nil {
		return judgement{ending: broken(err)}
	}
	dir, err := filepath.Rel(top, root)
	if err != nil {
		return judgement{ending: broken(err)}
	}
	verdict := rules.Review(rules.Project{Root: top, Scope: t.scope(dir), Files: t.files, Ignored: t.ignored}, t.changes, o.Strict)
	j := judgement{ending: guardEnding(verdict, len(t.changes), base)}
	// Both paths are relative to the top, so Rel cannot fail.
	local := func(name string) string {
		name, _ = filepath.Rel(dir, name)
		return name
	}
	for _, name := range verdict.Checked {
		j.checked = append(j.checked, local(name))
	}
	for _, v := range verdict.Violations {
		v.File = local(v.File)
		j.violations = append(j.violations, v)
	}
	return j
}

// scope is dir if it has a config in or below it, or else the nearest folder
// above that has one: the guard may be run from within the tests.
func (t *tree) scope(dir string) string {
	var homes []string
	for _, name := range t.files {
		if rules.IsConfig(name) {
			homes = append(homes, path.Dir(name))
		}
	}
	if slices.ContainsFunc(homes, func(home string) bool { return strings.HasPrefix(home+"/", dir+"/") }) {
		return dir
	}
	for up := dir; up != "."; {
		if up = path.Dir(up); slices.Contains(homes, up) {
			return up
		}
	}
	return dir
}

func guardEnding(v rules.Verdict, changed int, base string) *ending {
	var names []string
	for _, violation := range v.Violations {
		if violation.Rule != rules.ValidSyntax && !slices.Contains(names, violation.Rule) {
			names = append(names, violation.Rule)
		}
	}
	switch {
	case len(names) > 0:
		return brokeRules.because("the changes since %s break %s", base, strings.Join(names, ", "))
	case len(v.Violations) > 0:
		return unparsable.because("%s: %s", v.Violations[0].File, v.Violations[0].Message)
	case v.Tests == 0 && len(v.Checked) == 0:
		return noTests.because("%s has no Playwright tests here; give the project's folder with --root", base)
	case changed == 0:
		return noChanges.because("nothing has changed since %s", base)
	case len(v.Checked) == 0:
		return accepted.because("no test, support file or config has changed since %s", base)
	}
	return accepted.because("the changes to %s since %s keep the rules", text.Count(len(v.Checked), "file"), base)
}

func (j judgement) record(s *worker.Session) worker.Ending {
	files, byFile := j.checked, map[string][]rules.Violation{}
	var lines []string
	for _, v := range j.violations {
		files, byFile[v.File] = append(files, v.File), append(byFile[v.File], v)
		lines = append(lines, v.String())
	}
	slices.Sort(files)
	var steps []store.Step
	for i, name := range slices.Compact(files) {
		step := store.Step{ID: name, Number: i + 1, Visit: 1, Title: name, Status: store.Passed}
		var reasons []string
		for _, v := range byFile[name] {
			step.Status = store.Failed
			if v.Rule == rules.ValidSyntax {
				step.Status = store.Unverified
			}
			reasons = append(reasons, v.Rule+": "+v.Message)
		}
		step.Reason = strings.Join(reasons, "; ")
		steps = append(steps, step)
	}
	s.SaveSteps(steps...)
	s.Update(func(run *store.Run, detail *store.Detail) {
		run.Outcome, run.ReasonCode = j.outcome, j.reason
		if j.code == brokeRules {
			detail.Triage.Violations = lines
		}
	})
	return worker.Ending{Status: j.status, Reason: j.why}
}
