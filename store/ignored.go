package store

import "cmp"

// ignoredBucket holds what the user chose to ignore. The choice covers a problem on further pages,
// and outlives its findings. A suite keeps such choices in its own file.
const ignoredBucket bucket = "ignored" // project/problem/fault

func ignoredProblemKey(f *Finding) string { return f.ProjectID + "/" + f.Problem + "/" }

// ignoredKey includes the way in which a site failed, so that ignoring a 403 does not hide a 500.
func ignoredKey(f *Finding, fault string) string {
	if f.Kind != KindSite {
		return ignoredProblemKey(f)
	}
	return ignoredProblemKey(f) + FindingID(string(f.Severity), fault)
}

// ignoredByProblem reports whether ignoring f is recorded in ignoredBucket, and so covers its whole problem.
func (f *Finding) ignoredByProblem() bool { return f.Problem != "" && f.Flow == "" }

func (t txn) rememberIgnored(f *Finding) error {
	if f.Status != FindingIgnored || !f.ignoredByProblem() {
		return nil
	}
	return t.put(ignoredBucket, ignoredKey(f, cmp.Or(f.Symptom, f.Title)), true)
}

func (t txn) stopIgnoring(f *Finding) error {
	return t.deletePrefix(ignoredBucket, ignoredProblemKey(f))
}

// isIgnored reports whether the user has ignored f's problem. It also tries the title, since findings of formats 1 and
// 2 have no symptom.
func (t txn) isIgnored(f *Finding) bool {
	return f.ignoredByProblem() && t.bucket(ignoredBucket) != nil &&
		(t.has(ignoredBucket, ignoredKey(f, f.Title)) || f.Symptom != "" && t.has(ignoredBucket, ignoredKey(f, f.Symptom)))
}
