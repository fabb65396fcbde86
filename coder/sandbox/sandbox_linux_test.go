package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/text"
)

const nobody = 65534

// eachLevel runs a test at each confining level that works here.
func eachLevel(t *testing.T, test func(*testing.T, Level)) {
	t.Helper()
	for _, level := range []Level{Mount, MountAlone, Landlock} {
		t.Run(string(level), func(t *testing.T) {
			if err := probeLevel(level); err != nil {
				t.Skip(err)
			}
			test(t, level)
		})
	}
}

type fixture struct {
	t      *testing.T
	policy Policy
	base   string
	dir    string
	home   string
}

func newFixture(t *testing.T, level Level) *fixture {
	// Not t.TempDir: these tests are about /tmp itself, whatever TMPDIR says.
	base, err := os.MkdirTemp("/tmp", "proctor test ")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(base)) })
	s := &fixture{t: t, base: base, dir: "/", policy: Policy{Level: level, RunDir: base + "/run"}}
	s.home = s.mkdir("home")
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *fixture) mkdir(name string) string {
	path := filepath.Join(s.base, name)
	must(s.t, os.MkdirAll(path, 0o755))
	return path
}

func (s *fixture) write(name, content string) string {
	path := filepath.Join(s.mkdir(filepath.Dir(name)), filepath.Base(name))
	must(s.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func (s *fixture) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "BASE=" + s.base,
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.test", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.test"}
}

// outside runs a script without the sandbox.
func (s *fixture) outside(dir, script string) string {
	s.t.Helper()
	command := exec.Command("/bin/sh", "-ec", script)
	command.Dir, command.Env = dir, s.env()
	output, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (s *fixture) repository(name string) string {
	dir := s.mkdir(name)
	s.outside(dir, "git init -q; mkdir sub; echo one >file; echo two >sub/file; git add file sub; git commit -qm first")
	return dir
}

func (s *fixture) start(script string) (*Process, *bufio.Reader) {
	s.t.Helper()
	reader, writer, err := os.Pipe()
	must(s.t, err)
	s.t.Cleanup(func() { _ = reader.Close() })
	defer func() { _ = writer.Close() }()
	process, err := Start(s.policy,
		Command{Args: []string{"/bin/sh", "-c", script}, Dir: s.dir, Env: s.env(), Stdout: writer, Stderr: writer})
	must(s.t, err)
	s.t.Cleanup(process.Stop)
	return process, bufio.NewReader(reader)
}

func (s *fixture) run(script string) (string, int) {
	s.t.Helper()
	process, reader := s.start(script)
	exit, err := process.Wait()
	must(s.t, err)
	process.Stop()
	output, err := io.ReadAll(reader)
	must(s.t, err)
	return string(output), exit
}

func (s *fixture) allows(scripts ...string) {
	s.t.Helper()
	for _, script := range scripts {
		if output, exit := s.run(script); exit != 0 {
			s.t.Errorf("%s: status %d\n%s", script, exit, output)
		}
	}
}

func (s *fixture) refuses(scripts ...string) {
	s.t.Helper()
	for _, script := range scripts {
		if output, exit := s.run(script); exit == 0 || exit == 127 {
			s.t.Errorf("%s: status %d\n%s", script, exit, output)
		}
	}
}

var writes = []string{
	"echo x >file", "echo x >>file", "truncate -s0 file",
	"sed -i s/one/x/ file", "rm file", "mv file other", "echo x >new",
	"mkdir new", "rm -r sub", "echo x >sub/file", "ln -s file link", `mv file "$TMPDIR"`, `echo x >"$PWD/file"`,
	`ln file "$TMPDIR/hard" && echo x >"$TMPDIR/hard"`, `ln -sf "$PWD/file" "$TMPDIR/soft" && echo x >"$TMPDIR/soft"`,
	`mv "$PWD" "$PWD.moved"`, `up=$(dirname "$PWD"); mv "$up" "$up.moved"`,
	"git commit -q --allow-empty -m second", "git branch other", "git config x.y z",
}

func TestRepositoryCannotChange(t *testing.T) {
	layouts := map[string]func(*fixture){
		"under tmp": func(s *fixture) { s.dir = s.repository("a/b/repo") },
		"under a cache": func(s *fixture) {
			s.dir = s.repository("home/.cache/work/repo")
			s.policy.Writable = []string{s.home + "/.cache"}
		},
		"also named as writable": func(s *fixture) {
			s.dir = s.repository("repo")
			s.policy.Writable = []string{s.dir}
		},
		"linked worktree": func(s *fixture) {
			main := s.repository("main")
			s.outside(main, "git worktree add -q ../linked")
			s.dir, s.policy.ReadOnly = s.base+"/linked", []string{main + "/.git"}
		},
		"named by a link": func(s *fixture) {
			s.dir = s.repository("repo")
			must(s.t, os.Symlink(s.dir, s.base+"/link"))
			s.policy.ReadOnly = []string{s.base + "/link"}
		},
		"in the hidden folder": func(s *fixture) {
			s.dir = s.repository("data/clones/repo")
			s.policy.Hidden = []string{s.base + "/data"}
		},
		"is the home": func(s *fixture) {
			s.dir = s.repository("home")
			s.policy.Writable, s.policy.Hidden = []string{s.mkdir("home/.cache")}, []string{s.mkdir("home/.config/proctor")}
		},
	}
	eachLevel(t, func(t *testing.T, level Level) {
		for name, arrange := range layouts {
			t.Run(name, func(t *testing.T) {
				s := newFixture(t, level)
				arrange(s)
				s.policy.ReadOnly = append(s.policy.ReadOnly, s.dir)
				const state = "find . -path ./.git -prune -o -printf '%p %s %m %T@\n' | sort; cat file sub/file; git log --all --oneline"
				before := s.outside(s.dir, state)
				s.refuses(writes...)
				if level.Mounts() {
					s.refuses("chmod 600 file", "touch file")
				}
				s.allows("cat file && ls sub && git status --short && git log -1 && git diff",
					`echo x >"$TMPDIR/x"; mktemp`, "echo x >/dev/null && echo x >/dev/stderr")
				if after := s.outside(s.dir, state); after != before {
					t.Errorf("before:\n%s\nafter:\n%s", before, after)
				}
			})
		}
	})
}

func TestInnermostPathDecides(t *testing.T) {
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		s.dir = s.home
		s.write("home/file", "public")
		s.write("home/.cache/vendored/file", "public")
		s.write("home/data/store.db", "private")
		s.write("home/data/clone/file", "public")
		s.write("home/.cache/proctor/config.yaml", "private")
		s.policy.ReadOnly = []string{s.home, s.home + "/data/clone", s.home + "/.cache/vendored"}
		s.policy.Hidden = []string{
			s.home + "/data", s.home + "/.cache/proctor", s.write("home/key", "private"), s.home + "/.cache/missing",
		}
		s.policy.Writable = []string{"~/.cache", s.mkdir("home/.cache/build"), s.home + "/data/scratch", s.home + "/absent"}
		s.policy.RunDir = s.home + "/data/run"

		s.allows(
			"cat file data/clone/file .cache/vendored/file",
			"echo x >.cache/build/x",
			`echo x >"$TMPDIR/x"`,
			"mkdir data/scratch/a data/scratch/b && echo x >data/scratch/a/x && ln data/scratch/a/x data/scratch/b/x && cat data/scratch/b/x",
		)
		s.refuses("echo x >new", "echo x >data/new", "echo x >data/clone/file",
			"echo x >.cache/vendored/file", "echo x >data/store.db",
			"echo x >.cache/proctor/config.yaml",
			"mkdir -p .cache/missing && echo x >.cache/missing/config.yaml", "mv .cache/proctor .cache/moved",
			"grep -r private .", fmt.Sprintf(`cat "/proc/%d/root$HOME/data/store.db"`, os.Getpid()),
			fmt.Sprintf("cat /proc/%d/environ", os.Getpid()))
		if output, _ := s.run("cat key data/store.db .cache/proctor/config.yaml"); strings.Contains(output, "private") {
			t.Errorf("hidden files were read: %s", output)
		}
		if exists(s.home + "/absent") {
			t.Error("a writable folder was made inside the repository")
		}
		if level.Mounts() {
			s.allows("echo x >.cache/new", "! ls data/store.db")
		}
	})
}

func TestTmpIsWritableButAHomeInItIsNot(t *testing.T) {
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		s.write("home/.profile", "")
		s.mkdir("other")
		s.policy.Writable = []string{s.home + "/.cache"}
		s.allows(`echo x >"$BASE/other/x"`, `echo x >"$HOME/.cache/x"`)
		s.refuses(`echo x >>"$HOME/.profile"`, `echo x >"$HOME/new"`)
	})
}

func TestAStepCannotRedirectAWritablePathIntoTheRepository(t *testing.T) {
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		s.dir = s.repository("repo")
		s.policy.ReadOnly, s.policy.Writable = []string{s.dir}, []string{s.mkdir("work/scratch")}
		s.allows(`rmdir "$BASE/work/scratch" && ln -s "$PWD/sub" "$BASE/work/scratch"`)
		s.refuses("echo x >sub/file")
	})
}

func TestSettingsAreReadOnlyInAWritableFolder(t *testing.T) {
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		s.dir = s.mkdir("home/.agent")
		must(t, os.Symlink(s.write("home/dotfiles/hooks.json", "{}"), s.dir+"/hooks.json"))
		s.policy.Writable = []string{s.dir}
		s.policy.Settings = []string{s.write("home/.agent/settings.json", "{}"), s.dir + "/hooks.json"}
		s.allows("echo x >state", "cat settings.json hooks.json")
		if level.GuardsSettings() {
			s.refuses("echo x >settings.json", "rm settings.json", "mv state settings.json",
				"echo x >hooks.json", "rm hooks.json", `mv "$PWD" "$TMPDIR"`)
		}
	})
}

func TestProgramCannotUndoTheMounts(t *testing.T) {
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		output, _ := s.run("sed -n 's/^CapPrm:\t//p' /proc/self/status")
		current, err := strconv.ParseUint(strings.TrimSpace(output), 16, 64)
		if err != nil || current&^keptCapabilities != 0 {
			t.Errorf("capabilities: %s", output)
		}
	})
}

func TestRootReadsOtherUsersFiles(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		s.dir = s.repository("repo")
		s.outside(s.dir, "chmod 700 . && chown -R 4242 .")
		s.policy.ReadOnly = []string{s.dir}
		s.allows("cat file")
		s.refuses("echo x >file")
	})
}

func TestCurlWorks(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "pong")
	}))
	defer server.Close()
	eachLevel(t, func(t *testing.T, level Level) {
		newFixture(t, level).allows("curl -fsS " + server.URL + " | grep pong")
	})
}

func TestGoTestWorks(t *testing.T) {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		s.write("repo/go.mod", "module sample\n")
		s.dir = filepath.Dir(s.write("repo/a_test.go",
			"package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }\n"))
		s.policy.ReadOnly, s.policy.Writable = []string{s.dir}, []string{strings.TrimSpace(string(cache))}
		s.allows("GOCACHE=" + text.ShellWord(s.policy.Writable[0]) + " go test -vet=off -count=1 ./...")
	})
}

// startOrphans prints the ids of two processes that outlive their parent, one in a session of its own.
const startOrphans = `(setsid env -i sleep 600 & echo $!); (sleep 600 & echo $!); `

func readPIDs(t *testing.T, output *bufio.Reader, count int) []int {
	t.Helper()
	pids := make([]int, count)
	for i := range pids {
		_, err := fmt.Fscanln(output, &pids[i])
		must(t, err)
	}
	return pids
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func awaitGone(t *testing.T, pids []int) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); slices.ContainsFunc(pids, alive); sleepBetweenKills() {
		if time.Now().After(deadline) {
			t.Fatalf("some of %v are still running", pids)
		}
	}
}

func everyLevel(t *testing.T, test func(*testing.T, Level)) {
	t.Helper()
	eachLevel(t, test)
	t.Run(string(None), func(t *testing.T) { test(t, None) })
}

func TestStopEndsItsOwnProcessesOnly(t *testing.T) {
	everyLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		finished, output := s.start(startOrphans + "exit 3")
		first := readPIDs(t, output, 2)
		running, output := s.start(startOrphans + "echo $$; exec sleep 600")
		second := readPIDs(t, output, 3)

		if exit, err := finished.Wait(); exit != 3 || err != nil {
			t.Errorf("Wait = %d, %v", exit, err)
		}
		finished.Stop()
		if slices.ContainsFunc(first, alive) {
			t.Error("a process outlived a normal exit")
		}
		if slices.ContainsFunc(second, func(pid int) bool { return !alive(pid) }) {
			t.Error("another step's process was killed")
		}
		running.Stop()
		if exit, _ := running.Wait(); exit != 128+int(syscall.SIGTERM) || slices.ContainsFunc(second, alive) {
			t.Errorf("after Stop: status %d, or a process is left", exit)
		}
	})
}

func TestStopKillsWhatIgnoresSignals(t *testing.T) {
	t.Parallel()
	process, output := newFixture(t, None).
		start(`trap "" TERM; ` + startOrphans + "echo $$; while :; do sleep 600 & sleep 0.05; done")
	pids := readPIDs(t, output, 3)
	process.Stop()
	// The pipe ends only when the last of the forks is gone.
	if _, err := io.ReadAll(output); err != nil || slices.ContainsFunc(pids, alive) {
		t.Error("a process is left", err)
	}
}

func TestKillingTheCallerLeavesNothing(t *testing.T) {
	if level := os.Getenv("CALLER_LEVEL"); level != "" {
		process, err := Start(Policy{Level: Level(level)}, Command{
			Args: []string{"/bin/sh", "-c", startOrphans + "echo $PPID; echo $$; exec sleep 600"},
			Env:  Environment(nil), Stdout: os.Stdout})
		must(t, err)
		_, _ = process.Wait()
		return
	}
	everyLevel(t, func(t *testing.T, level Level) {
		caller := exec.Command("/proc/self/exe", "-test.run=^TestKillingTheCallerLeavesNothing$")
		caller.Dir, caller.Env = "/", []string{"CALLER_LEVEL=" + string(level), "PATH=" + os.Getenv("PATH")}
		caller.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		output, err := caller.StdoutPipe()
		must(t, err)
		must(t, caller.Start())
		pids := readPIDs(t, bufio.NewReader(output), 4)
		must(t, syscall.Kill(-caller.Process.Pid, syscall.SIGKILL))
		_ = caller.Wait()
		awaitGone(t, pids)
	})
}

func TestKillMarkedFinishesAfterAKilledKeeper(t *testing.T) {
	s := newFixture(t, None)
	process, output := s.start("(setsid sleep 600 & echo $!); echo $$; exec sleep 600")
	pids := readPIDs(t, output, 2)
	_, output = newFixture(t, None).start("echo $$; exec sleep 600")
	other := readPIDs(t, output, 1)

	must(t, process.keeper.Process.Kill())
	if _, err := process.Wait(); err == nil {
		t.Error("a killed keeper gave no error")
	}
	// A process shows no environment while it is in exec.
	for deadline := time.Now().Add(30 * time.Second); alive(pids[0]) && time.Now().Before(deadline); {
		KillMarked("BASE=" + s.base)
	}
	awaitGone(t, pids)
	if !alive(other[0]) {
		t.Error("an unmarked process was killed")
	}
}

func TestStartNamesTheCause(t *testing.T) {
	shell := []string{"/bin/sh", "-c", ":"}
	for want, start := range map[string]struct {
		Policy
		Command
	}{
		`no sandbox level ""`:     {Policy{}, Command{Args: shell}},
		`"repo" is not one`:       {Policy{Level: Landlock, ReadOnly: []string{"repo"}}, Command{Args: shell}},
		"must start with / or ~/": {Policy{Level: Landlock, Writable: []string{"cache"}}, Command{Args: shell}},
		"cannot start /no/such":   {Policy{Level: None}, Command{Args: []string{"/no/such"}}},
		"working folder":          {Policy{Level: None}, Command{Args: shell, Dir: "/no/such"}},
	} {
		if _, err := Start(start.Policy, start.Command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestTheVariableLowersTheLevelButNeverToNone(t *testing.T) {
	if level, why := detectedLevel(); level != Mount {
		t.Skip(why)
	}
	for value, want := range map[string]Level{
		"": Mount, "landlock": Landlock, "mount": MountAlone, "none": Mount, "landlok": Mount,
	} {
		t.Setenv(levelVariable, value)
		if level, why := Detect(); level != want || !strings.Contains(why, value) {
			t.Errorf("%q gave %s, %q", value, level, why)
		}
	}
}

func BenchmarkStart(b *testing.B) {
	for _, level := range levels {
		b.Run(string(level), func(b *testing.B) {
			policy := Policy{Level: level, ReadOnly: []string{b.TempDir()}, Hidden: []string{b.TempDir()}, RunDir: b.TempDir()}
			for b.Loop() {
				process, err := Start(policy, Command{Args: []string{"/bin/sh", "-c", ":"}})
				must(b, err)
				_, err = process.Wait()
				must(b, err)
				process.Stop()
			}
		})
	}
}
