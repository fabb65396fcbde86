package flow

import (
	"fmt"
	"slices"
	"strings"
)

// Revise prepares next as the revision after old. It gives steps their ids and
// keeps each unchanged check's Covers on the criteria that it proved: a moved
// criterion stays covered, and a reworded one does not. The notices name the
// criteria that lost their check. Applying it twice changes nothing more.
func Revise(old, next Flow) (Flow, []string) {
	old, next = old.WithIDs(), next.WithIDs()
	byID := map[string]Step{}
	byCheck := map[string]Step{}
	for _, step := range next.AllSteps() {
		byID[step.ID] = Step{}
	}
	for _, step := range old.AllSteps() {
		if _, kept := byID[step.ID]; kept {
			byID[step.ID] = step
			continue
		}
		// A step whose id has changed is recognised by its checks.
		for _, check := range step.Checks {
			byCheck[check.Key()] = step
		}
	}
	var notices []string
	for _, step := range next.AllSteps() {
		if slices.Equal(byID[step.ID].Criteria, step.Criteria) && byID[step.ID].ID != "" {
			continue
		}
		var lost []string
		for i, check := range step.Checks {
			before := byID[step.ID]
			if before.ID == "" {
				before = byCheck[check.Key()]
			}
			if was, unchanged := before.findCheck(check); unchanged {
				oldLists := was.coverLists()
				for j, covers := range step.Checks[i].coverLists() {
					carried, gone := renumberCovers(before.Criteria, *oldLists[j], step.Criteria, *covers)
					*covers = carried
					lost = append(lost, gone...)
				}
			}
		}
		slices.Sort(lost)
		for _, criterion := range slices.Compact(lost) {
			notices = append(notices,
				fmt.Sprintf("step %s: %s was reworded or removed, so its check no longer covers it", step.ID, quoted(criterion)))
		}
	}
	return next, notices
}

// findCheck finds c among the step's checks. If several match, it prefers the one that covers the same criteria.
func (s Step) findCheck(c Check) (match Check, found bool) {
	key := c.Key()
	for _, candidate := range s.Checks {
		same := candidate.Run == c.Run && candidate.HTTP == c.HTTP && candidate.Key() == key
		if same && (!found || slices.Equal(candidate.Covered(), c.Covered())) {
			match, found = candidate, true
		}
	}
	return match, found
}

// renumberCovers returns the criteria that a check covers after an edit, and the text of those that it has lost.
func renumberCovers(
	oldCriteria []string, oldCovers []int, criteria []string, covers []int,
) (carried []int, lost []string) {
	renumberedByAuthor := !slices.Equal(oldCovers, covers)
	for _, n := range covers {
		if n < 1 || n > len(oldCriteria) || !slices.Contains(oldCovers, n) {
			carried = append(carried, n)
			continue
		}
		was := oldCriteria[n-1]
		inRange := n <= len(criteria)
		switch now := criterionNumber(criteria, was); {
		case inRange && sameWords(criteria[n-1], was):
			carried = append(carried, n)
		case renumberedByAuthor && inRange && (now > 0 || criterionNumber(oldCriteria, criteria[n-1]) > 0):
			carried = append(carried, n)
		case now > 0:
			carried = append(carried, now)
		default:
			lost = append(lost, was)
		}
	}
	if slices.Equal(carried, covers) {
		return covers, nil
	}
	slices.Sort(carried)
	return slices.Compact(carried), lost
}

// criterionNumber returns a criterion's position, counted from 1, or 0 if it is not in the list.
func criterionNumber(criteria []string, criterion string) int {
	return 1 + slices.IndexFunc(criteria, func(c string) bool { return sameWords(c, criterion) })
}

func sameWords(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }
