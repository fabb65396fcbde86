//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

const teamSettings = `name: shop
environments:
  local: {env: {API: '%s', SITE: '%s/local', BOX: local, SSH_CONFIG: '%s'}}
  staging: {env: {API: '%s', SITE: '%[2]s/staging', BOX: staging, SSH_CONFIG: '%[3]s'}}
setup:
  - title: Sign in
    checks:
      - {http: POST $API/tokens, form: {user: qa}, capture: {TOKEN: {json: .value, secret: true}}}
`

var teamFlows = map[string]string{
	"api": `steps:
  - title: Add two mugs
    criteria: [The total is 25.00]
    checks:
      - http: POST $API/carts
        headers: {Authorization: Bearer $TOKEN}
        body: {name: cart-$PROCTOR_UNIQUE, mugs: 2}
        expect: [{json: '.total == "25.00"', covers: [1]}]
        capture: {CART: {json: .id}}
teardown:
  - {title: Delete the cart, checks: [{http: DELETE $API/carts/$CART}]}
`,
	"box": `steps:
  - title: Ask the box
    criteria: [Its queue is empty]
    checks:
      - run: ssh -F "$SSH_CONFIG" box "cat \$HOME/$BOX.queue"
        expect: [{equals: "0", covers: [1]}]
`,
	"web/home": `steps:
  - title: Open the shop
    criteria: [It welcomes the visitor]
    checks:
      - run: browser open "$SITE" && browser click 'button "Enter"'
      - run: browser text heading
        expect: [{equals: Welcome, covers: [1]}]
`,
}

// inTwoShards runs each shard as a CI job of its own would, and merges them where there is no history.
func inTwoShards(
	t *testing.T, u *proctortest.User, environment string, exit int, want string,
) (merged store.SuiteResult, junit string) {
	t.Helper()
	var files []string
	for i, shard := range []string{"1/2", "2/2"} {
		out := cloneOf(t, u).Run("test", "qa", "--on", environment, "--shard", shard, "--json")
		files = append(files, u.Write(fmt.Sprintf("%s/shard-%d.json", u.Home, i), out.Stdout))
	}
	last := proctortest.New(t)
	last.Run("run", "merge", files[0]).Want(3, "shard 2")
	last.Run("run", "merge", files[0], files[1], "--json", "--junit", "junit.xml").Want(exit).Decode(&merged)
	wantFlows(t, merged, want)
	return merged, last.Read("junit.xml")
}

func TestASuiteGoesThroughTwoEnvironmentsTwoClonesAndTwoShards(t *testing.T) {
	t.Parallel()
	lead, local, staging := proctortest.New(t), newCartAPI(t), newCartAPI(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		greeting := map[string]string{"/local": "Welcome", "/staging": "Closed"}[r.URL.Path]
		_, _ = fmt.Fprintf(w,
			`<!doctype html><h1>Shop</h1><button onclick="document.querySelector('h1').textContent = '%s'">Enter</button>`,
			greeting)
	}))
	defer site.Close()
	staging.change(func() { staging.price = 15 })
	lead.Write(lead.Home+"/local.queue", "0\n")
	lead.Write(lead.Home+"/staging.queue", "0\n")
	lead.Write("qa/proctor.yaml", fmt.Sprintf(teamSettings, local.URL, site.URL, startSSHD(t, lead), staging.URL))
	for name, source := range teamFlows {
		lead.Write("qa/"+name+".flow.yaml", source)
	}
	lead.Commit()

	found := runSuite(t, lead, 1, "api=failed box=passed web/home=failed", "--on", "staging")
	runSuite(t, lead, 0, "api=passed box=passed web/home=passed")
	wantStatuses(t, lead, "staging=open, staging=open")
	total, greeting := found.Runs[0].Findings[0].ID, found.Runs[2].Findings[0].ID
	lead.Run("finding", "ignore", total, "--reason", "Ticket 412").Want(0)
	lead.Commit()

	colleague := cloneOf(t, lead)
	seen := runSuite(t, colleague, 1, "api=known box=passed web/home=failed", "--on", "staging")
	if known, open := seen.Runs[0].Findings[0], seen.Runs[2].Findings[0]; known.ID != total ||
		known.New || open.ID != greeting {
		t.Errorf("the clone has %+v and %+v, want %s as known and %s", known, open, total, greeting)
	}
	colleague.Run("finding", "ignore", greeting, "--reason", "Ticket 413").Want(0)
	colleague.Commit()

	merged, junit := inTwoShards(t, colleague, "staging", 0, "api=known box=passed web/home=known")
	if merged.Environment != "staging" || merged.Partial || merged.Usage.ModelCalls > 0 {
		t.Errorf("the merged run is %+v", merged.Run)
	}
	wantIn(t, junit, "<skipped", "Ticket 412", "Ticket 413", staging.URL)
	lead.Write(lead.Home+"/local.queue", "7\n")
	inTwoShards(t, colleague, "local", 1, "api=passed box=failed web/home=passed")

	local.wantLeft(t, 0)
	staging.wantLeft(t, 0)
	if holding := slices.Concat(lead.FilesHolding(cartToken), colleague.FilesHolding(cartToken)); len(holding) > 0 {
		t.Errorf("the token is in %v", holding)
	}
}
