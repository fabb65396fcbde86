//go:build e2e && linux

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

const accountPage = `<!doctype html><title>Account</title>
<label>Name <input></label> <label>Password <input type=password></label>
<button onclick="document.cookie = 'user=' + (localStorage.user = document.querySelector('input').value); location.reload()">Sign in</button>
<output></output>
<script>document.querySelector('output').textContent = (document.cookie || 'nobody') + ' ' + (localStorage.user ?? 'nobody')</script>`

// withAccountFlow makes the project "shop" with a flow, and with the account page at $APP.
func withAccountFlow(t *testing.T, u *proctortest.User, yaml string, flags ...string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, accountPage)
	}))
	t.Cleanup(server.Close)
	withFlow(u, yaml, append(flags, "--env", "APP="+server.URL)...)
}

func signIn(name string) string {
	return fmt.Sprintf(`browser fill 'label "Name"' %s; browser click 'button "Sign in"'`, name)
}

// pinned is a step of one check, whose last command must print that this user is signed in.
func pinned(id, script, user string, more ...string) string {
	want := "user=" + user + " " + user
	if user == "" {
		want = "nobody nobody"
	}
	return fmt.Sprintf(
		"  - {id: %s, title: %[1]s, criteria: [Signed in], checks: [{run: %q, expect: [{matches: '^%s$', covers: [1]}]}]%s}\n",
		id,
		"set -e; "+script,
		want,
		strings.Join(more, ""),
	)
}

// chromiumsOf lists a run's browser processes, which do not have the user's HOME.
func chromiumsOf(runID string) (found []proctortest.Process) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if command, _ := os.ReadFile(path); bytes.Contains(command, []byte("/tmp/proctor-"+runID+"/chromium-")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			found = append(found, proctortest.Process{PID: pid, Command: strings.ReplaceAll(string(command), "\x00", " ")})
		}
	}
	return found
}

func lastRunID(u *proctortest.User) string { return u.Run("run", "show", "last", "--json").Result().ID }

func TestEveryCoderDrivesTheBrowser(t *testing.T) {
	for _, name := range []string{"builtin", "claude-code", "codex", "kimi"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newJudgedTester(t)
			if name != "builtin" {
				useCoder(u, model, name)
			}
			u.Setenv("APP_PASSWORD=correct-horse-battery")
			withAccountFlow(t, u, "steps:\n  - {id: in, title: Sign in, criteria: [Ann is signed in]}\n"+
				pinned("later", "browser text status", "ann"),
				"--secret", "APP_PASSWORD")
			model.Agent(
				mt.Shell(
					`browser open "$APP"; browser fill 'label "Name"' "$APP_PASSWORD"; browser fill 'label "Password"' "$APP_PASSWORD"`,
				),
				mt.Shell(signIn("ann")),
				mt.Shell("browser snapshot"),
				mt.Say("Done."),
			)
			model.Reply("verdict", mt.Judge(mt.Met(3, `status "user=ann ann"`)))
			result := runShop(u, 0)
			wantSteps(t, result, "in=passed later=passed")
			wantIn(t, model.Named("")[0].Prompt, "browser open URL")
			if files := u.FilesHolding("correct-horse-battery"); len(files) > 0 {
				t.Errorf("the password is in %v", files)
			}
			if left := chromiumsOf(result.ID); len(left) > 0 {
				t.Errorf("left running: %v", left)
			}
		})
	}
}

func TestParallelStepsWorkInCopiesOfTheSession(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	// Each signs in, waits until the other has, and then looks again.
	beside := func(own, other string) string {
		return fmt.Sprintf(
			`test "$(browser text status)" = "user=ann ann"; %s; browser --session %s open "$APP"; touch "$PROCTOR_SCRATCH/%[2]s"
			until [ -e "$PROCTOR_SCRATCH/%s" ]; do sleep 0.1; done; browser reload; browser text status`,
			signIn(own),
			own,
			other,
		)
	}
	withAccountFlow(t, u, "setup:\n"+
		pinned("in", `browser open "$APP"; `+signIn("ann")+"; browser text status", "ann")+"steps:\n"+
		pinned("bo", beside("bo", "cy"), "bo", ", parallel: true")+pinned("cy", beside("cy", "bo"), "cy", ", parallel: true")+
		pinned("path", "browser open /; browser text status", "ann", ", parallel: true")+
		pinned("after", "browser reload; browser text status", "ann")+
		pinned("stranger", "browser text status --session cy", ""))
	wantSteps(t, runShop(u, 0), "in=passed bo=passed cy=passed path=passed after=passed stranger=passed")
	// With no step to open a page, the product is not to blame.
	alone := u.Run("test",
		u.Write(u.Home+"/alone.yaml", "steps:\n"+pinned("alone", "browser text status", "ann")), "--json")
	wantSteps(t, alone.Want(3).Result(), "alone=blocked")
}

func TestFailedActionBlamesNothingAfterItAndKeepsAScreenshot(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withAccountFlow(t, u, `steps:
  - id: in
    title: Sign in
    criteria: [Ann is signed in]
    checks:
      - run: browser open "$APP"; echo kept >"$PROCTOR_ARTIFACTS/note.txt"
      - run: browser click 'button "Log in"' --timeout 0s; browser url
      - {run: browser text status, contains: [ann], covers: [1]}
`)
	result := runShop(u, 1)
	step := result.Steps[0]
	if step.Criteria[0].Result != store.NotShown || len(step.Artifacts) != 2 ||
		!strings.Contains(step.Reason, `nothing matches button "Log in"`) {
		t.Fatalf("the step is %+v", step)
	}
	if !strings.HasPrefix(u.Read(step.Artifacts[0].Path), "\x89PNG") || u.Read(step.Artifacts[1].Path) != "kept\n" {
		t.Errorf("the artifacts are %+v", step.Artifacts)
	}
	u.Run("run", "report", "last").Want(0, "last-page.png", "note.txt", `button "Sign in"`)
	if err := u.Store().DeleteRuns([]store.Run{result.Run}); err != nil || len(u.FilesHolding("\x89PNG")) > 0 {
		t.Errorf("the screenshot outlived its run: %v", err)
	}
}

func TestCrashLeavesTheStepUnverifiedAndLaterOnesSignedIn(t *testing.T) {
	for name, victim := range map[string]string{
		"browser": "--remote-debugging-pipe --no-startup-window", "page": "--type=renderer",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newTester(t)
			withAccountFlow(t, u, "steps:\n"+pinned("in", `browser open "$APP"; `+signIn("ann")+"; browser text status", "ann")+
				pinned("crash", `browser wait 'text "Never"' --timeout 50s`, "ann")+
				pinned("again", `browser open "$APP"; browser text status`, "ann"))
			wait := u.Begin(u.Command("run", "start", "shop", "--json"))
			u.AwaitProcess("browser wait")
			for _, process := range chromiumsOf(lastRunID(u)) {
				if strings.Contains(process.Command, "--remote-debugging-port") {
					t.Errorf("a port is open: %s", process.Command)
				}
				if strings.Contains(process.Command, victim) {
					_ = syscall.Kill(process.PID, syscall.SIGKILL)
				}
			}
			result := wait().Want(3).Result()
			wantSteps(t, result, "in=passed crash=unverified again=passed")
			if len(result.Findings) > 0 {
				t.Errorf("a crash made findings: %+v", result.Findings)
			}
		})
	}
}

func TestKilledRunLeavesNoChromium(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withAccountFlow(t, u, "steps:\n"+
		pinned("wait", `browser open "$APP"; browser wait 'text "Never"' --timeout 50s`, "ann"))
	u.Run("run", "start", "shop", "--no-follow").Want(0)
	u.AwaitProcess("browser wait")
	id := lastRunID(u)
	if len(chromiumsOf(id)) < 2 {
		t.Fatal("no browser is running")
	}
	_ = syscall.Kill(u.AwaitWorker().PID, syscall.SIGKILL)
	proctortest.Eventually(t, "the browser to end", func() bool { return len(chromiumsOf(id)) == 0 })
}

func TestBrowserRunsAtBothLevelsForRootAndOthers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can become another user")
	}
	const nobody = 65534
	for _, uid := range []uint32{0, nobody} {
		for _, level := range []string{"", "landlock"} {
			t.Run(fmt.Sprint(uid, level), func(t *testing.T) {
				u := newTester(t)
				u.Setenv("PROCTOR_SANDBOX=" + level)
				withAccountFlow(t, u, "steps:\n"+
					pinned("ours", `browser open "$APP"; `+signIn("ann")+"; browser text status", "ann")+
					pinned(
						"own",
						`chromium --headless --disable-background-networking --disable-component-update --dump-dom "$APP" | grep -o 'nobody nobody'`,
						"",
					))
				binary := u.Write(u.Bin+"/proctor", u.Read(proctortest.Binary(t)))
				u.Finish(u.Program("sh", "-c",
					fmt.Sprintf("chmod 755 %s; chown -R %d:%[2]d %s", binary, uid, filepath.Dir(u.Home)))).Want(0)
				as := func(args ...string) proctortest.Output {
					command := u.Program(binary, args...)
					command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
					return u.Finish(command)
				}
				wantSteps(t, as("run", "start", "shop", "--json").Want(0).Result(), "ours=passed own=passed")
				// Chromium's own sandbox needs user namespaces, as the mount level does for an ordinary user.
				u.Setenv("PROCTOR_SANDBOX=")
				namespaces := strings.Contains(as("doctor").Stdout, "mount+landlock")
				u.Setenv("PROCTOR_SANDBOX=" + level)
				if report := as("doctor").Stdout; strings.Contains(report, "with its own sandbox") != (uid != 0 && namespaces) {
					t.Errorf("doctor says:\n%s", report)
				}
			})
		}
	}
}

func TestLooksAreSeenAndNotPinned(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withAccountFlow(t, u, "steps:\n  - {id: looks, title: Look, criteria: [The button is grey]}\n")
	model.Agent(mt.Shell(`browser open "$APP"; echo drawn >"$(browser screenshot)"`), mt.Say("Done."))
	model.Reply("verdict", mt.Judge(mt.NotShown()))
	model.Reply("looks",
		`{"criteria":[{"number":1,"about_looks":true,"picture":1,"reason":"It is light grey.","result":"met"}]}`)
	if got := runShop(u, 0).Steps[0].Criteria[0]; got.Seen != "screenshot-1.png" {
		t.Errorf("the criterion is %+v", got)
	}
	// That is how a PNG starts, so the judge got proctor's picture and not the file that the agent replaced.
	wantIn(t, string(model.Named("looks")[0].Body), "data:image/png;base64,iVBORw0KGgo")
	u.Run("run", "report", "last").Want(0, "seen in", "screenshot-1.png")
	if pin := u.Run("flow", "pin", "shop"); !strings.Contains(pin.Stdout+pin.Stderr, "seen in a screenshot") ||
		len(model.Named("pin")) > 0 {
		t.Errorf("%s", pin)
	}

	u.Configure("images: false")
	wantSteps(t, runShop(u, 3), "looks=unverified")
	if len(model.Named("looks")) != 1 {
		t.Error("a picture was sent all the same")
	}
}

func TestDemoFindsTheBugThatOnlyABrowserShows(t *testing.T) {
	t.Parallel()
	result := newTester(t).Run("demo", "--json").Want(1).Result()
	wantSteps(t, result, strings.Replace(demoSteps, "close-account", "one-more=failed close-account", 1))
}

func TestAFailedBrowserCommandFailsItsScriptUnlessThatLooksAtIt(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	const click = `browser click 'button "Pay"' --timeout 0s`
	yaml := "steps:\n"
	var want []string
	for i, c := range [][2]string{
		{"browser open $APP; timeout 20 " + click + "; echo done", "failed"},
		{click + " && echo paid; browser url", "failed"},
		{click + " | head -5", "failed"},
		{click + " || echo none", "passed"},
		{"! " + click, "passed"},
		{"for i in 1 2; do " + click + " && break; done; echo", "passed"},
		{"browser wait 'text \"Cookies\"' --timeout 0s && " + click + "; echo", "passed"},
		{"set +e; " + click + "; echo", "passed"},
		{click + " 2>&1 | cat; [ -d / ] || exit 1", "failed"},
		{"while " + click + "; do :; done", "passed"},
		{"echo a | while read a; do " + click + " | cat; done", "failed"},
		{click + " 2>&1 | grep -q 'nothing matches'", "passed"},
	} {
		yaml += fmt.Sprintf("  - {id: s%d, title: Pay, checks: [{run: %q}]}\n", i, c[0])
		want = append(want, fmt.Sprintf("s%d=%s", i, c[1]))
	}
	withAccountFlow(t, u, yaml)
	wantSteps(t, runShop(u, 1), strings.Join(want, " "))
}
