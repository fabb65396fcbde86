package tui

import (
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
)

// A suite's finding is ignored by listing it as known in the suite's file, which the user is shown first.

func (f *findings) standing(finding store.Finding) (*suite.Standing, error) {
	standing, err := suite.FindFinding(f.ui.app, finding.ID)
	if standing == nil && err == nil {
		err = errors.New("the finding's suite cannot be found; run proctor in its repository")
	}
	return standing, err
}

func (f *findings) withSuiteFile(finding store.Finding, then func(file string, listed bool) tea.Cmd) tea.Cmd {
	return fetch(f.ui, func() (*suite.Standing, error) { return f.standing(finding) }, func(st *suite.Standing) tea.Cmd {
		f.ui.typedAhead = nil // A write is never approved unseen.
		return then(st.Suite.Relative(st.File()), slices.ContainsFunc(st.Suite.Known, func(k store.Known) bool { return k.Finding == finding.ID }))
	})
}

func (f *findings) askToIgnore(finding store.Finding) tea.Cmd {
	return f.withSuiteFile(finding, func(file string, _ bool) tea.Cmd { return f.askForReason(finding, file) })
}

func (f *findings) askForReason(finding store.Finding, file string) tea.Cmd {
	message := finding.Title + "\n\nIt is listed as known in " + file + ", for every environment. It still shows, but no longer fails a run.\n\nThe reason, such as its ticket:"
	return f.ui.prompt("Ignore this finding?", message, "", "go on", func(reason string) tea.Cmd {
		if reason == "" {
			return f.ui.askAgain(errors.New("give a reason that colleagues can read"), func() tea.Cmd { return f.askForReason(finding, file) })
		}
		return f.askUntil(finding, file, reason, "")
	})
}

func (f *findings) askUntil(finding store.Finding, file, reason, typed string) tea.Cmd {
	return f.ui.prompt("Until when?", "The last day on which it is set aside, as YYYY-MM-DD, or nothing for no end:", typed, "write "+file, func(until string) tea.Cmd {
		// The file is read again, since it may have changed while the user typed.
		return fetch(f.ui, func() (refusal, err error) {
			st, err := f.standing(finding)
			if err != nil {
				return nil, err
			}
			return st.Ignore(f.ui.app, reason, until), nil
		}, func(refusal error) tea.Cmd {
			if refusal != nil {
				return f.ui.askAgain(refusal, func() tea.Cmd { return f.askUntil(finding, file, reason, until) })
			}
			f.ui.say("Listed as known in " + file + "; commit it to share it")
			return f.load()
		})
	})
}

func (f *findings) askToReopen(finding store.Finding) tea.Cmd {
	return f.withSuiteFile(finding, func(file string, listed bool) tea.Cmd {
		if !listed && finding.Status == store.FindingFixed {
			f.ui.warn("It is fixed, and not listed in " + file + "; a run that sees it again reopens it")
			return nil
		}
		return f.ui.confirm("Reopen this finding?", finding.Title+"\n\nIt is taken out of the known ones in "+file+", and counts again.", "write "+file, func() tea.Cmd {
			return fetch(f.ui, func() (bool, error) {
				st, err := f.standing(finding)
				if err != nil {
					return false, err
				}
				return true, st.Reopen(f.ui.app)
			}, func(bool) tea.Cmd {
				f.ui.say("Taken out of " + file)
				return f.load()
			})
		})
	})
}
