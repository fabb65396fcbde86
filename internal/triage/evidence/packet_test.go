package evidence

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/triage/playwright"
	"github.com/proctor-qa/proctor/store"
)

const (
	recordings = "../testdata/runs"
	shop       = "../testdata/shop"
	ample      = 1 << 20
)

type truth struct {
	Secrets []string
	Runs    map[string]struct {
		Report   string
		Failures []struct {
			store.Test
			Cause string
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readTruth(t *testing.T) (known truth) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("../testdata/truth.json")), &known); err != nil {
		t.Fatal(err)
	}
	return known
}

func collect(t testing.TB, file, root string, policy Policy, environment ...string) *Packet {
	t.Helper()
	report := must(playwright.ReadReport(file))
	files := must(playwright.OpenFiles(report, root, filepath.Dir(file)))
	t.Cleanup(func() { _ = files.Close() })
	return must(Collect(t.Context(), []*playwright.Files{files}, policy, environment))
}

func rendered(p *Packet) string {
	var all strings.Builder
	for i := range p.Groups {
		all.WriteString(p.Groups[i].Render())
	}
	return all.String()
}

// byCause gives each cause's group, and fails unless groups and causes match one to one.
func byCause(t *testing.T, run string, p *Packet) map[string]*Group {
	t.Helper()
	causes := map[string]string{}
	for _, f := range readTruth(t).Runs[run].Failures {
		causes[f.String()] = f.Cause
	}
	groups := map[string]*Group{}
	for i := range p.Groups {
		g := &p.Groups[i]
		cause := causes[g.Tests[0].String()]
		if groups[cause] != nil {
			t.Errorf("%s is split over groups %d and %d", cause, groups[cause].Number, g.Number)
		}
		groups[cause] = g
		for _, test := range g.Tests {
			if causes[test.String()] != cause {
				t.Errorf("group %d mixes %s with %s", g.Number, cause, causes[test.String()])
			}
			delete(causes, test.String())
		}
	}
	if len(causes) > 0 {
		t.Errorf("in no group: %v", causes)
	}
	return groups
}

func TestEachCauseGetsOneGroupWithItsEvidence(t *testing.T) {
	wanted := map[string]struct {
		manner FailureMode
		sign   bool
		texts  []string
	}{
		"renamed-test-id": {Missing, false, []string{`data-testid="add-to-basket"`, "getByTestId('add-to-cart').click()"}},
		"renamed-button": {
			Missing, false, []string{"Confirm order", "waiting for getByRole('button', { name: 'Place order' })"},
		},
		"strict-mode":   {Ambiguous, false, []string{"resolved to 2 elements", "Teapot cosy"}},
		"missing-await": {Unawaited, false, []string{"const names = shop.productNames();"}},
		"notice-renamed": {
			Missing, false,
			[]string{"/api/account/address answered 200", `data-testid="address-notice" role="status">Address saved`},
		},
		"password-route-404": {Missing, true, []string{`/api/account/passwd answered 404: {"error":"no such route"}`}},
		"wrong-total": {
			Other, false,
			[]string{"2 x Mug at $12.50", `"cart-total">$12.50`, "this.cartTotal = page.getByTestId('cart-total')"},
		},
		"page-exception": {Missing, true, []string{"TypeError: Cannot read properties of undefined (reading 'percent')"}},
		"orders-500":     {Missing, true, []string{"answered 500", "column orders.placed_at does not exist"}},
		"warehouse-down": {Other, true, []string{"ERR_CONNECTION_REFUSED", "ECONNREFUSED"}},
		"cold-cache":     {Missing, true, []string{"/api/picks answered 503"}},
	}
	for _, run := range []string{"main", "main-v1.48"} {
		t.Run(run, func(t *testing.T) {
			p := collect(t, filepath.Join(recordings, run, "report.json"), shop, Policy{})
			if batches, tooLarge := p.BuildBatches(nil, 64<<10); len(batches) != 1 || tooLarge != nil || p.Notices != nil {
				t.Fatalf("left out %v; notices %q", tooLarge, p.Notices)
			}
			for cause, g := range byCause(t, run, p) {
				want := wanted[cause]
				if g.Mode != want.manner || (g.ExternalFault != "") != want.sign {
					t.Errorf("%s: manner %s, sign %q", cause, g.Mode, g.ExternalFault)
				}
				for _, text := range want.texts {
					if !strings.Contains(g.Render(), text) {
						t.Errorf("%s lacks %q:\n%s", cause, text, g.Render())
					}
				}
			}
			if strings.Contains(rendered(p), "Explain why") {
				t.Error("Playwright's instructions to a model were passed on")
			}
		})
	}
}

func TestNoPlantedSecretLeaves(t *testing.T) {
	known := readTruth(t)
	for run, about := range known.Runs {
		// Without the project, source comes from the report; alone, the report has no traces to learn from.
		alone := filepath.Join(t.TempDir(), "report.json")
		file := filepath.Join(recordings, run, about.Report)
		if err := os.WriteFile(alone, must(os.ReadFile(file)), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, given := range [][2]string{{file, shop}, {file, t.TempDir()}, {alone, shop}, {alone, t.TempDir()}} {
			for _, policy := range []Policy{{}, {Console: true, Output: true, Comments: true}} {
				p := collect(t, given[0], given[1], policy)
				p.BuildBatches(nil, ample)
				all := string(must(json.Marshal(p.Groups))) + strings.Join(p.Notices, "\n")
				for _, secret := range slices.Concat(known.Secrets, []string{"CANARY"}) {
					if i := strings.Index(all, secret); i >= 0 {
						t.Errorf("%s, %v, %+v leaks: %s", run, given, policy, all[max(0, i-80):i+len(secret)])
					}
				}
			}
		}
	}
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	p := collect(t, recordings+"/main/report.json", shop, Policy{})
	p.BuildBatches(nil, ample)
	var total Tally
	for _, g := range p.Groups {
		total.Add(g.Tally)
	}
	for _, kind := range []string{
		"console lines", "output lines", "typed values", "field values",
		"header values", "query values", "response fields", "attachment contents",
	} {
		if total.Omissions[kind] == 0 {
			t.Errorf("no %s in %v", kind, total.Omissions)
		}
	}
	if all := rendered(p); total.Redactions == 0 || strings.Contains(all, "orders widget") ||
		!strings.Contains(all, "screenshot (image/png): 640x400 pixels") {
		t.Errorf("%d redactions in:\n%s", total.Redactions, all)
	}
}

func TestEachRequestKeepsToItsRoom(t *testing.T) {
	for room, whole := range map[int]bool{1200: false, 4000: true, 8000: true} {
		p := collect(t, recordings+"/main/report.json", shop, Policy{})
		batches, tooLarge := p.BuildBatches(nil, room)
		groups, next := len(tooLarge), 1
		for _, batch := range batches {
			size := 0
			for _, g := range batch {
				groups, size = groups+1, size+len(g.Render())
				for _, item := range g.Evidence {
					if item.Number != next {
						t.Errorf("item %d follows %d", item.Number, next-1)
					}
					next++
				}
			}
			if size > room {
				t.Errorf("room %d: %d bytes", room, size)
			}
		}
		if groups != len(p.Groups) || len(batches) < 2 || (tooLarge == nil) != whole {
			t.Errorf("room %d: %d groups in %d requests, left out %v", room, groups, len(batches), tooLarge)
		}
	}
}

func TestASignOnEveryPageJoinsNothing(t *testing.T) {
	var failures []*failure
	for _, locator := range []string{"a", "b", "c", "d"} {
		failures = append(failures,
			&failure{
				keys: []string{locator}, hasPage: true, symptom: symptom{externalFaults: []externalFault{{text: "the page threw"}}},
			})
	}
	if groups := groupFailures(failures); len(groups) != 4 {
		t.Errorf("%d groups", len(groups))
	}
	for _, f := range failures {
		f.externalFaults = []externalFault{{"GET /api answered 500", true}}
	}
	if groups := groupFailures(failures); len(groups) != 1 {
		t.Errorf("an outage gave %d groups", len(groups))
	}
}
