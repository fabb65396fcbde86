package coder

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

var recordedAs = map[string]string{"claude-code": "claude", "codex": "codex", "kimi": "kimi"}

// replay is a script that prints a recording of a real program.
func replay(t *testing.T, name, recording string) string {
	path, err := filepath.Abs("testdata/" + recordedAs[name] + "-" + recording)
	must(t, err)
	return "cat " + text.ShellWord(path+".jsonl") + "; cat " + text.ShellWord(path+".stderr.txt") + " >&2 2>/dev/null; "
}

func TestEveryAgentGivesTheSameEvents(t *testing.T) {
	for name, usage := range map[string]cost.Usage{
		"claude-code": {ModelCalls: 2, InputTokens: 200, OutputTokens: 40, Dollars: 0.0016},
		"codex":       {ModelCalls: 1, InputTokens: 200, OutputTokens: 40, Unpriced: true},
		"kimi":        {ModelCalls: 2, Unpriced: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t).fakeProgram(name,
				"[ -t 1 ] || exit 9; echo 'Update available'; printf '\\033[?25l'; "+replay(t, name, "tool-failure")+"exit 0")
			final, err := r.run(name)
			must(t, err)
			wantLines(t, append(r.lines(store.EventText, store.EventNotice), final),
				"text I will run one check.",
				"1 shell echo partial; ls no-such-file",
				`1 exit 2 "partial\nls: cannot access 'no-such-file': No such file or directory"`,
				"text Check finished.",
				"Check finished.")
			if r.usage != usage {
				t.Errorf("usage: %+v", r.usage)
			}
		})
	}
}

func TestFailuresAreErrorsAndGiveNoResult(t *testing.T) {
	for _, c := range []struct{ name, recording, then, want string }{
		{"claude-code", "interrupted", "exit 0", "claude-code failed"},
		{"claude-code", "not-signed-in", "exit 1", "claude auth login"},
		{"claude-code", "auth-error", "sleep 600", "rejected (Failed to authenticate. API Error: 401"},
		{"codex", "interrupted", "exit 0", "without finishing"},
		{"codex", "auth-error", "sleep 600", "codex login"},
		{"codex", "rate-limit", "exit 1", "429 Too Many Requests"},
		{"kimi", "interrupted", "exit 130", "status 130"},
		{"kimi", "not-signed-in", "exit 1", "kimi login"},
		{"kimi", "auth-error", "exit 1", "kimi login"},
		{"kimi", "rate-limit", "exit 1", "provider.rate_limit"},
	} {
		t.Run(c.name+" "+c.recording, func(t *testing.T) {
			r := newFixture(t).fakeProgram(c.name, replay(t, c.name, c.recording)+c.then)
			_, err := r.run(c.name)
			wantError(t, err, c.want)
			if result, ok := r.result(1); ok {
				t.Errorf("an unfinished call has the result %q", result.Text)
			}
		})
	}
}

func TestCodexPricesAndFailedEdits(t *testing.T) {
	r := newFixture(t).fakeProgram("codex", replay(t, "codex", "write-denied")+"exit 0")
	if r.coder("codex").Billing() != BillsNever {
		t.Error("an unknown model has a price")
	}
	r.settings.Prices = map[string]cost.Price{"mine": {Input: 1000, Output: 10000}}
	r.configure("codex", func(c *config.Coder) { c.Model = "mine" })
	_, err := r.run("codex")
	must(t, err)
	wantLines(t, r.lines(store.EventNotice), "1 edit add /home/user/project/n.txt",
		"notice the edit call did not finish: failed")
	if r.usage.Money() != "$0.60" || r.coder("codex").Billing() != BillsAtEnd {
		t.Errorf("usage: %+v", r.usage)
	}
}

func TestUnwrapShell(t *testing.T) {
	for wrapped, want := range map[string]string{
		`/bin/bash -lc 'cat a.txt'`:          `cat a.txt`,
		`/bin/bash -c true`:                  `true`,
		`/usr/bin/zsh -lc "tr '\\0' \$a \n"`: `tr '\0' $a \n`,
		`bash -c 'echo "it'"'s\""`:           `echo "it's"`,
		`sh -c 'echo $1' sh one`:             `sh -c 'echo $1' sh one`,
		`bash -c 'open`:                      `bash -c 'open`,
		`python -c 'print(1)'`:               `python -c 'print(1)'`,
	} {
		if got := unwrapShell(wrapped); got != want {
			t.Errorf("%s gave %s", wrapped, got)
		}
	}
}

func TestDescribeCall(t *testing.T) {
	for _, c := range [][3]string{
		{"Read", `{"file_path":"/a/b.go","limit":5}`, "read /a/b.go"},
		{"Grep", `{"pattern":"total","path":"orders","glob":"*.go"}`, "grep total in orders *.go"},
		{"Edit", `{"file_path":"a.go","old_string":"x\ny","new_string":"z"}`, "edit a.go"},
		{"Bash", `{"command":"ls\npwd","timeout":5}`, "shell ls\npwd"},
		{"Other", "{\n \"a\": 1\n}", `other {"a":1}`},
	} {
		if tool, input := describeCall(c[0], []byte(c[1])); tool+" "+input != c[2] {
			t.Errorf("%s gave %s %s", c[1], tool, input)
		}
	}
}

func FuzzUnwrapShell(f *testing.F) {
	for _, seed := range []string{"ls", `echo "it's" \`, "a\n\tb $c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		unwrapShell("sh -c " + script)
		if got := unwrapShell("/bin/bash -lc " + text.ShellWord(script)); got != script {
			t.Errorf("%q came back as %q", script, got)
		}
	})
}

func FuzzStreams(f *testing.F) {
	for _, recordings := range recordedAs {
		f.Add(readFile("testdata/" + recordings + "-tool-failure.jsonl"))
	}
	f.Fuzz(func(t *testing.T, stream string) {
		calls, answered := 0, map[int]bool{}
		record := newTranscript(Task{Emit: func(e store.Event) {
			switch e.Kind {
			case store.EventCall:
				calls++
				if e.Call != calls {
					t.Errorf("call %d has the number %d", calls, e.Call)
				}
			case store.EventResult:
				if e.Call < 1 || e.Call > calls || answered[e.Call] {
					t.Errorf("a stray result for call %d", e.Call)
				}
				answered[e.Call] = true
			default:
			}
		}})
		for _, read := range []func([]byte) error{
			(&claudeStream{t: record}).read, (&codexStream{t: record}).read, (&kimiStream{t: record}).read,
		} {
			for line := range strings.Lines(stream) {
				_ = read([]byte(line))
			}
		}
	})
}
