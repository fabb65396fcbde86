//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestFromInitToAFreeRunInCI(t *testing.T) {
	t.Parallel()
	u, model := newPinner(t)
	model.Reply("flow", cartReply)
	u.Run("test").Want(2, "proctor init")
	u.Run("init").Want(0, "qa/proctor.yaml", ".github/workflows/proctor.yml")
	u.Run("init").Want(2, "is a suite already")
	runSuite(t, u, 0, "smoke=passed")
	u.Write("qa/cart.plan.txt", "The cart's total is 25.00.\n")
	runSuite(t, u, 0, "cart=passed smoke=passed")
	u.Run("flow", "pin", "qa/cart.plan.txt", "--yes").Want(0, "Wrote qa/cart.flow.yaml")
	u.Commit()

	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	if err := yaml.Unmarshal([]byte(u.Read(".github/workflows/proctor.yml")), &workflow); err != nil {
		t.Fatal(err)
	}
	ci := cloneOf(t, u)
	ci.Setenv("RUNNER_TEMP="+ci.Home, "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+ci.Home+"/summary.md")
	for _, step := range workflow.Jobs["suite"].Steps {
		if step.Name == "Run the suite" {
			ci.Finish(ci.Program("bash", "-ec", `proctor() { "$0" "$@"; }; `+step.Run, ci.Command().Path)).Want(0, "2 passed")
		}
	}
	for _, file := range []string{"report/junit.xml", "report/report.html", "summary.md"} {
		wantIn(t, ci.Read(ci.Home+"/"+file), "cart")
	}
	ci.Write("qa/cart.plan.txt", "The cart's total is 30.00.\n")
	ci.Run("test").Want(0, "qa/cart.plan.txt has changed")
}

func TestInitMovesAProjectInWithoutItsCredentials(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	const gitlab, password = "stages: [test]\n", "Tr0ub4dor-x91"
	u.Write(".gitlab-ci.yml", gitlab)
	u.Write(u.Home+"/one", rightBox)
	u.Setenv("SHOP_TOKEN=plum-otter")
	withFlow(u, boxFlow, "--env", "BOX=one", "--env", "DB_PASSWORD="+password, "--secret", "SHOP_TOKEN")
	u.Run("init", "--from", "nobody").Want(2, "nobody")
	u.Run("init", "tests/qa", "--from", "shop").
		Want(0, "tests/qa/shop.flow.yaml", "Export SHOP_TOKEN, DB_PASSWORD", "include: tests/qa/gitlab-ci.yml")
	u.Run("init", "tests/qa", "--from", "shop").Want(2, "nothing was written")
	wantFile(t, u, ".gitlab-ci.yml", gitlab)
	if settings := u.Read("tests/qa/proctor.yaml"); strings.Contains(settings, password) ||
		strings.Contains(settings, "plum-otter") {
		t.Fatalf("a credential was written:\n%s", settings)
	}
	u.Run("test").Want(2, "DB_PASSWORD")
	u.Setenv("DB_PASSWORD=" + password)
	runSuite(t, u, 0, "shop=passed")
	runShop(u, 0)
}
