package e2e

import (
	"os"
	"strings"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
)

const commentedFlow = `# Owned by the cart team.
tags: [smoke]
steps:
    # Do not reorder.
    - title: Cart
      criteria: [The total is 25.00]   # with tax
`

const pinnedLines = `      checks:
          - run: cat cart.json
            expect: [{json: .total == "25.00", covers: [1]}]
`

const retitleReply = `{"summary":"Retitled it","steps":[{"id":"cart","title":"Study the cart","criteria":["The total is 25.00"]}]}`

func wantFile(t *testing.T, u *proctortest.User, path, want string) {
	t.Helper()
	if got := u.Read(path); got != want {
		t.Fatalf("%s is\n%s\nwant\n%s", path, got, want)
	}
}

func newPinner(t *testing.T) (*proctortest.User, *mt.Server) {
	t.Helper()
	u, model := newJudgedTester(t)
	model.Reply("alteration", altered("25.00", "125.00"))
	model.Reply("pin", written("cart", soundCheck))
	return u, model
}

func TestAFileIsEditedInPlaceOnceApproved(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	model.Reply("edit", retitleReply)
	u.Write("cart.yaml", commentedFlow)
	u.Run("flow", "show", "cart.yaml").Want(0, "id: cart")
	u.Run("flow", "edit", "cart.yaml", "--instruction", "retitle").
		Want(3, "cart.yaml:", "+       title: Study the cart", "--yes")
	wantFile(t, u, "cart.yaml", commentedFlow)
	term := openTUI(t, u, "flow", "edit", "cart.yaml", "--instruction", "retitle").
		See("Write cart.yaml?").Type("y").Press("enter").See("Wrote cart.yaml")
	wantExit(t, term, 0)
	wantFile(t, u, "cart.yaml", strings.Replace(commentedFlow, "title: Cart", "id: cart\n      title: Study the cart", 1))
	u.Run("flow", "undo", "cart.yaml").Want(2, "git restore")
	u.Run("flow", "show", "cart.yaml", "--on", "staging").Want(2, "in no suite")
	u.Run("flow", "show", "nowhere.yaml").Want(2, "no project", "file")
	u.Run("project", "list").Want(0, "No projects")
}

func TestAFileThatChangedMeanwhileIsNotWritten(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	release := make(chan struct{})
	model.Reply("edit", mt.Say(retitleReply).Once(release))
	u.Write("cart.yaml", commentedFlow)
	wait := u.Begin(u.Command("flow", "edit", "cart.yaml", "--instruction", "retitle", "--yes"))
	proctortest.Eventually(t, "the request", func() bool { return len(model.Named("edit")) == 1 })
	u.Write("cart.yaml", commentedFlow+"# A late thought.\n")
	close(release)
	wait().Want(2, "cart.yaml was changed on disk")
	wantFile(t, u, "cart.yaml", commentedFlow+"# A late thought.\n")
}

func TestALoneFileIsPinnedWithTheVariablesOfItsLastRun(t *testing.T) {
	t.Parallel()
	u, model := newPinner(t)
	u.Write("cart.yaml", commentedFlow)
	u.Run("flow", "pin", "cart.yaml").Want(2, "cart.yaml has no run")
	u.Run("test", "cart.yaml", "--env", "SHOP=one").Want(0)
	u.Run("test", "cart.yaml", "--env", "SHOP=two").Want(0)
	review := u.Run("flow", "pin", "cart.yaml").Want(3, "will be written to cart.yaml")
	wantIn(t, model.Named("pin")[0].Prompt, "$SHOP = two")
	wantFile(t, u, "cart.yaml", commentedFlow)
	u.Run("flow", "pin", "cart.yaml", "--env", "SHOP=one", "--approve", hashIn(review)).Want(2, "review them again")
	u.Run("flow", "pin", "cart.yaml", "--approve", hashIn(review)).Want(0, "Wrote cart.yaml")
	wantFile(t, u, "cart.yaml", commentedFlow+pinnedLines)
	if result := u.Run("test", "cart.yaml", "--json").Want(0).Result(); result.Usage.ModelCalls != 0 ||
		result.Steps[0].File != "cart.yaml" || result.Steps[0].Line != 5 {
		t.Errorf("the rerun was %+v with %+v", result.Steps[0], result.Usage)
	}
}

func TestPinningASuitesFlowWritesItsSetupToTheSuitesFile(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	const settings = "name: shop # ours\nenvironments:\n  local: {}\n  staging: {env: {SHOP: far}}\nsetup:\n  - title: Open # first\n    criteria: [The total is 25.00]\n"
	u.Write("qa/proctor.yaml", settings)
	u.Write("qa/cart.flow.yaml", commentedFlow)
	u.Write("qa/other.flow.yaml", "steps: [{title: Other, checks: [{run: 'true'}]}]\n")
	model.Reply("alteration", altered("25.00", "125.00"))
	model.Reply("pin", written("open", soundCheck, "cart", soundCheck))
	u.Run("test", "qa", "--on", "staging").Want(0)
	u.Run("flow", "pin", "qa/cart.flow.yaml").Want(2, "on local has no run")
	u.Run("flow", "pin", "qa/cart.flow.yaml", "--run", "last").Want(2, "is not a run of")
	u.Run("flow", "pin", "qa/cart.flow.yaml", "--on", "staging", "--run", "last", "--yes").
		Want(0, "Wrote qa/proctor.yaml and qa/cart.flow.yaml")
	wantFile(t, u, "qa/cart.flow.yaml", commentedFlow+pinnedLines)
	wantFile(t, u, "qa/proctor.yaml",
		settings+"    checks:\n      - run: cat cart.json\n        expect: [{json: .total == \"25.00\", covers: [1]}]\n")
	calls := len(model.Requests())
	u.Run("test", "qa").Want(0)
	if len(model.Requests()) != calls {
		t.Error("a pinned suite called a model")
	}
	u.Run("run", "start", "shop").Want(2, "proctor test qa")
}

func TestAPlansFlowIsSavedBesideIt(t *testing.T) {
	for name, inSuite := range map[string]bool{"in a suite": true, "alone": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newPinner(t)
			model.Reply("flow", cartReply, strings.Replace(cartReply, "Read it.", "Read it twice.", 1))
			if inSuite {
				u.Write("qa/proctor.yaml", "name: shop\n")
			}
			const plan, saved = "qa/search.plan.txt", "qa/search.flow.yaml"
			u.Write(plan, "Read the cart with password: Tr0ub4dor-x91")
			u.Run("flow", "show", plan).Want(2, "no flow yet")
			u.Run("test", plan).Want(0)
			u.Run("flow", "pin", plan, "--yes").Want(0, "Wrote "+saved)
			wantIn(t, u.Read(saved), "from_plan: ", "run: cat cart.json")
			calls := len(model.Requests())
			u.Run("test", plan).Want(0)
			if len(model.Requests()) != calls {
				t.Error("the saved flow was not used")
			}

			u.Write(plan, "Read the cart twice.")
			u.Run("test", plan).Want(0, "changed since")
			u.Run("flow", "generate", plan).Want(3, "Read it twice.", "--yes")
			wantIn(t, u.Read(saved), "run: cat cart.json")
			u.Run("flow", "generate", plan, "--yes").Want(0, "Wrote "+saved)
			if out := u.Run("test", plan).Want(0); strings.Contains(out.String(), "changed since") ||
				len(model.Named("flow")) != 2 {
				t.Errorf("after %d generations: %s", len(model.Named("flow")), out)
			}
			if err := os.Remove(u.Path(saved)); err != nil {
				t.Fatal(err)
			}
			u.Run("flow", "generate", plan).Want(0, "Wrote "+saved)
		})
	}
}
