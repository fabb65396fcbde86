package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/artifact"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/toolchain"
	"github.com/proctor-qa/proctor/store"
)

// stepEnv is the sandbox, folders, browser and services that a run's steps share.
type stepEnv struct {
	app     *app.App
	project store.Project
	runID   string
	// say reports progress, notice adds a notice to the run's record, and mask hides the secrets in a text.
	say    func(string)
	notice func(string)
	mask   func(string) string

	// suiteEnv is set for a flow in a suite's run. It opens the repositories, and checks them for changes, once
	// for all the flows.
	suiteEnv *stepEnv

	checkouts []repo.Checkout
	// snapshots holds the state of each checkout before the first step.
	snapshots []repo.Snapshot
	place     coder.Place
	services  []*service
	// usedPorts holds the ports that the flow's steps are known to use.
	usedPorts portSet
	browser   *browser.Browser
	artifacts *artifact.Run
	// sequentialStepVars gives the environment variables of the steps that run one at a time in the repository.
	sequentialStepVars func() ([]string, error)
	// shownPayers holds the "paid by" lines that a suite has already shown.
	shownPayers sync.Map
}

// open checks out the repositories, and prepares the sandbox, the browser and the folder for artifacts.
func (s *stepEnv) open(ctx context.Context, level sandbox.Level) (err error) {
	if s.suiteEnv != nil {
		s.checkouts = s.suiteEnv.checkouts
	} else {
		s.checkouts, err = project.Checkouts(ctx, s.app, s.project, s.say)
	}
	if err != nil {
		return err
	}
	s.place, err = s.app.Place(s.project, s.runID, s.checkouts, level)
	if err != nil {
		return err
	}
	s.place.Env = toolchain.RedirectDotnetHome(s.place.Env, s.place.Policy.RunDir)
	s.sequentialStepVars = sync.OnceValues(func() ([]string, error) { return s.redirectOutput("shared") })
	s.browser, err = browser.New(browser.Options{Policy: s.place.Policy, Env: s.place.Env, Mask: s.mask})
	if err != nil {
		return err
	}
	s.artifacts, err = artifact.New(s.place.Policy.RunDir, s.app.Store.RunDir(s.runID), s.mask)
	if err != nil {
		return err
	}
	if s.suiteEnv != nil {
		return nil
	}
	for i, checkout := range s.checkouts {
		snapshot, err := checkout.Snapshot(ctx, s.expectedWrites()...)
		if err != nil {
			return err
		}
		s.snapshots = append(s.snapshots, snapshot)
		s.checkouts[i].Digest = snapshot.Digest()
	}
	return nil
}

// writableCopy returns place with its working folder changed to dir, a copy of checkout. It makes the copy if dir
// is missing.
func (s *stepEnv) writableCopy(
	ctx context.Context, place coder.Place, checkout repo.Checkout, dir string,
) (coder.Place, error) {
	place.Dir = dir
	place.Policy.Writable = append(slices.Clone(place.Policy.Writable), dir)
	if _, err := os.Stat(dir); err == nil {
		return place, nil
	}
	// A copy of a home folder must not show what the sandbox hides.
	unreadable, err := checkout.Copy(ctx, dir, append([]string{s.app.Settings.DataDir}, place.Policy.Hidden...)...)
	if err != nil {
		return place, fmt.Errorf("cannot copy %s: %w", checkout.Repo, err)
	}
	if len(unreadable) > 0 {
		s.say(fmt.Sprintf("Left out of the copy of %s, as you cannot read them: %s",
			checkout.Repo, text.Line(strings.Join(text.FirstFew(unreadable, 5), ", "))))
	}
	return place, nil
}

// close stops the browser and the services, and returns a gap for each service that had failed. It may be called
// again.
func (s *stepEnv) close() (gaps []string) {
	if s.browser != nil {
		s.browser.Close()
	}
	if s.artifacts != nil {
		s.artifacts.Close()
	}
	return s.stopServices()
}

// expectedWrites lists the folders that a run writes by design, so that changes there are not reported. They lie
// inside the folder under test when that is a home folder.
func (s *stepEnv) expectedWrites() []string {
	return slices.Concat([]string{s.app.Settings.DataDir}, s.place.Policy.Writable, coder.StateDirs(s.app.Settings))
}

func (s *stepEnv) commits() (commits []store.Commit) {
	for _, checkout := range s.checkouts {
		commits = append(commits, checkout.Commit)
	}
	return commits
}

// repoChanges returns a gap for each repository that has changed since open.
func (s *stepEnv) repoChanges(ctx context.Context) (gaps []string) {
	const shown = 5
	for i, checkout := range s.checkouts[:len(s.snapshots)] {
		after, err := checkout.Snapshot(ctx, s.expectedWrites()...)
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("cannot tell whether %s changed: %v", checkout.Repo, err))
			continue
		}
		changes := s.snapshots[i].Changes(after, s.place.Policy.Level != sandbox.None)
		if len(changes) > 0 {
			gaps = append(gaps, fmt.Sprintf("the repository %s changed during the run: %s",
				checkout.Repo, strings.Join(text.FirstFew(changes, shown), ", ")))
		}
	}
	return gaps
}

func (s *stepEnv) allServices() []*service {
	if s.suiteEnv == nil {
		return s.services
	}
	return slices.Concat(s.suiteEnv.services, s.services)
}
