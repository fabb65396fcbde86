package triage

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/store"
)

// Standing is how a project's triage stands between stages.
type Standing struct {
	// Groups are those of the last diagnosis.
	Groups []GroupStanding
	// Patch is StateApplied, StateKilled or StateConflicted while a patch is in the files.
	Patch State
	// Validation is the id of the run that is validating the patch now.
	Validation string
}

// State is how far a group's repair has come.
type State string

// A group is in the zero State until a repair of it is proposed.
const (
	StateProposed State = "proposed"
	StateApplied  State = "applied"
	// StateKilled has a patch whose command was killed: the next stage rolls it back, and does nothing else.
	StateKilled State = "killed"
	// StateConflicted has a patch whose rollback stopped at later edits.
	StateConflicted State = "conflicted"
	// StateFailed has had a patch fail its validation, and has its retry left.
	StateFailed    State = "failed"
	StateExhausted State = "exhausted"
	StateRepaired  State = "repaired"
)

// GroupStanding is a group with all its evidence, and with its Repair while one is proposed or in the files.
type GroupStanding struct {
	store.Group
	State State
	// Refusal says why Fix would refuse the group. In StateFailed it is about the retry.
	Refusal string
}

// Stand reads how the project at root stands. It changes nothing.
func Stand(a *app.App, root string) (s Standing, err error) {
	d, err := loadDossier(dossierDir(a, root))
	if err != nil {
		return s, err
	}
	switch {
	case d.Journal == nil:
	case d.Journal.Phase == patched:
		s.Patch = StateApplied
	case d.Journal.Phase == conflicted:
		s.Patch = StateConflicted
	case d.Journal.Run != "" && a.Store.Alive(d.Journal.Run):
		s.Patch, s.Validation = StateApplied, d.Journal.Run
	default:
		s.Patch = StateKilled
	}
	for i := range d.Groups {
		g := &d.Groups[i]
		now := GroupStanding{Group: g.allEvidence().Group, State: g.state()}
		if d.Proposal != nil && d.Proposal.Group == g.Number {
			now.Repair, now.State = &d.Proposal.Repair, cmp.Or(s.Patch, StateProposed)
		} else if end := g.refusal(g.Rerun != nil); end != nil {
			now.Refusal = end.why
		}
		s.Groups = append(s.Groups, now)
	}
	return s, nil
}

func (g *group) state() State {
	switch {
	case g.Repaired:
		return StateRepaired
	case g.Retried:
		return StateExhausted
	case g.Rerun != nil:
		return StateFailed
	}
	return ""
}

// Holds reports whether a stored run's groups are of this diagnosis, so that their numbers still mean the same.
func (s Standing) Holds(groups []store.Group) bool {
	return !slices.ContainsFunc(groups, func(then store.Group) bool {
		return !slices.ContainsFunc(s.Groups, func(now GroupStanding) bool {
			return now.Number == then.Number && now.Symptom == then.Symptom && reflect.DeepEqual(now.Diagnosis, then.Diagnosis)
		})
	})
}
