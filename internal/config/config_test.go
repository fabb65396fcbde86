package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func load(t *testing.T, file string, env ...string) (Settings, error) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PROCTOR_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	for _, pair := range append(env, "HOME="+home) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	dir := filepath.Join(home, ".config", "proctor")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load()
}

func TestEnvironmentBeatsTheFile(t *testing.T) {
	s, err := load(t,
		"\ufeffmodel: a\r\nprovider: openai\r\ntimeouts: {step: 90s}\r\ncoders: {codex: {cli: /x, max_turns: 4}}\r\n",
		"PROCTOR_MODEL=b", "PROCTOR_CODEX_CLI=/y")
	if err != nil || s.Model != "b" || s.Provider != "openai" ||
		s.Coders["codex"].CLI != "/y" || s.Coders["codex"].MaxTurns != 4 {
		t.Errorf("got %+v, %v", s, err)
	}
	if s.Timeouts.Step != 90*time.Second || s.Timeouts.Check != Default().Timeouts.Check {
		t.Errorf("timeouts are %+v", s.Timeouts)
	}
}

func TestTheFilesKeyStaysWithItsEndpoint(t *testing.T) {
	s, err := load(t, "provider: openai\napi_key: for-openai\n", "PROCTOR_BASE_URL=http://127.0.0.1:1/v1")
	if err != nil || s.APIKey != "" || s.Provider != "" {
		t.Errorf("got %+v, %v", s.Supervisor, err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for file, cause := range map[string]string{
		"modell: x": "modell", "timeouts: {step: 0s}": "above zero", "timeouts: {step: soon}": "soon",
		"sandbox: {writable: [cache]}": "absolute", "prices: {m: {input: -1}}": "negative",
	} {
		if _, err := load(t, file); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %q", file, err, cause)
		}
	}
}

func TestTheJudgeInheritsOnlyAtTheSameEndpoint(t *testing.T) {
	const main = "provider: openai\nmodel: a\napi_key: k\nimages: false\n"
	for _, c := range []struct{ file, env, want string }{
		{main, "", "openai a k"},
		{main + "judge: {model: b}", "", "openai b k"},
		{main + "judge: {model: b}", "PROCTOR_JUDGE_MODEL=c", "openai c k"},
		{main + "judge: {provider: gemini}", "", "gemini  "},
		{main + "judge: {provider: gemini, api_key: g}", "PROCTOR_JUDGE_PROVIDER=moonshot", "moonshot  "},
		{main + "judge: {model: b, api_key: j}", "PROCTOR_PROVIDER=gemini", "gemini  "},
	} {
		s, err := load(t, c.file, strings.Fields(c.env)...)
		if judge := s.ForJudge(); err != nil ||
			judge.Provider+" "+judge.Model+" "+judge.APIKey != c.want || judge.Images == nil {
			t.Errorf("%q with %s gave %+v, %v", c.file, c.env, judge.Supervisor, err)
		}
	}
}
