//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/termtest"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const recordedPageObject = "tests/pages/shop-page.ts"

// recordedShop is a user in a committed copy of the recorded suite. The model blames
// the tests for the renamed test id, and the application for the wrong total.
type recordedShop struct {
	*proctortest.User
	t              *testing.T
	model          *modeltest.Server
	report         string
	renamed, total store.Group
}

func newRecordedShop(t *testing.T) *recordedShop {
	t.Helper()
	recorded := filepath.Join(proctortest.Root(), "internal/triage/testdata")
	s := &recordedShop{
		User: proctortest.New(t), t: t, model: modeltest.New(t), report: recorded + "/runs/main/report.json",
	}
	s.Setenv(append(s.model.Env(), "TMPDIR="+s.Home)...)
	if err := os.CopyFS(s.Dir, os.DirFS(recorded+"/shop")); err != nil {
		t.Fatal(err)
	}
	s.Commit()
	groups := s.Run("triage", "diagnose", s.report, "--dry-run", "--json").Want(0).Result().Groups
	with := func(title string) store.Group {
		return groups[slices.IndexFunc(groups, func(g store.Group) bool {
			return strings.Contains(fmt.Sprint(g.Tests), title)
		})]
	}
	s.renamed, s.total = with("adds a mug"), with("charges for quantity")
	cause := func(g store.Group, owner, cause string, quotes ...string) map[string]any {
		return map[string]any{
			"group": g.Number, "owner": owner, "evidence": quotesIn(g, quotes...), "cause": cause,
			"advice": "", "title": "The total is wrong", "severity": "high", "expected": "", "actual": "",
		}
	}
	s.model.Reply("diagnosis", map[string]any{"causes": []any{
		cause(s.renamed, "test-support", "The <button> has a new id.\x1b]0;title\a", "add-to-cart", "add-to-basket"),
		cause(s.total, "application", "Quantity is ignored.", `Received: "$12.50"`, "2 x Mug"),
	}})
	return s
}

func quotesIn(g store.Group, quotes ...string) (citations []store.Citation) {
	for _, quote := range quotes {
		for _, item := range g.Evidence {
			if strings.Contains(item.Text, quote) {
				citations = append(citations, store.Citation{Item: item.Number, Quote: quote})
			}
		}
	}
	return citations
}

func (s *recordedShop) proposes(file, from, to string) {
	s.model.Reply("repair",
		map[string]any{"intent": "Add a mug.", "preserves": "The count is checked.", "declined": "", "edits": []any{
			map[string]any{
				"file": file, "old": from, "new": to, "reason": "Renamed.", "evidence": quotesIn(s.renamed, "add-to-basket"),
			},
		}})
}

func (s *recordedShop) diagnose() {
	hash := s.Run("triage", "diagnose", s.report, "--dry-run", "--json").Want(0).Result().Triage.Approve
	s.Run("triage", "diagnose", s.report, "--approve", hash).Want(0)
}

// suiteDoes puts a script in Playwright's place.
func (s *recordedShop) suiteDoes(script string) {
	if err := os.WriteFile(filepath.Join(s.Bin, "npx"), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
		s.t.Fatal(err)
	}
}

func (s *recordedShop) want(requests int, changed string) {
	s.t.Helper()
	if sent, status := len(s.model.Requests()), s.Git("status", "--porcelain"); sent != requests || status != changed {
		s.t.Fatalf("%d requests and git status %q, want %d and %q", sent, status, requests, changed)
	}
}

func selectGroup(term *termtest.Terminal, g store.Group) *termtest.Terminal {
	return term.Type("g" + strings.Repeat("j", g.Number)).See(fmt.Sprintf("╭ Group %d ", g.Number))
}

// approvePreview returns the hash that was on the screen.
func approvePreview(term *termtest.Terminal, verb string) string {
	screen := term.See("a approve").Press("a").See("y " + verb).Screen()
	term.Press("y").Lose("y " + verb)
	return regexp.MustCompile(`[0-9a-f]{64}`).FindString(screen)
}

func TestTUITriagesUpToAPatchAndRollsItBack(t *testing.T) {
	s := newRecordedShop(t)
	term := termtest.Start(t, s.Command(), termtest.Options{Width: 80, Height: 24}).See("Projects")
	term.Press("t").Type(s.report + "x").Press("ctrl+s").See("That did not work").Press("enter").Lose("That did not work")
	term.Press("backspace", "ctrl+s").
		See("Request for a diagnosis", s.model.URL, modeltest.Model, "masked", "cost", "one request", "SHA-256")
	seeStraightBorders(term)
	selectGroup(term, s.renamed).See("Evidence to be sent").Press("f").See("Answer the preview first")

	// Neither stray keys, nor a held one, nor a yes that was typed ahead approves.
	term.Press("y", "enter", "space", "esc", "a", "a", "a", "y", "y", "enter").See("Send this request?", "y send")
	term.Press("n").Lose("Send this request?")
	s.want(0, "")
	hash := approvePreview(term, "send")
	term.See("✓ diagnosed", "test-support · strong", fmt.Sprint("f repair group ", s.renamed.Number))
	if sent := fmt.Sprintf("%x", sha256.Sum256(s.model.Requests()[0].Body)); sent != hash {
		t.Fatalf("sent %s, but the screen showed %s", sent, hash)
	}
	term.Press("a").See("No preview waits").Press("v").See("No patch is in the files")
	selectGroup(term, s.total).See("Quantity is ignored.", "Cited", "2 x Mug").Press("f").See("is the application's")

	s.proposes("tests/cart.spec.ts", "test('adds a mug'", "test.skip('adds a mug'")
	selectGroup(term, s.renamed).See("The <button> has a new id.", "may be repaired").
		Press("f").See("Request for a repair")
	approvePreview(term, "send")
	term.See("✗ rejected", "Rejected, because", "tests/cart.spec.ts").Press("r").See("A retry is for")
	s.want(2, "")

	s.proposes(recordedPageObject, "add-to-cart", "add-to-basket")
	approvePreview(term.Press("f"), "send")
	term.See("Diff for group", recordedPageObject, "-cart').click", "-basket').click").
		Press("n").See("not-approved", "a diff waits", "f review the diff")
	term.Press("f").See("Diff for group").Press("G").See("--only-changed", "The count is checked.")
	s.want(3, "")
	approvePreview(term, "apply")
	term.See("✓ applied", "v validate").Press("f").See("A patch is in the files")
	s.want(3, "M "+recordedPageObject)
	if strings.Contains(term.Output(), "CANARY") || strings.Contains(term.Output(), "\x1b]0;title") {
		t.Fatal("a planted secret or a control sequence reached the terminal")
	}
	wantExit(t, term.Press("q"), 0)

	term = openTUI(t, s.User).See("Projects").Press("enter").See("✓ applied", "patched, not validated")
	term.Press("u").See("Roll the patch back?").Press("y").See("✓ rolled-back")
	s.want(3, "")

	// The oldest run is a preview, whose groups no repair may go by.
	term.Press("h").See("╭ Runs").Press("G").See("dry-run").Press("enter").See("✓ previewed", "l latest")
	term.Press("f").See("! These groups are not").Press("l").See("test-support · strong", "f repair group")
}

func TestTUITriageCommandsEndAsTheirLastStage(t *testing.T) {
	s := newRecordedShop(t)
	term := openTUI(t, s.User, "triage", "diagnose", s.report).See("╭ Groups", "a approve").Press("q")
	wantExit(t, term, 3)
	term.See("declined")
	wantExit(t,
		openTUI(t, s.User, "triage", "diagnose", s.report, "--plain").See("Send this request? [y/N]").Type("n\r"), 3)
	wantExit(t, openTUI(t, s.User, "triage", "fix").See("no-diagnosis"), 2)
	s.want(0, "")

	term = openTUI(t, s.User, "triage", "diagnose", s.report)
	approvePreview(term, "send")
	wantExit(t, term.See("✓ diagnosed").Press("q"), 0)

	s.proposes(recordedPageObject, "add-to-cart", "add-to-basket")
	term = openTUI(t, s.User, "triage", "fix")
	approvePreview(term, "send")
	term.See("Diff for group")
	s.Write(recordedPageObject, s.Read(recordedPageObject)+"// mine\n")
	s.Commit()
	approvePreview(term, "apply")
	wantExit(t, term.See("approval-mismatch").Press("q"), 3)
	s.want(2, "")

	s.Setenv("PROCTOR_PROVIDER=codex")
	term = openTUI(t, s.User, "triage", "diagnose", s.report).See("cannot be sent").Press("a").See("! Codex cannot be run")
	wantExit(t, term.Press("q"), 3)
	s.want(2, "")
}

func TestTriageWithNoFollowStopsAtThePreviewOnATerminal(t *testing.T) {
	s := newRecordedShop(t)
	term := openTUI(t, s.User, "triage", "diagnose", s.report, "--no-follow")
	wantExit(t, term.See("approval-needed"), 3)
	s.want(0, "")

	// With an approval, the command waits for the model, as it does without the flag.
	hash := s.Run("triage", "diagnose", s.report, "--dry-run", "--json").Want(0).Result().Triage.Approve
	s.Run("triage", "diagnose", s.report, "--no-follow", "--approve", hash).Want(0, "causes-found")
	s.want(1, "")
}

func TestTUITriageValidationOutlivesTheTerminal(t *testing.T) {
	s := newRecordedShop(t)
	s.suiteDoes("exec sleep 603")
	s.diagnose()
	s.proposes(recordedPageObject, "add-to-cart", "add-to-basket")
	term := openTUI(t, s.User, "triage", "fix")
	approvePreview(term, "send")
	approvePreview(term.See("Diff for group"), "apply")
	term.See("v validate").Press("v").See("Run the failed tests", "s stop").Press("u").See("The run is still going")
	s.AwaitProcess("sleep 603")
	wantExit(t, term.Press("q"), 3)

	term = openTUI(t, s.User).See("1 run going").Press("enter").See("Run the failed tests", "patched, not validated")
	term.Press("s").See("Stop validate").Press("y").See("check-interrupted", "f review the diff")
	s.want(2, "")

	approvePreview(term.Press("f"), "apply")
	term.See("✓ applied").Press("v").See("s stop")
	s.AwaitProcess("sleep 603")
	if err := syscall.Kill(s.AwaitWorker().PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	term.See("interrupted", "patch to roll back").Press("U").
		See("No rollback has stopped").Press("u", "y").See("recovered")
	s.want(2, "")

	approvePreview(term.Press("f"), "apply")
	term.See("✓ applied")
	mine := s.Read(recordedPageObject) + "// mine\n"
	s.Write(recordedPageObject, mine)
	term.Press("u", "y").See("rollback-conflicted", "U keep the files").Press("v").See("can only be rolled back")
	term.Press("U", "y").See("abandoned")
	if s.Read(recordedPageObject) != mine {
		t.Fatal("a later edit is gone")
	}
}

func TestTUITriageRetriesOnce(t *testing.T) {
	s := newRecordedShop(t)
	s.suiteDoes(`mkdir -p "$PROCTOR_ARTIFACTS/target" .cache && touch .cache/stamp && cp ` +
		text.ShellWord(s.report) + ` "$PLAYWRIGHT_JSON_OUTPUT_FILE"; exit 1`)
	s.Write(".gitignore", ".cache\n")
	s.Commit()
	s.diagnose()
	s.proposes(recordedPageObject, "add-to-cart", "add-to-basket")
	term := openTUI(t, s.User, "triage", "fix")
	patchAndValidate := func() *termtest.Terminal {
		approvePreview(term, "send")
		approvePreview(term.See("Diff for group"), "apply")
		return term.See("v validate").Press("V").See("Folders that it").Press("ctrl+u").Type(".cache").Press("enter")
	}
	patchAndValidate().See("target-failed", "one retry left", "r retry").
		Press("f").See("r asks for the one retry").Press("r")
	s.want(2, "")
	patchAndValidate().See("retry-exhausted", "no retry left").Lose("s stop").Press("r").See("has had its one retry")
	s.want(3, "")
	wantIn(t, s.model.Named("repair")[1].Prompt, "the patch that failed")
	wantExit(t, term.Press("q"), 1)
}
