package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// forged is a reply that would be obeyed if it reached a CI runner or a browser as it is.
const forged = "12.50\n::error title=forged::a\r ::stop-commands::b\nx ##[error]c <img src=x><script>document.title='forged'</script>"

func replyFlow(path, want string) string {
	return fmt.Sprintf(`steps:
  - id: ask
    title: Ask for %s
    criteria: [It says %s]
    checks:
      - http: GET $SHOP_URL/%[1]s
        expect: [{equals: "%[2]s", covers: [1]}]
`, path, want)
}

// reportedSuite has four flows: cart fails, home passes, search is flaky once, and tax is a known failure.
func reportedSuite(t *testing.T) (u *proctortest.User, url string) {
	t.Helper()
	var searches atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/cart":
			_, _ = fmt.Fprint(w, forged)
		case r.URL.Path == "/page":
			_, _ = fmt.Fprint(w, "<!doctype html><h1>Sold out</h1>")
		case r.URL.Path == "/search" && searches.Add(1) == 1:
			_, _ = fmt.Fprint(w, "warming up")
		default:
			_, _ = fmt.Fprint(w, "ok")
		}
	}))
	t.Cleanup(shop.Close)
	u = proctortest.New(t)
	u.Write("qa/proctor.yaml", fmt.Sprintf("name: shop\nenvironments:\n  staging: {env: {SHOP_URL: '%s'}}\n", shop.URL))
	for name, want := range map[string]string{"cart": "25.00", "home": "ok", "search": "ok", "tax": "19%"} {
		u.Write("qa/"+name+".flow.yaml", replyFlow(name, want))
	}
	u.Commit()
	var tax store.SuiteResult
	u.Run("test", "qa/tax.flow.yaml", "--json").Want(1).Decode(&tax)
	u.Run("finding", "ignore", tax.Runs[0].Findings[0].ID, "--reason", "Ticket 412").Want(0)
	u.Commit()
	return u, shop.URL
}

// obeyed lists the lines that GitHub's runner would take for commands.
func obeyed(log string) []string {
	return regexp.MustCompile(`(?m)^\s*::.*::.*|.*##\[.*`).FindAllString(strings.ReplaceAll(log, "\r", "\n"), -1)
}

func TestASuiteIsReportedWhereverARunIs(t *testing.T) {
	t.Parallel()
	u, url := reportedSuite(t)
	var suite store.SuiteResult
	followed := u.Run("test", "qa", "--retries", "1").Want(1)
	u.Run("run", "show", "last", "--json").Want(0).Decode(&suite)
	if suite.Kind != "suite" || suite.Status != store.Failed ||
		suite.Environment != "staging" || len(suite.Runs) != 4 || suite.Runs[0].Name != "cart" {
		t.Fatalf("got %+v", suite)
	}
	facts := []string{"qa/cart.flow.yaml:6", "25.00", "12.50", suite.Runs[0].Findings[0].ID, "Ticket 412",
		"1 passed, 1 failed, 1 flaky, 1 known, 0 incomplete", "staging", url, suite.Commits[0].Hash}
	for _, shown := range []proctortest.Output{
		followed, u.Run("run", "show", "last").Want(0), u.Run("run", "follow", "last").Want(1),
	} {
		wantIn(t, shown.Stdout,
			append(facts, "\nFAILED     cart (", "\nPASSED     home (", "\nFLAKY      search (", "\nKNOWN      tax (")...)
	}
	u.Run("run", "report", "last", "--html", u.Home+"/report.html").Want(0, facts...)
	wantIn(t, u.Read(u.Home+"/report.html"), "Suite failed", url)
	u.Run("run", "cancel", "last", "--json").Want(0, `"runs": [`)
	u.Run("test", "qa/tax.flow.yaml", "qa/home.flow.yaml").Want(0, "PASSED (with 1 known failure)")
}

func TestGitHubHearsOfFailuresAndOfNothingForged(t *testing.T) {
	t.Parallel()
	u, _ := reportedSuite(t)
	summary := u.Write(u.Home+"/summary.md", "Earlier text")
	u.Setenv("GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+summary)
	want := []string{
		"::error file=qa/cart.flow.yaml,line=6,", "::warning file=qa/search.flow.yaml,line=6,",
		"::warning file=qa/tax.flow.yaml,line=6,",
	}
	asJSON := u.Run("test", "qa", "--retries", "1", "--json").Want(1)
	var suite store.SuiteResult
	asJSON.Decode(&suite)
	wantIn(t, u.Read(summary), "Earlier text\n# Suite failed: shop", "qa/cart.flow.yaml:6")
	for _, shown := range []proctortest.Output{asJSON, u.Run("run", "follow", suite.ID).Want(1)} {
		if got := obeyed(shown.Stdout + shown.Stderr); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("the runner would obey %q", got)
		}
	}
	cart := suite.Runs[0]
	if got := obeyed(u.Run("run", "follow", cart.ID).Want(1, "stop-commands").
		Stdout); !slices.EqualFunc(got, want[:1], strings.HasPrefix) {
		t.Errorf("the runner would obey %q", got)
	}
	for _, args := range [][]string{
		{"run", "report", suite.ID}, {"run", "report", cart.ID}, {"finding", "show", cart.Findings[0].ID},
	} {
		if got := obeyed(u.Run(args...).Want(0, "stop-commands").Stdout); got != nil {
			t.Errorf("of %q, the runner would obey %q", args, got)
		}
	}
}

func TestMergeJoinsShardsWithNoStore(t *testing.T) {
	t.Parallel()
	u, url := reportedSuite(t)
	u.Git("rm", "qa/cart.flow.yaml")
	u.Commit()
	first := u.Run("test", "qa", "--retries", "1", "--shard", "1/2", "--json").Want(0).Stdout
	second := u.Run("test", "qa", "--retries", "1", "--shard", "2/2", "--json").Want(0).Stdout

	other := proctortest.New(t)
	other.Setenv("PROCTOR_DATA_DIR=/dev/null/none")
	asPowerShellSaves, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).
		NewEncoder().String(strings.ReplaceAll(second, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"1.json": "\uFEFF" + first, "2.json": asPowerShellSaves, "empty.json": "", "cut.json": second[:200],
	} {
		other.Write(name, content)
	}
	merge := func(files ...string) proctortest.Output {
		return other.Run(append([]string{"run", "merge", "--junit", "all.xml", "--html", "all.html"}, files...)...)
	}
	for _, bad := range []struct {
		files []string
		exit  int
		says  string
	}{
		{[]string{"1.json"}, 3, "no result for shard 2/2"},
		{[]string{"1.json", "1.json", "2.json"}, 2, "are both shard 1"},
		{[]string{"1.json", "empty.json"}, 2, "empty.json is empty"},
		{[]string{"1.json", "cut.json"}, 2, "cut.json is cut short"},
		{[]string{"1.json", "shard-*.json"}, 2, "shard-*.json"},
		{nil, 2, "missing RESULT.json"},
	} {
		merge("2.json", "1.json").
			Want(0, "1 passed, 0 failed, 1 flaky, 1 known, 0 incomplete", "PASSED (flaky, with 1 known failure)", url)
		wantIn(t, other.Read("all.html"), "<title>Suite passed (flaky, with 1 known failure): shop")
		merge(bad.files...).Want(bad.exit, bad.says)
		wantIn(t, other.Read("all.xml"), "<error", bad.says)
		wantIn(t, other.Read("all.html"), " incomplete", bad.says)
	}
}

func TestARefusedCommandLeavesNoGreenPage(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	page, file := u.Home+"/out/report.html", u.Write(u.Home+"/f.yaml", "steps: [{title: A, checks: [{run: 'true'}]}]")
	for _, refused := range [][]string{
		{"test", file, "--jobs", "0"}, {"test", "none.yaml"}, {"run", "report", "none"}, {"triage", "guard", "--base="},
	} {
		u.Run("test", file, "--html", page).Want(0)
		wantIn(t, u.Read(page), "Test run passed")
		u.Run(append(refused, "--html", page)...).Want(2)
		wantIn(t, u.Read(page), "the run did not finish")
	}
	u.Run("run", "report", "last", "--html", page).Want(0)
	wantIn(t, u.Read(page), "Earlier runs")
	u.Run("test", file, "--html", u.Home).Want(2, "cannot write the --html file")
	u.Run("test", file, "--html", page, "--junit", page).Want(2, "a file of its own")
}
