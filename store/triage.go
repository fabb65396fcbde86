package store

// Group is a set of failed Playwright tests that share a symptom.
type Group struct {
	Tests []Test `json:"tests"`
}

// Test names one Playwright test as its report does.
type Test struct {
	Project string   `json:"project"`
	File    string   `json:"file"`
	Title   []string `json:"title"`
}
