package triage

import (
	"bytes"
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/modeltest"
)

// rewriteReport saves the recorded run as edit changes it, in a folder of its own.
func (d *fixture) rewriteReport(dir, source string, edit func(report, config map[string]any)) string {
	var report map[string]any
	d.check(json.Unmarshal([]byte(source), &report))
	edit(report, report["config"].(map[string]any))
	d.check(os.WriteFile(dir+"/report.json", must(json.Marshal(report)), 0o600))
	return dir + "/report.json"
}

func TestAMergedReportGivesTheSameEvidence(t *testing.T) {
	d, dir := newFixture(t), t.TempDir()
	d.check(os.MkdirAll(dir+"/all-blobs/resources", 0o700))
	source := regexp.MustCompile(`"path": "/home/user/shop/[^"]*`).
		ReplaceAllStringFunc(string(must(os.ReadFile(mainReport))), func(found string) string {
			name := fmt.Sprintf("/all-blobs/resources/%x%s", sha1.Sum([]byte(found)), filepath.Ext(found))
			if content, err := os.ReadFile("testdata/runs/main/" +
				strings.TrimPrefix(found, `"path": "/home/user/shop/`)); err == nil {
				d.check(os.WriteFile(dir+name, content, 0o600))
			}
			return `"path": "/merging/shop` + name
		})
	want := d.diagnosis(DiagnoseOptions{})
	for name, edit := range map[string]func(_, config map[string]any){
		"with -c":           func(_, _ map[string]any) {},
		"without -c":        func(_, c map[string]any) { delete(c, "configFile") },
		"by Playwright 1.4": func(_, c map[string]any) { c["configFile"], c["projects"] = "", []any{} },
		"in another folder, with a config for merging": func(_, c map[string]any) {
			c["configFile"], c["rootDir"] = "/merging/shop/ci/merge.config.ts", "/merging/shop/tests"
		},
	} {
		got := d.diagnosis(DiagnoseOptions{Reports: []string{d.rewriteReport(dir, source, edit)}})
		if !bytes.Equal(got.Payload, want.Payload) || fmt.Sprint(got.Notices) != fmt.Sprint(want.Notices) {
			t.Errorf("%s: %d bytes, want %d; %q", name, len(got.Payload), len(want.Payload), got.Notices)
		}
	}
}

func TestShardsAreDiagnosedAsOneRun(t *testing.T) {
	d := newFixture(t)
	var shards []string
	for i, suites := range [][2]int{{0, 2}, {2, 7}, {0, 0}} {
		dir := t.TempDir()
		d.check(os.CopyFS(dir, os.DirFS("testdata/runs/main")))
		source := strings.ReplaceAll(string(must(os.ReadFile(mainReport))), "/home/user/shop", fmt.Sprint("/runner-", i))
		shards = append(shards, d.rewriteReport(dir, source, func(report, config map[string]any) {
			report["suites"] = report["suites"].([]any)[suites[0]:suites[1]]
			config["shard"] = map[string]int{"current": i + 1, "total": 3}
		}))
	}
	want, got := d.diagnosis(DiagnoseOptions{}), d.diagnosis(DiagnoseOptions{Reports: append(shards, shards[0])})
	if !bytes.Equal(got.Payload, want.Payload) || fmt.Sprint(got.Notices) != fmt.Sprint(want.Notices) {
		t.Errorf("%d bytes, want %d; %q", len(got.Payload), len(want.Payload), got.Notices)
	}
	if notices := fmt.Sprint(d.diagnosis(DiagnoseOptions{Reports: shards[:2]}).
		Notices); !strings.Contains(notices, "shards 1/3, 2/3, not the whole") {
		t.Error(notices)
	}
	other := d.rewriteReport(t.TempDir(), string(must(os.ReadFile(mainReport))), func(_, c map[string]any) {
		c["configFile"] = "/home/user/shop/api.config.ts"
	})
	for report, ending := range map[string]endingCode{
		"testdata/runs/interrupted/report.json": runInterrupted, "absent.json": unreadableReport, other: unreadableReport,
	} {
		if result := d.approve(d.diagnosis(DiagnoseOptions{Reports: []string{mainReport, report}}),
			ending); !strings.Contains(result.Reason, filepath.Base(report)) {
			t.Errorf("%s is not named in: %s", report, result.Reason)
		}
	}
}

func TestALargeRunTakesSeveralRequestsUnderOneApprovalAndOneCap(t *testing.T) {
	d := newFixture(t)
	d.app.Settings.ContextTokens = 6000
	d.app.Settings.Prices = map[string]cost.Price{modeltest.Model: {Input: 1, Output: 10}}
	s := d.diagnosis(DiagnoseOptions{})
	r, bodies := s.Triage.Request, bytes.Split(s.Payload, []byte("\n"))
	if r.Requests < 3 || r.Requests != len(bodies) || r.Hash != digest(s.Payload) || r.Omissions["groups"] > 0 {
		t.Fatalf("%+v", r)
	}
	d.approve(d.diagnosis(DiagnoseOptions{Caps: Caps{MaxCost: r.Dollars * 0.9}}), overCostCap)

	var reply diagnosisReply
	for _, g := range s.Groups {
		headline, _, _ := strings.Cut(g.Evidence[0].Text, "\n")
		reply.Causes = append(reply.Causes, claimOf(g, environment, "error:"+headline))
	}
	d.model.Reply("diagnosis", reply)
	for _, g := range d.approve(s, causesFound).Groups {
		if g.Diagnosis == nil || g.Diagnosis.Owner != environment {
			t.Errorf("group %d: %+v", g.Number, g.Diagnosis)
		}
	}
	sent := d.model.Requests()
	for i := range max(len(sent), len(bodies)) {
		if !bytes.Equal(sent[i].Body, bodies[i]) {
			t.Errorf("request %d is not the approved one", i+1)
		}
	}

	// What was paid for is kept when a later request fails or would pass the cap.
	for want, answers := range map[endingCode][]modeltest.Answer{
		overCostCap: {modeltest.JSON(reply).Using(4000, 200_000)},
		modelFailed: {modeltest.JSON(reply), modeltest.Status(503, "busy")},
	} {
		before := len(d.model.Requests())
		d.model.Next(answers...)
		d.approve(d.diagnosis(DiagnoseOptions{}), want)
		kept := must(ReadProgress(d.app, d.root)).Groups
		if n := len(d.model.Requests()) - before; n != len(answers) ||
			kept[0].Diagnosis == nil || kept[len(kept)-1].Diagnosis != nil {
			t.Errorf("%s: %d requests, and kept %+v", want.reason, n, kept)
		}
	}
}
