//go:build e2e

package e2e

import (
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

func TestClaudeCodeAutoFixesASite(t *testing.T) {
	w := newWebmaster(t)
	w.Install("claude")
	w.Setenv(append(w.model.ClaudeEnv(), "PROCTOR_CODER=claude-code")...)
	w.set("--allow", "site", "--gate", "sh build.sh", "--publish", publishSite)
	w.plays(missingAlt, mendAlt+"; sed -i '$d' site/index.html")
	before := w.checkout()

	w.check(1)
	tasks := w.wantTasks("committed failed")
	wantIn(t, tasks[1].Reason, "site/index.html is cut short")
	w.wantSame("the branch", tasks[0].Commit, w.Git("rev-list", "main.."+fixBranch))
	w.wantStatus(missingAlt, store.FindingOpen)

	w.model.When(missingAlt).Agent(
		modeltest.Tool("Read", map[string]string{"file_path": "site/index.html"}),
		modeltest.Tool("Edit",
			map[string]string{"file_path": "site/index.html", "old_string": "<img ", "new_string": `<img alt="Logo" `}),
		modeltest.Say("The logo has alt text."))
	if result := w.fix(missingAlt, "--json").Want(0).Result(); result.Coder != "claude-code" {
		t.Fatalf("the coder was %s", result.Coder)
	}
	if result := w.check(0); len(result.Findings) > 0 {
		t.Fatalf("findings are left: %+v", result.Findings)
	}
	w.wantTasks("confirmed failed confirmed")
	w.wantSame("the checkout", before, w.checkout())
	w.wantNoWorktree()
}
