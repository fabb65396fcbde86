package triage

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/store"
)

// Progress is the state of a project's triage between stages.
type Progress struct {
	// Groups are those of the last diagnosis.
	Groups []GroupProgress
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
	// StateKilled means that a command was killed with a patch in the files. The next stage only rolls it back.
	StateKilled State = "killed"
	// StateConflicted means that a rollback stopped, because a patched file was edited afterwards.
	StateConflicted State = "conflicted"
	// StateFailed means that a patch failed its validation, and the one retry is still available.
	StateFailed    State = "failed"
	StateExhausted State = "exhausted"
	StateRepaired  State = "repaired"
)

// GroupProgress is a group with all its evidence, and with its Repair while one is proposed or in the files.
type GroupProgress struct {
	store.Group
	State State
	// Refusal says why Fix would refuse the group. In StateFailed it is about the retry.
	Refusal string
}

// ReadProgress reads the triage state of the project at root. It changes nothing.
func ReadProgress(a *app.App, root string) (s Progress, err error) {
	d, err := loadState(stateDir(a, root))
	if err != nil {
		return s, err
	}
	switch {
	case d.Journal == nil:
	case d.Journal.Phase == phasePatched:
		s.Patch = StateApplied
	case d.Journal.Phase == phaseConflicted:
		s.Patch = StateConflicted
	case d.Journal.Run != "" && a.Store.Alive(d.Journal.Run):
		s.Patch = StateApplied
		s.Validation = d.Journal.Run
	default:
		s.Patch = StateKilled
	}
	for i := range d.Groups {
		g := &d.Groups[i]
		now := GroupProgress{Group: g.allEvidence().Group, State: g.state()}
		if d.Proposal != nil && d.Proposal.Group == g.Number {
			now.Repair = &d.Proposal.Repair
			now.State = cmp.Or(s.Patch, StateProposed)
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

// HasGroups reports whether a stored run's groups belong to the current diagnosis, so that their numbers still mean
// the same.
func (s Progress) HasGroups(groups []store.Group) bool {
	for _, stored := range groups {
		same := func(now GroupProgress) bool {
			return now.Number == stored.Number && now.Symptom == stored.Symptom &&
				reflect.DeepEqual(now.Diagnosis, stored.Diagnosis)
		}
		if !slices.ContainsFunc(s.Groups, same) {
			return false
		}
	}
	return true
}
