package operation

import (
	"slices"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
)

// FindingStatuses lists every status that a finding can have, the most urgent first.
var FindingStatuses = []store.FindingStatus{
	store.FindingOpen, store.FindingFixQueued, store.FindingIgnored, store.FindingFixed,
}

// Findings lists a project's findings that have one of the statuses.
// An empty projectID means every project, and no statuses means all of them.
func Findings(a *app.App, projectID string, statuses []string) ([]store.Finding, error) {
	for _, status := range statuses {
		if !slices.Contains(FindingStatuses, store.FindingStatus(status)) {
			return nil, app.BadInputf("%q is not a finding's status; use one of %v", status, FindingStatuses)
		}
	}
	findings, err := a.Store.Findings(projectID)
	if len(statuses) > 0 {
		findings = slices.DeleteFunc(findings, func(f store.Finding) bool {
			return !slices.Contains(statuses, string(f.Status))
		})
	}
	return findings, err
}

// A StatusChange ignores or reopens a finding. Reason and Until are kept only in a suite's file.
type StatusChange struct {
	Status        store.FindingStatus
	Reason, Until string
}

// SetFindingStatus changes a finding and those with the same cause, and returns them. A suite's finding
// is changed in that suite's file, whose path is returned too, so that every clone sees the change.
func SetFindingStatus(
	a *app.App, ref string, change StatusChange,
) (problem []store.Finding, suiteFile string, err error) {
	inSuite, err := suite.FindFinding(a, ref)
	switch {
	case err != nil:
		return nil, "", err
	case inSuite == nil && change.Until != "":
		return nil, "",
			app.BadInputf(
				"--until needs a suite's file to be kept in, and %s is not a suite's finding; leave it out, or see `proctor init --from`",
				ref,
			)
	case inSuite == nil:
		problem, err = a.Store.SetFindingStatus(ref, change.Status)
		return problem, "", err
	case change.Status == store.FindingOpen:
		err = inSuite.Reopen(a)
	default:
		err = inSuite.Ignore(a, change.Reason, change.Until)
	}
	return inSuite.Problem, inSuite.Suite.Relative(inSuite.File()), err
}
