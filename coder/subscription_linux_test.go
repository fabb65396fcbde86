//go:build e2e

package coder

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
)

func (s subscriber) wantPayer(name string, subscription bool, parts ...string) {
	s.t.Helper()
	status, err := Inspect(s.t.Context(), s.coder(name), s.task.Place.Env)
	must(s.t, err)
	for _, part := range parts {
		if !strings.Contains(status.Payer, part) || status.Subscription != subscription || status.Version == "" {
			s.t.Errorf("want %q in %+v", part, status)
		}
	}
}

func (s subscriber) ask(name string) error {
	supervisor, err := Supervisor(name, s.settings)
	must(s.t, err)
	_, err = supervisor.Complete(s.t.Context(), llm.Request{System: "Be fair.", User: "Did it work?"})
	return err
}

func TestThePayerThatIsNamedIsTheOneThatPays(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, name string, s subscriber) {
		const key = "dummy-exported-key"
		variable := map[string]string{
			"claude-code": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "kimi": "KIMI_MODEL_API_KEY",
		}[name]
		plan := map[string]string{
			"claude-code": "your Claude subscription (max, qa@example.test)",
			"codex":       "your ChatGPT subscription", "kimi": "your Kimi subscription",
		}[name]
		s.model.Agent(modeltest.Say("Done."))
		t.Setenv(variable, key)
		t.Setenv("OPENAI_API_KEY", "dummy-key-for-triage")
		if name == "kimi" {
			t.Setenv("KIMI_MODEL_NAME", "scripted")
			t.Setenv("KIMI_MODEL_BASE_URL", s.vendor.URL+"/v1")
			s.wantPayer(name, false, "the API key in "+variable)
		} else {
			s.wantPayer(name, false, "the API key in "+variable, "not by "+plan, "coders."+name+".subscription: true")
		}
		_, err := s.run(name)
		must(t, err)
		s.vendor.wantPaidWith(t, key)

		s.configure(name, func(c *config.Coder) { c.Subscription = true })
		s.wantPayer(name, true, plan)
		_, err = s.run(name)
		must(t, err)
		s.vendor.wantPaidWith(t, firstToken)

		// A project's own key cannot be withheld, since its steps need it.
		c := s.coder(name)
		must(t, c.Ready(t.Context()))
		_, err = Inspect(t.Context(), c, []string{variable + "=dummy-project-key", "KIMI_MODEL_NAME=scripted"})
		wantError(t, err, "subscription is set", variable)
	})
}

func TestAKeyInClaudesOwnSettingsIsNamed(t *testing.T) {
	offline(t, func(t *testing.T) {
		s := newSubscriber(t, "claude-code")
		for settings, want := range map[string]string{
			`{"apiKeyHelper":"echo dummy"}`: "apiKeyHelper", `{"env":{"ANTHROPIC_API_KEY":"dummy"}}`: "has stored",
		} {
			writeFile(t, s.home+"/.claude/settings.json", settings)
			s.wantPayer("claude-code", false, want)
		}
	})
}

func TestAnExpiredSignInIsRenewedAndSaved(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, name string, s subscriber) {
		s.vendor.expired = true
		s.model.Agent(modeltest.Say("Done."))
		before := readFile(s.signInFile)
		for role, work := range map[string]func() error{
			"coder":      func() error { _, err := s.run(name); return err },
			"supervisor": func() error { return s.ask(name) },
		} {
			writeFile(t, s.signInFile, before)
			if err := work(); err != nil || !strings.Contains(readFile(s.signInFile), renewedToken) {
				t.Errorf("as %s: %v; it saved %s", role, err, readFile(s.signInFile))
			}
			s.vendor.wantPaidWith(t, renewedToken)
		}
	})
}

func TestASignInThatCannotBeRenewedIsReported(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, name string, s subscriber) {
		s.vendor.expired, s.vendor.revoked = true, true
		_, err := s.run(name)
		wantError(t, err, "rejected", "login`")
	})
}

func TestAUsageLimitIsASpentQuota(t *testing.T) {
	resets := time.Now().Add(50 * time.Hour).Truncate(time.Minute)
	type limit struct {
		refuse http.HandlerFunc
		resets time.Time
	}
	limits := map[string][]limit{
		"claude-code": {
			{refusal(429, `"type":"rate_limit_error","message":"Error"`, "anthropic-ratelimit-unified-status", "rejected",
				"anthropic-ratelimit-unified-reset", fmt.Sprint(resets.Unix()),
				"anthropic-ratelimit-unified-representative-claim", "seven_day"), resets},
			{
				refusal(400,
					`"type":"invalid_request_error","message":"Your credit balance is too low to access the Anthropic API."`),
				time.Time{},
			},
			{
				refusal(
					400,
					`"type":"invalid_request_error","message":"You have reached your specified API usage limits. You will regain access on 2031-01-01 at 00:00 UTC."`,
				),
				time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC),
			},
		},
		"codex": {
			{refusal(429, fmt.Sprintf(`"type":"usage_limit_reached","plan_type":"plus","resets_at":%d`, resets.Unix())), resets},
			{
				refusal(429, `"type":"insufficient_quota","code":"insufficient_quota","message":"You exceeded your current quota"`),
				time.Time{},
			},
		},
		"kimi": {
			{
				refusal(403,
					`"type":"access_terminated_error","message":"You've reached your usage limit for this billing cycle."`),
				time.Time{},
			},
			{
				refusal(429, `"type":"rate_limit_reached_error","message":"You've reached your usage limit for this period."`),
				time.Time{},
			},
		},
	}
	eachSubscriber(t, func(t *testing.T, name string, s subscriber) {
		for i, each := range limits[name] {
			s.vendor.refuse, s.vendor.paid = each.refuse, nil
			// The roles take turns: fixer, supervisor, coder.
			var err error
			s.task.CanEdit = i == 0
			if i == 1 {
				err = s.ask(name)
			} else {
				_, err = s.run(name)
			}
			spent, found := errors.AsType[*llm.QuotaError](err)
			if !found || !spent.Resets.Equal(each.resets) || errors.Is(err, errSignInRejected) || len(s.vendor.paid) > 2 {
				t.Errorf("limit %d, after %d calls: %v", i, len(s.vendor.paid), err)
			}
		}
	})
}

func TestAClaudeThatIsTooOldIsRefused(t *testing.T) {
	offline(t, func(t *testing.T) {
		s := newSubscriber(t, "claude-code")
		s.configure("claude-code", func(c *config.Coder) { c.CLI = realProgram("claude-code") + "-too-old" })
		wantError(t, s.coder("claude-code").Ready(t.Context()), "2.1.168 is too old", "2.1.169", "npm install -g")
		_, err := ReadySupervisor(t.Context(), "claude-code", s.settings)
		wantError(t, err, "too old")
	})
}
