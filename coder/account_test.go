package coder

import (
	"slices"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/llm"
)

func TestVersionsAreComparedByNumber(t *testing.T) {
	t.Setenv("CODEX_API_KEY", "dummy")
	for printed, want := range map[string]string{
		"codex-cli 0.99.0": "too old", "codex-cli 0.144.6": "0.145.0 or later",
		"codex-cli 0.145.0": "", "WARNING: 0.1.0 x\ncodex-cli 1.0.0-alpha": "",
		"codex-cli 0.0.0": "", "a wrapper": "",
	} {
		err := newFixture(t).fakeProgram("codex", "echo '"+printed+"'").coder("codex").Ready(t.Context())
		if want == "" {
			must(t, err)
		} else {
			wantError(t, err, want)
		}
	}
}

func TestAPassingLimitIsNoSpentQuota(t *testing.T) {
	for _, message := range []string{
		"Server is temporarily limiting requests (not your usage limit)",
		"exceeded retry limit, last status: 429 Too Many Requests",
		"You have hit your rate limit", "write failed: Disk quota exceeded", "429 The engine is currently overloaded",
	} {
		if err := quotaError(message); err != nil {
			t.Errorf("%s: %v", message, err)
		}
	}
}

func TestAResetWithoutADateIsToday(t *testing.T) {
	now := time.Date(2030, 3, 2, 9, 0, 0, 0, time.FixedZone("east", 3600))
	if got := llm.StatedReset("You’ve hit your usage limit. Try again at 4:41 PM.",
		now); !got.Equal(now.Add(7*time.Hour + 41*time.Minute)) {
		t.Errorf("got %s", got)
	}
}

func TestTheKeychainOpensOnlyToAStoredSignInOnMacOS(t *testing.T) {
	if dirs := keychainDirs("darwin", "/var/folders/a/b/T/"); !slices.Equal(dirs,
		[]string{"~/Library/Keychains", "/var/folders/a/b/C/mds"}) || keychainDirs("linux", "/tmp") != nil {
		t.Errorf("got %q", dirs)
	}
	r := newFixture(t)
	uses := func(name string, env ...string) bool {
		a := r.coder(name).(*externalCoder)
		return a.program.usesKeychain(a.configFor(append(env, r.task.Place.Env...)))
	}
	got := []bool{uses("claude-code"), uses("claude-code", "ANTHROPIC_API_KEY=dummy"), uses("codex"), uses("kimi")}
	writeFile(t, r.home+"/.codex/config.toml", "cli_auth_credentials_store = \"keyring\"\n")
	got = append(got, uses("codex"))
	if !slices.Equal(got, []bool{true, false, false, false, true}) {
		t.Errorf("got %v", got)
	}
}

func TestCodexTakesAGatewaysKeyToTheGateway(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "http://gateway.test/v1")
	for key, want := range map[string]bool{"dummy": true, "": false} {
		t.Setenv("CODEX_API_KEY", key)
		r := newFixture(t)
		a := r.coder("codex").(*externalCoder)
		start, err := a.program.prepare(job{Task: r.task, programConfig: a.configFor(nil)}, newTranscript(r.task))
		if err != nil || slices.Contains(start.args, `openai_base_url="http://gateway.test/v1"`) != want {
			t.Errorf("with the key %q, its arguments are %q: %v", key, start.args, err)
		}
	}
}
