package tui

import (
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
)

// A suite's finding is ignored by listing it as known in the suite's file. The user is asked before that file is
// written.

func (f *findingsScreen) findInSuite(finding store.Finding) (*suite.ProblemInSuite, error) {
	state, err := suite.FindFinding(f.ui.app, finding.ID)
	if state == nil && err == nil {
		err = errors.New("the finding's suite cannot be found; run proctor in its repository")
	}
	return state, err
}

func (f *findingsScreen) withSuiteFile(finding store.Finding, then func(file string, listed bool) tea.Cmd) tea.Cmd {
	return fetch(f.ui, func() (*suite.ProblemInSuite, error) {
		return f.findInSuite(finding)
	}, func(st *suite.ProblemInSuite) tea.Cmd {
		f.ui.queuedInput = nil // A key typed ahead must not approve the write.
		return then(st.Suite.Relative(st.File()),
			slices.ContainsFunc(st.Suite.Known, func(k store.Known) bool { return k.Finding == finding.ID }))
	})
}

func (f *findingsScreen) askToIgnore(finding store.Finding) tea.Cmd {
	return f.withSuiteFile(finding, func(file string, _ bool) tea.Cmd { return f.askForReason(finding, file) })
}

func (f *findingsScreen) askForReason(finding store.Finding, file string) tea.Cmd {
	message := finding.Title + "\n\nIt is listed as known in " + file +
		", for every environment. It still shows, but no longer fails a run.\n\nThe reason, such as its ticket:"
	return f.ui.prompt("Ignore this finding?", message, "", "go on", func(reason string) tea.Cmd {
		if reason == "" {
			return f.ui.promptAgain(errors.New("give a reason that colleagues can read"), func() tea.Cmd {
				return f.askForReason(finding, file)
			})
		}
		return f.askUntil(finding, file, reason, "")
	})
}

func (f *findingsScreen) askUntil(finding store.Finding, file, reason, typed string) tea.Cmd {
	return f.ui.prompt("Until when?", "The last day on which it is set aside, as YYYY-MM-DD, or nothing for no end:",
		typed, "write "+file, func(until string) tea.Cmd {
			// The file is read again, since it may have changed while the user typed.
			return fetch(f.ui, func() (inputErr, err error) {
				st, err := f.findInSuite(finding)
				if err != nil {
					return nil, err
				}
				return st.Ignore(f.ui.app, reason, until), nil
			}, func(inputErr error) tea.Cmd {
				if inputErr != nil {
					return f.ui.promptAgain(inputErr, func() tea.Cmd { return f.askUntil(finding, file, reason, until) })
				}
				f.ui.showSuccess("Listed as known in " + file + "; commit it to share it")
				return f.load()
			})
		})
}

func (f *findingsScreen) askToReopen(finding store.Finding) tea.Cmd {
	return f.withSuiteFile(finding, func(file string, listed bool) tea.Cmd {
		if !listed && finding.Status == store.FindingFixed {
			f.ui.showWarning("It is fixed, and not listed in " + file + "; a run that sees it again reopens it")
			return nil
		}
		return f.ui.confirm("Reopen this finding?",
			finding.Title+"\n\nIt is taken out of the known ones in "+file+", and counts again.", "write "+file, func() tea.Cmd {
				return fetch(f.ui, func() (bool, error) {
					st, err := f.findInSuite(finding)
					if err != nil {
						return false, err
					}
					return true, st.Reopen(f.ui.app)
				}, func(bool) tea.Cmd {
					f.ui.showSuccess("Taken out of " + file)
					return f.load()
				})
			})
	})
}
