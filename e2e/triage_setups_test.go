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

	"github.com/proctor-qa/proctor/internal/proctortest"
)

// wantRepaired takes the renamed test id from diagnosis to a validated repair.
func (s *triagedShop) wantRepaired() {
	s.t.Helper()
	s.diagnose()
	s.patch("add-to-basket")
	result := s.triage(0, "repaired/checks-passed", "validate")
	if apart := fmt.Sprint(result.Triage.Apart); apart != "[cart.spec.ts › lists orders]" {
		s.t.Errorf("reported apart: %s", apart)
	}
	s.wantChanged("M " + triagedFile)
}

func TestTriageRepairsAMergedRunOfTheOldestPlaywright(t *testing.T) {
	t.Parallel()
	s := newShopSuite(t)
	s.Setenv(s.model.Env()...)
	// Playwright 1.40 has no tag option, and by default asks for a headless mode that Chromium has dropped.
	s.Setenv("PLAYWRIGHT_CHROMIUM_USE_HEADLESS_NEW=1")
	s.Write("tests/cart.spec.ts", strings.Replace(s.Read("tests/cart.spec.ts"), "{ tag: '@smoke' }, ", "", 1))
	s.check(os.Remove(s.Path("node_modules")))
	s.check(os.Symlink(filepath.Join(proctortest.Tools(), "playwright-oldest/node_modules"), s.Path("node_modules")))
	s.Commit()
	s.playwright("--version").Want(0, "1.40.")

	s.mergeShards()
	s.wantRepaired()
}

func TestTriageRepairsUnderYarnPlugAndPlay(t *testing.T) {
	t.Parallel()
	s := newShopSuite(t)
	s.Setenv(s.model.Env()...)
	s.Setenv("YARN_ENABLE_NETWORK=false")
	s.Install("yarn")
	s.runner = []string{"yarn", "playwright"}
	s.check(os.Remove(s.Path("node_modules")))
	s.check(os.Remove(s.Path("package.json")))
	s.check(os.CopyFS(s.Dir, os.DirFS(filepath.Join(proctortest.Tools(), "yarn/project"))))
	s.Write(".gitignore", s.Read(".gitignore")+".yarn\n.pnp.*\n")
	s.Commit()

	s.playwright("test").Want(1)
	s.wantRepaired()
}

func TestTriageSendsSeveralRequestsThroughCodexUnderOneApproval(t *testing.T) {
	t.Parallel()
	s := newRecordedShop(t)
	// This user has the same suite and the same scripted model, but only Codex can reach it.
	u := proctortest.New(t)
	useCoder(u, s.model, "codex")
	u.Configure("context_tokens: 8000\n")
	diagnose := func(flags ...string) proctortest.Output {
		return u.Run(append([]string{"triage", "diagnose", s.report, "--root", s.Dir}, flags...)...)
	}

	diagnose("--dry-run", "--payload", "payload").Want(0, "covers what proctor hands to codex", "own instructions")
	payload := u.Read("payload")
	result := diagnose("--json", "--approve", fmt.Sprintf("%x", sha256.Sum256([]byte(payload)))).Want(0).Result()
	for _, g := range result.Groups {
		if g.Diagnosis == nil {
			t.Errorf("group %d was not diagnosed", g.Number)
		}
	}
	approved := strings.Split(payload, "\n")
	sent := s.model.Named("diagnosis")
	if len(approved) < 2 || len(sent) != len(approved) {
		t.Fatalf("%d requests were approved, and %d sent", len(approved), len(sent))
	}
	for i, line := range approved {
		var handed struct{ Prompt string }
		if err := json.Unmarshal([]byte(line), &handed); err != nil {
			t.Fatal(err)
		}
		wantIn(t, sent[i].Prompt, strings.TrimSpace(handed.Prompt))
	}
}
