//go:build e2e

package e2e

import "testing"

func TestTUITriageRetriesWithRealPlaywright(t *testing.T) {
	s := newTriagedShop(t)
	s.diagnose()
	s.patch("add-to-bag")
	term := openTUI(t, s.User).See("Projects").Press("enter").See("v validate").Press("v").See("target-failed", "one retry left", "r retry")
	s.wantChanged("")
	s.model.Reply("repair", map[string]any{"intent": "Add a mug.", "preserves": "The count is checked.", "declined": "", "edits": []any{
		map[string]any{"file": triagedFile, "old": "add-to-cart", "new": "add-to-basket", "reason": "Renamed.", "evidence": s.cite(s.renamed, "add-to-basket")},
	}})
	approvePreview(term.Press("f").See("r asks for the one retry").Press("r"), "send")
	approvePreview(term.See("Diff for group"), "apply")
	term.See("v validate").Press("v").See("✓ repaired", "checks-passed", "Failed before too", "lists orders")
	s.wantChanged("M " + triagedFile)
}
