//go:build e2e

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/termtest"
)

// mergeShards runs the suite in two shards, and keeps only what merge-reports makes of them.
func (s *triagedShop) mergeShards() {
	s.t.Helper()
	s.check(os.Mkdir(s.Path("blobs"), 0o700))
	for _, shard := range []string{"1", "2"} {
		s.playwright("test", "--fully-parallel", "--shard="+shard+"/2", "--reporter=blob")
		blob := "report-" + shard + ".zip"
		s.check(os.Rename(s.Path("blob-report/"+blob), s.Path("blobs/"+blob)))
	}
	s.check(os.RemoveAll(s.Path("test-results")))
	s.Write("report.json", s.playwright("merge-reports", "--reporter=json", "blobs").Want(0).Stdout)
}

func TestTUIRepairsAMergedRunWithClaudeAsSupervisor(t *testing.T) {
	s := newShopSuite(t)
	s.Install("claude")
	// The token stands for a subscription: unlike an API key, it is no provider to proctor.
	s.Setenv("ANTHROPIC_BASE_URL="+s.model.URL, "CLAUDE_CODE_OAUTH_TOKEN=dummy-sign-in")
	s.mergeShards()
	s.scriptDiagnosis(s.triage(0, "previewed/dry-run", "diagnose",
		"report.json", "--dry-run", "--payload", filepath.Join(s.Home, "payload")))
	s.scriptRepair("add-to-basket")

	term := termtest.Start(t, s.Command(), termtest.Options{Width: 120, Height: 40}).See("Projects")
	term.Press("t").Type("rep*.json").Press("ctrl+s").
		See("Request for a diagnosis", "covers what proctor hands to claude-code", "own instructions")
	hash := approvePreview(term, "send")
	term.See("✓ diagnosed", "test-support · strong", "application")
	approvePreview(term.Press("f").See("Request for a repair"), "send")
	approvePreview(term.See("Diff for group", "add-to-basket"), "apply")
	term.See("v validate").Press("v").See("checks-passed", "✓ repaired")
	wantExit(t, term.Press("q"), 0)
	s.wantChanged("M " + triagedFile)

	payload := s.Read(filepath.Join(s.Home, "payload"))
	var handed struct{ Instructions, Prompt string }
	s.check(json.Unmarshal([]byte(payload), &handed))
	sent := s.model.Named("diagnosis")
	if hash != fmt.Sprintf("%x", sha256.Sum256([]byte(payload))) || len(sent) != 1 ||
		!strings.Contains(sent[0].Header.Get("User-Agent"), "claude") {
		t.Fatalf("%d diagnoses under the hash %s", len(sent), hash)
	}
	wantIn(t, sent[0].Prompt, handed.Instructions, strings.TrimSpace(handed.Prompt))
	for _, request := range s.model.Requests() {
		if strings.Contains(string(request.Body), "plum-and-pear") {
			t.Errorf("the password was sent: %s", request.Body)
		}
	}
}
