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

// stage is where steps are played: the repositories, the sandbox and the services.
type stage struct {
	app     *app.App
	project store.Project
	id      string
	say     func(string)
	notice  func(string)
	safe    func(string) string

	// shared, if set, has opened the repositories and compares them, for all the flows of a suite.
	shared *stage

	checkouts []repo.Checkout
	before    []repo.Snapshot
	place     coder.Place
	services  []*service
	// used is the ports that the flow's steps are known to use.
	used      usedPorts
	browser   *browser.Browser
	artifacts *artifact.Run
	// sharedOutput gives the environment of the steps that run by themselves in the repository.
	sharedOutput func() ([]string, error)
	// toldPayers holds the lines on who pays that a suite has shown.
	toldPayers sync.Map
}

func (s *stage) open(ctx context.Context, level sandbox.Level) (err error) {
	if s.shared != nil {
		s.checkouts = s.shared.checkouts
	} else if s.checkouts, err = project.Checkouts(ctx, s.app, s.project, s.say); err != nil {
		return err
	}
	if s.place, err = s.app.Place(s.project, s.id, s.checkouts, level); err != nil {
		return err
	}
	s.place.Env = toolchain.FirstUse(s.place.Env, s.place.Policy.RunDir)
	s.sharedOutput = sync.OnceValues(func() ([]string, error) { return s.redirectOutput("shared") })
	if s.browser, err = browser.New(browser.Options{Policy: s.place.Policy, Env: s.place.Env, Mask: s.safe}); err != nil {
		return err
	}
	if s.artifacts, err = artifact.New(s.place.Policy.RunDir, s.app.Store.RunDir(s.id), s.safe); err != nil {
		return err
	}
	if s.shared != nil {
		return nil
	}
	for i, checkout := range s.checkouts {
		snapshot, err := checkout.Snapshot(ctx, s.meantToChange()...)
		if err != nil {
			return err
		}
		s.before = append(s.before, snapshot)
		s.checkouts[i].Digest = snapshot.Digest()
	}
	return nil
}

// writableCopy returns place, moved into a copy of checkout at dir. The copy is made unless it is there.
func (s *stage) writableCopy(ctx context.Context, place coder.Place, checkout repo.Checkout, dir string) (coder.Place, error) {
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
		s.say(fmt.Sprintf("Left out of the copy of %s, as you cannot read them: %s", checkout.Repo, text.Line(strings.Join(text.Few(unreadable, 5), ", "))))
	}
	return place, nil
}

// close ends the browser and the services, and says what went wrong with those. It may be called again.
func (s *stage) close() (gaps []string) {
	if s.browser != nil {
		s.browser.Close()
	}
	if s.artifacts != nil {
		s.artifacts.Close()
	}
	return s.stopServices()
}

// meantToChange lists the folders that a run writes by design. They lie in the
// folder under test when that is a home folder.
func (s *stage) meantToChange() []string {
	return slices.Concat([]string{s.app.Settings.DataDir}, s.place.Policy.Writable, coder.StateDirs(s.app.Settings))
}

func (s *stage) commits() (commits []store.Commit) {
	for _, checkout := range s.checkouts {
		commits = append(commits, checkout.Commit)
	}
	return commits
}

// changes says which repositories differ from when the stage was opened.
func (s *stage) changes(ctx context.Context) (gaps []string) {
	const shown = 5
	for i, checkout := range s.checkouts[:len(s.before)] {
		after, err := checkout.Snapshot(ctx, s.meantToChange()...)
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("cannot tell whether %s changed: %v", checkout.Repo, err))
			continue
		}
		changes := s.before[i].Changes(after, s.place.Policy.Level != sandbox.None)
		if len(changes) > 0 {
			gaps = append(gaps, fmt.Sprintf("the repository %s changed during the run: %s", checkout.Repo, strings.Join(text.Few(changes, shown), ", ")))
		}
	}
	return gaps
}

func (s *stage) allServices() []*service {
	if s.shared == nil {
		return s.services
	}
	return slices.Concat(s.shared.services, s.services)
}
