package triage

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

const (
	mainReport = "testdata/runs/main/report.json"
	pageObject = "tests/pages/shop-page.ts"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a committed copy of the recorded shop's suite, with a store and a scripted model.
type fixture struct {
	*testing.T
	app   *app.App
	model *modeltest.Server
	root  string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	d := &fixture{T: t, model: modeltest.New(t), root: must(realDir(t.TempDir()))}
	settings := d.model.Settings()
	settings.DataDir, settings.ConfigDir = t.TempDir(), t.TempDir()
	d.app = &app.App{Settings: settings, Store: store.Open(settings.DataDir)}
	d.check(os.CopyFS(d.root, os.DirFS("testdata/shop")))
	d.git("init", "--quiet")
	d.commit()
	return d
}

func (d *fixture) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *fixture) git(args ...string) string {
	d.Helper()
	cmd := exec.CommandContext(d.Context(), "git",
		append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = d.root, []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return string(out)
}

func (d *fixture) commit() {
	d.git("add", "--all")
	d.git("commit", "--quiet", "--message", "Suite")
}

func (d *fixture) readPageObject() string {
	return string(must(os.ReadFile(filepath.Join(d.root, pageObject))))
}

func (d *fixture) write(name, content string) {
	d.check(os.WriteFile(filepath.Join(d.root, name), []byte(content), 0o644))
}

func (d *fixture) diagnosis(o DiagnoseOptions) *Stage {
	o.Root = d.root
	if o.Reports == nil {
		o.Reports = []string{mainReport}
	}
	return must(Diagnosis(d.Context(), d.app, o))
}

func (d *fixture) fix(o FixOptions) *Stage {
	o.Root = d.root
	return must(Fix(d.Context(), d.app, o))
}

func (d *fixture) rollback() *Stage { return must(Rollback(d.app, RollbackOptions{Root: d.root})) }

func (d *fixture) answer(s *Stage, answer Answer, want endingCode) store.Result {
	d.Helper()
	preview := must(json.Marshal(s))
	result := must(s.Run(d.Context(), answer, nil))
	// A screen draws the preview while the stage runs on another goroutine.
	if after := must(json.Marshal(s)); !bytes.Equal(after, preview) {
		d.Fatalf("running the stage changed its preview from\n%s\nto\n%s", preview, after)
	}
	if got := (endingCode{result.Outcome, result.ReasonCode, result.Status}); got != want {
		d.Fatalf("got %v, want %v: %s %q", got, want, result.Reason, result.Triage.Violations)
	}
	return result
}

func (d *fixture) approve(s *Stage, want endingCode) store.Result {
	d.Helper()
	return d.answer(s, Answer{Hash: s.Triage.Approve}, want)
}

// groupOf finds the group that has a test with this title.
func groupOf(groups []store.Group, title string) store.Group {
	for _, g := range groups {
		for _, test := range g.Tests {
			if test.Title[len(test.Title)-1] == title {
				return g
			}
		}
	}
	panic("no test " + title)
}

// cite finds the item of each "kind:quote". A quote that is in none is pinned on the first item.
func cite(g store.Group, quotes ...string) []citation {
	citations := []citation{}
	for _, wanted := range quotes {
		kind, quote, _ := strings.Cut(wanted, ":")
		c := citation{g.Evidence[0].Number, quote}
		for _, item := range g.Evidence {
			if item.Kind == kind && strings.Contains(item.Text, quote) {
				c.Item = item.Number
			}
		}
		citations = append(citations, c)
	}
	return citations
}

func claimOf(g store.Group, owner string, quotes ...string) claim {
	return claim{
		Group: g.Number, Owner: owner, Evidence: cite(g, quotes...), Cause: "A cause.", Title: "A bug", Severity: "high",
	}
}

// diagnosed runs a diagnosis that blames the tests for the renamed test id, and the application for the wrong
// total.
func (d *fixture) diagnosed() (renamed, total store.Group) {
	d.Helper()
	s := d.diagnosis(DiagnoseOptions{})
	renamed, total = groupOf(s.Groups, "adds a mug"), groupOf(s.Groups, "charges for quantity (2 x $12.50)")
	d.model.Reply("diagnosis", diagnosisReply{[]claim{
		claimOf(renamed, testSupport, "source:add-to-cart", "page:add-to-basket"),
		claimOf(total, application, `error:Received: "$12.50"`, "page:2 x Mug"),
	}})
	d.approve(s, causesFound)
	return renamed, total
}

func (d *fixture) scriptRepair(evidence []citation, edits ...[3]string) {
	reply := repairReply{Intent: "Add a product.", Preserves: "The count is checked.", Edits: []proposedEdit{}}
	for _, e := range edits {
		reply.Edits = append(reply.Edits,
			proposedEdit{File: e[0], Old: e[1], New: e[2], Reason: "Renamed.", Evidence: evidence})
	}
	d.model.Reply("repair", reply)
}

var correctEdit = [3]string{pageObject, "add-to-cart", "add-to-basket"}

// proposed runs the stages up to the point where the correct repair waits for approval.
func (d *fixture) proposed(more ...[3]string) {
	d.Helper()
	renamed, _ := d.diagnosed()
	d.scriptRepair(cite(renamed, "page:add-to-basket"), append(more, correctEdit)...)
	d.approve(d.fix(FixOptions{}), keepsRules)
}
