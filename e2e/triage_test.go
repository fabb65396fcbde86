package e2e

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
)

func TestTriageDryRunNeedsNoModel(t *testing.T) {
	u := proctortest.New(t)
	recorded := filepath.Join(proctortest.Root(), "internal/triage/testdata")
	diagnose := func(run string, flags ...string) proctortest.Output {
		return u.Run(append([]string{
			"triage", "diagnose", recorded + "/runs/" + run + "/report.json", "--root", recorded + "/shop",
		}, flags...)...)
	}

	result := diagnose("main", "--dry-run", "--payload", "payload.json", "--json").Want(0).Result()
	payload := u.Read("payload.json")
	if hash := fmt.Sprintf("%x", sha256.Sum256([]byte(payload))); result.Triage.Request.Hash != hash ||
		result.ReasonCode != "dry-run" || len(result.Groups) != 10 {
		t.Errorf("%s with %d groups; hash %s, want %s", result.ReasonCode,
			len(result.Groups), result.Triage.Request.Hash, hash)
	}
	shown := diagnose("main", "--dry-run", "--evidence").
		Want(0, result.Triage.Request.Hash, "add-to-basket", "no model is set up")
	if strings.Contains(payload+shown.Stdout, "CANARY") || u.FilesHolding("CANARY") != nil {
		t.Errorf("a planted secret was sent, shown or stored in %q", u.FilesHolding("CANARY"))
	}

	diagnose("main", "--approve", result.Triage.Request.Hash).Want(3, "no-model")
	diagnose("all-passed").Want(0, "no-failures")
	diagnose("interrupted").Want(3, "interrupted")
	diagnose("absent").Want(2, "unreadable-report")
	diagnose("main", "--include", "cookies").Want(2, "console, output, comments or text")
	u.Run("triage", "fix").Want(2, "no-diagnosis")
	u.Run("triage", "validate").Want(2, "nothing-to-validate")
	u.Run("triage", "rollback").Want(0, "nothing-applied")
}
