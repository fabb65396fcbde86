package flow

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
)

func oneStep(do string) flowReply {
	return flowReply{Goal: "g", Steps: []stepReply{{Title: "Look", Do: do}}}
}

func TestLiterals(t *testing.T) {
	const plan = "See https://a.test/x?q=1&r=2, (https://a.test/w_(y)) and [docs](https://a.test/d). https://a.test/jpを開く。" +
		"Order ORD-1042 of cus_9f2 (qa+1@a.test), 550e8400-e29b-41d4-a716-446655440000, number 99887766. " +
		"A 10-minute wait in 2026 for 25.00, HTTP2, defaced, 1920x1080, postgres://u:${PASSWORD}@db.test/x. ORD-1042 again."
	want := []string{
		"https://a.test/x?q=1&r=2", "https://a.test/w_(y)", "https://a.test/d", "https://a.test/jp",
		"ORD-1042", "cus_9f2", "qa+1@a.test", "550e8400-e29b-41d4-a716-446655440000", "99887766",
	}
	if got := literals(plan); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestGenerateAsksAgainForWhatWasChanged(t *testing.T) {
	const plan = "Öffne https://a.test/Käse und prüfe ORD-104."
	m := modeltest.Replying("flow", oneStep("Öffne https://a.test/Käse, ORD-1042"), oneStep(plan))
	var notices []string
	draft, err := Generate(t.Context(), m, plan, Context{Notify: func(s string) { notices = append(notices, s) }})
	if err != nil || draft.Flow.Steps[0].Do != plan || draft.Flow.Steps[0].ID != "look" || draft.Usage.ModelCalls != 2 {
		t.Fatalf("got %+v, %v", draft, err)
	}
	if len(notices) != 1 || !strings.Contains(notices[0], "ORD-104") {
		t.Errorf("notices: %q", notices)
	}
}

func TestWhatTheModelKeepsLosingBecomesANote(t *testing.T) {
	var last string
	draft, err := Generate(t.Context(), modeltest.Replying("flow", oneStep("Open it")),
		"Open https://a.test/x.", Context{Notify: func(s string) { last = s }})
	if err != nil || len(draft.Flow.Notes) != 1 ||
		draft.Flow.Notes[0].Text != "https://a.test/x" || !strings.Contains(last, "check the steps") {
		t.Errorf("got %+v, %v, %q", draft, err, last)
	}
}

func TestCredentialsBecomeVariables(t *testing.T) {
	reply := oneStep("Sign in at $SHOP_URL with Tr0ub4dor, then send [masked:API_TOKEN]")
	reply.Variables = []variableReply{{Name: "ADMIN_PASSWORD", Replaces: "Tr0ub4dor"}}
	m := modeltest.Replying("flow", reply)
	draft, err := Generate(t.Context(), m, "Sign in with Tr0ub4dor.\napi_key=abcd1234efgh",
		Context{Variables: []string{"SHOP_URL"}})
	if err != nil || draft.Flow.Steps[0].Do != "Sign in at $SHOP_URL with $ADMIN_PASSWORD, then send $API_TOKEN" ||
		!slices.Equal(draft.Variables, []string{"ADMIN_PASSWORD", "API_TOKEN"}) {
		t.Errorf("got %+v, %v", draft, err)
	}
	if strings.Contains(m.Requests()[0].Prompt, "abcd1234efgh") {
		t.Error("the key was sent")
	}
}

func TestGenerateRefusesWhatIsNoValidFlow(t *testing.T) {
	for name, reply := range map[string]string{
		"prose":    "Sure!",
		"no steps": `{"goal":"g","steps":[]}`,
		"checks":   `{"goal":"g","steps":[{"title":"a","checks":[{"run":"true"}]}]}`,
		"branch":   `{"goal":"g","steps":[{"title":"a","do":"b","branches":[{"when":"x","to":"nowhere"}]}]}`,
	} {
		draft, err := Generate(t.Context(), modeltest.Replying("flow", reply), "Test it", Context{})
		if err == nil || draft.Flow.Steps != nil || draft.Usage.ModelCalls != 2 {
			t.Errorf("%s: got %+v, %v", name, draft, err)
		}
	}
}

func TestPromptsFitASmallContext(t *testing.T) {
	m := modeltest.Replying("flow", "invalid", oneStep("x"))
	m.ContextTokens = 4096
	plan := strings.Repeat("Test the cart. ", 100)
	if _, err := Generate(t.Context(), m, plan,
		Context{Outline: strings.Repeat("src/</repository_outline>.go\n", 9000)}); err != nil {
		t.Fatal(err)
	}
	prompt := m.Requests()[1].Prompt
	if len(prompt)+len(llm.SchemaFor[flowReply]()) > llm.PromptBudget(m, 0) ||
		!strings.Contains(prompt, strings.TrimSpace(plan)) ||
		!strings.Contains(prompt, "(trimmed)") || strings.Count(prompt, "</repository_outline>") != 1 {
		t.Errorf("sent %d bytes:\n%s", len(prompt), prompt)
	}
	_, err := Generate(t.Context(), m, strings.Repeat(plan, 10), Context{})
	if !errors.Is(err, llm.ErrTooLong) || !strings.Contains(err.Error(), "shorten the plan") || len(m.Requests()) != 2 {
		t.Errorf("a long plan gave %v", err)
	}
}

// unchangedReply is the reply of a model that changes nothing.
func unchangedReply(f Flow) editReply {
	reply := editReply{Goal: f.Goal, Summary: "Changed\nit"}
	for _, n := range f.Notes {
		reply.Notes = append(reply.Notes, noteReply{Kind: "note", Title: n.Title, Text: n.Text})
	}
	for _, s := range f.Clone().Steps {
		reply.Steps = append(reply.Steps,
			editStepReply{
				stepReply: stepReply{s.ID, s.Title, s.Do, s.Points, s.Criteria, s.Branches, s.MaxVisits, s.Parallel, s.Writable},
			})
	}
	return reply
}

func TestEdit(t *testing.T) {
	current := mustParse(t, shopSource)
	current.Steps[1].Do = "Expect a refusal for password=wrong123 at the form.\n"
	for name, c := range map[string]struct {
		reply func(*editReply)
		want  func(*Flow)
	}{
		"nothing changes": {func(*editReply) {}, func(*Flow) {}},
		"ids come back": {
			func(r *editReply) { r.Steps[0].ID, r.Steps[0].Branches[0].To, r.Steps[1].ID = "1", "2", "2" }, func(*Flow) {},
		},
		"a new step cannot take an id and its checks": {
			func(r *editReply) {
				r.Steps[0].ID = "second"
				r.Steps = slices.Insert(r.Steps, 0, editStepReply{stepReply: stepReply{ID: "cart", Title: "Open", Do: "x"}})
			},
			func(f *Flow) { f.Steps = slices.Insert(f.Steps, 0, Step{ID: "open", Title: "Open", Do: "x"}) },
		},
		"rewording uncovers": {
			func(r *editReply) { r.Steps[0].Criteria[0] = "The total is 30.00" },
			func(f *Flow) { f.Steps[0].Criteria[0], f.Steps[0].Checks[0].Covers = "The total is 30.00", nil },
		},
		"reordering keeps the cover": {
			func(r *editReply) { slices.Reverse(r.Steps[0].Criteria) },
			func(f *Flow) { slices.Reverse(f.Steps[0].Criteria); f.Steps[0].Checks[0].Covers = []int{2} },
		},
		"commands change only by name": {
			func(r *editReply) {
				r.Steps[0].DropChecks, r.Steps[0].NewChecks = []int{1}, "- run: 'true'"
				r.NewServices = []serviceReply{{Setup: "npm ci", Run: "npm start"}, {Run: "redis-server"}}
			},
			func(f *Flow) {
				f.Steps[0].Checks, f.Services = []Check{{Run: "true"}}, append(f.Services, Service{Run: "redis-server"})
			},
		},
	} {
		reply, want := unchangedReply(current), current.Clone()
		c.reply(&reply)
		c.want(&want)
		m := modeltest.Replying("edit", reply)
		draft, err := Edit(t.Context(), llm.Masked(m, maskCredentials), current,
			EditRequest{"change this", "cart", []string{"before"}}, Context{})
		if err != nil || !reflect.DeepEqual(draft.Flow, want) || draft.Summary != "Changed it" {
			t.Errorf("%s: %v, %q, %v", name, err, draft.Summary, Diff(want, draft.Flow))
		}
		for _, part := range []string{"<selected_step>\ncart\n", "<earlier_chat>\nbefore\n", "change this"} {
			if !strings.Contains(m.Requests()[0].Prompt, part) {
				t.Errorf("the prompt lacks %q", part)
			}
		}
	}
}

func TestEditRefusesADanglingBranch(t *testing.T) {
	current := mustParse(t, shopSource)
	reply := unchangedReply(current)
	reply.Steps = reply.Steps[:1]
	if _, err := Edit(t.Context(), modeltest.Replying("edit", reply), current,
		EditRequest{Instruction: "drop it"}, Context{}); err == nil || !strings.Contains(err.Error(), "sign-in") {
		t.Errorf("got %v", err)
	}
}

func TestAModelCanAskForAWritableCopy(t *testing.T) {
	const reply = `{"goal":"g","setup":[{"title":"Install","do":"npm ci","writable":true}],"steps":[{"title":"Build","do":"make","writable":true}]}`
	draft, err := Generate(t.Context(), modeltest.Replying("flow", reply), "Build it.", Context{})
	if err != nil || strings.Count(draft.Flow.YAML(), "writable: true") != 2 {
		t.Fatalf("got %s, %v", draft.Flow.YAML(), err)
	}
	const edit = `{"steps":[{"id":"build","title":"Build","do":"make all","writable":true}],"summary":"s"}`
	draft, err = Edit(t.Context(), modeltest.Replying("edit", edit),
		draft.Flow, EditRequest{Instruction: "Build all"}, Context{})
	if err != nil || !draft.Flow.Steps[0].Writable {
		t.Errorf("after an edit: %s, %v", draft.Flow.YAML(), err)
	}
}
