package store

import "cmp"

// ignoredBucket holds what the user chose to ignore. The choice covers a problem on further pages,
// and outlives its findings. A suite keeps such choices in its own file.
const ignoredBucket bucket = "ignored" // project/problem/fault

func ignoredProblemKey(f *Finding) string { return f.ProjectID + "/" + f.Problem + "/" }

// ignoredKey ties the choice to the way in which a site failed, so that an ignored 403 hides no 500.
func ignoredKey(f *Finding, fault string) string {
	if f.Kind != KindSite {
		return ignoredProblemKey(f)
	}
	return ignoredProblemKey(f) + FindingID(string(f.Severity), fault)
}

func (f *Finding) ignoredByProblem() bool { return f.Problem != "" && f.Flow == "" }

func (t txn) noteIgnored(f *Finding) error {
	if f.Status != FindingIgnored || !f.ignoredByProblem() {
		return nil
	}
	return t.put(ignoredBucket, ignoredKey(f, cmp.Or(f.Symptom, f.Title)), true)
}

func (t txn) stopIgnoring(f *Finding) error { return t.remove(ignoredBucket, ignoredProblemKey(f)) }

// ignores also tries the title, since findings of formats 1 and 2 have no symptom.
func (t txn) ignores(f *Finding) bool {
	return f.ignoredByProblem() && t.bucket(ignoredBucket) != nil &&
		(t.has(ignoredBucket, ignoredKey(f, f.Title)) || f.Symptom != "" && t.has(ignoredBucket, ignoredKey(f, f.Symptom)))
}
