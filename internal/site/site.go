// Package site checks a live site as a run: its settings, its routes command,
// a step for each check, and the summary. The crawl itself is in package audit.
package site

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/site/audit"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// Options says what to check. Only Project is required.
type Options struct {
	Project store.Project
	// Settings are used in place of the project's, for this run alone.
	Settings *store.SiteSettings
	// Skip switches off further checks.
	Skip []string
	// Render reads the pages in the browser, whatever the settings say.
	Render bool
	// AcceptRemoved takes the site as it is now, however many of its earlier pages are gone.
	AcceptRemoved bool

	FailOn  store.Severity
	Timeout time.Duration
	// NoSandbox concerns the routes command, the browser and the commands of sign_in; nothing else is run.
	NoSandbox bool
	NoModel   bool
	Scheduled bool
}

// Start begins a site check in a process of its own.
func Start(o Options) (store.Run, error) { return worker.Launch(store.KindSite, o) }

// run is one site check.
type run struct {
	Options
	app          *app.App
	settings     store.SiteSettings
	credentials  http.Header
	sandboxLevel sandbox.Level
	// signInNames are the variables that sign_in takes from the environment.
	signInNames []string
}

// Prepare validates the options and sets up the run. The worker process calls it for a site check.
func Prepare(_ context.Context, a *app.App, o Options) (worker.PreparedRun, error) {
	given := cmp.Or(o.Settings, o.Project.Site)
	if given == nil || given.URL == "" {
		return worker.PreparedRun{},
			app.BadInputf("project %q has no site; give it one with `proctor site set %s --url https://example.com`",
				o.Project.Name, text.ShellWord(o.Project.Name))
	}
	r := &run{Options: o, app: a, settings: *given}
	r.FailOn = cmp.Or(o.FailOn, store.Error)
	r.settings.Skip = slices.Concat(given.Skip, o.Skip)
	r.settings.Render = given.Render || o.Render
	if err := Validate(r.settings); err != nil {
		return worker.PreparedRun{}, app.BadInput(err)
	}
	credentials, secrets, err := credentials(r.settings, func(name string) string {
		return cmp.Or(o.Project.Env[name], os.Getenv(name))
	})
	if err != nil {
		return worker.PreparedRun{}, app.BadInput(err)
	}
	r.credentials = credentials
	var signInSecrets []string
	r.signInNames, signInSecrets, err = signInVariables(r.settings, o.Project)
	if err != nil {
		return worker.PreparedRun{}, app.BadInput(err)
	}
	if r.settings.RoutesCommand != "" {
		if err := app.CheckSecrets(o.Project); err != nil {
			return worker.PreparedRun{}, err
		}
	}
	if r.settings.RoutesCommand != "" || r.settings.Render || r.signsInWithCommands() {
		r.sandboxLevel, err = app.SandboxLevel(o.NoSandbox)
		if err != nil {
			return worker.PreparedRun{}, err
		}
	}
	// As the project's secrets for this run, they are masked everywhere.
	r.Project.Secrets = slices.Concat(o.Project.Secrets, secrets, signInSecrets)

	var steps []store.Step
	for _, check := range audit.Checks {
		if check.Name == audit.A11y && r.settings.Render {
			check.Title = "Images and controls have names"
		}
		if check.Name != audit.Script || r.settings.Render {
			steps = append(steps, store.Step{ID: check.Name, Title: check.Title})
		}
	}
	return worker.PreparedRun{
		Project: r.Project, Steps: steps, Timeout: o.Timeout, Execute: r.execute,
		Run: store.Run{
			Kind: store.KindSite, Title: r.settings.URL,
			Sandbox: string(r.sandboxLevel), FailOn: r.FailOn, Scheduled: o.Scheduled,
			Asked: store.Asked{TimeoutSeconds: o.Timeout.Seconds()},
		},
	}, nil
}

func (r *run) execute(ctx context.Context, s *worker.Session) worker.Ending {
	release, err := r.lockProject(ctx, s)
	if err != nil {
		return s.Conclude(err.Error())
	}
	defer release()
	options := audit.Options{
		Settings: r.settings, Credentials: r.credentials, ProjectID: r.Project.ID, Stored: s.Safe, Progress: progressTo(s),
	}
	tuneGC(crawlHeap)
	unresolved := store.FindingFilter{
		ProjectID: r.Project.ID, Kind: store.KindSite,
		Statuses: []store.FindingStatus{store.FindingOpen, store.FindingFixQueued},
	}
	if err := r.app.Store.EachFinding(unresolved, func(f store.Finding) {
		options.Earlier = append(options.Earlier, audit.FromStored(f))
	}); err != nil {
		return s.Conclude(err.Error())
	}
	if !r.AcceptRemoved {
		options.SeenPages, err = r.app.Store.SeenPages(r.Project.ID, r.view())
		if err != nil {
			return s.Conclude(err.Error())
		}
	}

	s.StartStep(s.Step(1))
	if r.settings.RoutesCommand != "" {
		routes, err := r.commandRoutes(ctx, s)
		if err != nil {
			options.RoutesMissing = "the routes command " + err.Error()
		}
		options.Settings.Routes = slices.Concat(r.settings.Routes, routes)
	}
	outcome, err := r.crawl(ctx, s, options)
	if err != nil {
		if first := s.Step(1); ctx.Err() == nil {
			first.Status = store.Skipped
			first.Reason = "not reached"
			s.EndStep(first)
		}
		return s.Conclude(err.Error())
	}
	if outcome.Sampling != "" {
		s.Notice(outcome.Sampling)
	}

	noPage := noPageReason(outcome)
	counts := r.saveOutcome(ctx, s, outcome)
	s.MarkFixed(outcome.Fixed)
	outcome.Fixed = nil
	if outcome.SeenPages != nil {
		if err := r.app.Store.SaveSeenPages(r.Project.ID, r.view(), outcome.SeenPages); err != nil {
			return s.Conclude(err.Error())
		}
	}
	s.Update(func(_ *store.Run, detail *store.Detail) {
		detail.Summary = counts.summary(outcome, len(store.Result{Detail: *detail}.FixedProblems()))
	})
	r.queueFixes(ctx, s)
	ending := conclude(s, outcome, counts, noPage)
	if !r.NoModel && ctx.Err() == nil && (!r.Scheduled || counts.errors > 0) {
		ending.SummaryModel = r.summaryModel(ctx, s)
	}
	return ending
}

// view is the same for the checks of a project that should see the same pages.
func (r *run) view() string {
	signedIn := len(r.credentials) > 0 || len(r.settings.SignIn) > 0
	return store.Digest("", r.settings.URL, strconv.FormatBool(signedIn))
}

func (r *run) crawl(ctx context.Context, s *worker.Session, options audit.Options) (*audit.Outcome, error) {
	done, err := r.prepareBrowser(ctx, s, &options)
	defer done()
	if err != nil {
		return nil, err
	}
	return audit.Run(ctx, options)
}

// queueFixes hands the findings to auto-fix, unless they are of another site than the project's.
func (r *run) queueFixes(ctx context.Context, s *worker.Session) {
	if r.NoModel || ctx.Err() != nil || r.Project.Site != nil && r.Project.Site.URL != r.settings.URL {
		return
	}
	for _, notice := range fixer.Auto(ctx, r.app, r.Project.ID, s.ID()) {
		s.Notice(notice)
	}
}

// lockProject waits until no other site check of the project is running.
func (r *run) lockProject(ctx context.Context, s *worker.Session) (release func(), err error) {
	const retry = 200 * time.Millisecond
	dir := r.app.Store.ProjectWorkDir(r.Project.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "site.lock"))
	locked, err := lock.TryLock()
	if !locked && err == nil {
		s.Say("waiting for another check of this site to end")
		_, err = lock.TryLockContext(ctx, retry)
	}
	return func() { _ = lock.Unlock() }, err
}

// summaryModel returns the model that writes the report's summary, or nil if there is none.
func (r *run) summaryModel(ctx context.Context, s *worker.Session) llm.Model {
	model, err := r.app.Model(ctx, r.Project)
	if err != nil {
		if !errors.Is(err, provider.ErrNotSetUp) {
			s.Notice("The report has no summary from the model: " + err.Error())
		}
		return nil
	}
	s.Say(app.ModelPaidBy(model))
	s.Update(func(run *store.Run, _ *store.Detail) { run.Model = model.Info().Name })
	return model
}

// conclude differs from the usual rule in one way: a crawl that was cut short
// is incomplete even if it found errors, since its counts are not the site's.
func conclude(s *worker.Session, outcome *audit.Outcome, counts problemCounts, noPage string) worker.Ending {
	var vanished []string
	if outcome.Vanished != "" {
		vanished = append(vanished, outcome.Vanished)
	}
	if len(outcome.Gaps) > 0 {
		reason := "the crawl was cut short: " + strings.Join(slices.Concat(outcome.Gaps, vanished), "; ")
		if counts.errors+counts.warnings > 0 {
			reason += "; it found " + counts.String()
		}
		return worker.Ending{Status: store.Incomplete, Reason: reason}
	}
	ending := s.Conclude(vanished...)
	if ending.Status == store.Failed {
		ending.Reason = strings.Join(slices.Insert(vanished, 0, cmp.Or(noPage, counts.String())), "; ")
	}
	return ending
}

// noPageReason says why no page could be read, if none could.
func noPageReason(outcome *audit.Outcome) string {
	if outcome.Counts.Pages == 0 && len(outcome.Findings) > 0 && outcome.Findings[0].Check == audit.Page {
		return "no page could be read. " + outcome.Findings[0].Hint
	}
	return ""
}
