//go:build e2e

package e2e

import (
	"image/color"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/vt"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/termtest"
)

// tourScreens opens each screen of a project that has run, and calls look on it.
func tourScreens(term *termtest.Terminal, look func()) {
	for _, stop := range []struct{ keys, title string }{
		{"", "Projects"}, {"l", "Steps"}, {"j v", "#1"}, {"R", "Report"}, {"esc f", "Findings"}, {"tab", "Expected"},
		{"esc esc h", "Runs"}, {"esc e", "Chat"}, {"enter", "Edit step"},
		{"f1", "On this screen"}, {"esc esc S", "Repositories"},
	} {
		term.Press(strings.Fields(stop.keys)...).See(stop.title)
		look()
	}
}

// drawsClusters is how a terminal says that it joins a letter with its marks. The emulator does that without saying so.
const drawsClusters = "\x1b[?2027;3$y"

func TestTUIKeepsItsBordersStraight(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	wide := "購入手続きの合計を確認する 👩‍👩‍👧 ❤️ 🇯🇵 👍🏽 é हिन्दी https://example.com/" + strings.Repeat("long/", 20)
	u.Write("out.txt", strings.Repeat(wide+"\ttab\n", 5))
	withFlow(u, "goal: "+wide+"\nsteps:\n  - {title: '"+wide+"', criteria: ['"+
		wide+"'], checks: [{run: cat out.txt, exit: 1, covers: [1]}]}\n")
	runShop(u, 1)
	for _, size := range [][2]int{{80, 24}, {200, 60}, {50, 20}} {
		term := termtest.Start(t, u.Command(), termtest.Options{Width: size[0], Height: size[1]})
		term.See("Projects").Type(drawsClusters)
		tourScreens(term, func() { seeStraightBorders(term) })
	}

	term := openTUI(t, u).See("Projects").Type(drawsClusters).Press("l", "j").See("Steps", "Verdict")
	term.Resize(60, 20).Lose("Verdict").See("Steps")
	seeStraightBorders(term)
	term.Press("tab").Lose("Steps").Resize(20, 5).See("small for proctor").Resize(150, 45).See("Steps", "Verdict")
	seeStraightBorders(term)
}

func TestTUIFitsWhatTheTerminalCanShow(t *testing.T) {
	t.Parallel()
	colour := `\x1b\[([0-9]+;)*([349][0-8]|10[0-7])(;[0-9]+)*m`
	for name, c := range map[string]struct {
		env, forbidden, wanted string
		background             color.Color
	}{
		"no colour":  {env: "NO_COLOR=1", forbidden: colour, wanted: "✗"},
		"16 colours": {env: "TERM=xterm", forbidden: `[34]8[;:][25][;:]`, wanted: colour},
		"ASCII":      {env: "LANG=C", forbidden: `[^\x00-\x7f]`, wanted: "x.* failed"},
		"no locale":  {env: "LANG=", forbidden: `[^\x00-\x7f数える]`, wanted: "数える"},
		"light":      {env: "LANG=en_GB.utf8", background: color.White, forbidden: `48;5;236`, wanted: `48;5;254`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newTester(t)
			withFlow(u, strings.Replace(pinnedShop, "checks: [{run: seq", "do: 数える\n    checks: [{run: seq", 1))
			runShop(u, 1)
			u.Setenv(c.env)
			term := termtest.Start(t, u.Command(), termtest.Options{Prepare: func(e *vt.Emulator) {
				if c.background != nil {
					e.SetBackgroundColor(c.background)
				}
			}})
			tourScreens(term, func() { seeStraightBorders(term) })
			if found := regexp.MustCompile(c.forbidden).FindString(term.Output()); found != "" {
				t.Errorf("the terminal was sent %q", found)
			}
			if !regexp.MustCompile(c.wanted).MatchString(term.Output()) {
				t.Errorf("the terminal was never sent %q", c.wanted)
			}
		})
	}
}

func TestTUIPassesNoEscapeSequenceOn(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	const hostile = "\x1b]52;c;c3RvbGVu\x07\x1b]0;retitled\x07\x1b[8m\u009b2J\u202e&#27;]0;decoded&#7;visible"
	u.Write("out.txt", hostile)
	withFlow(
		u,
		"steps:\n  - {title: '&#27;]0;decoded&#7;', criteria: [It fails], checks: [{run: cat out.txt, exit: 1, covers: [1]}]}\n",
	)
	runShop(u, 1)
	term := openTUI(t, u)
	tourScreens(term, func() {})
	term.Paste("\u009b2J\u202evisible").See("visible")
	for _, sequence := range []string{"\x1b]52", "\x1b]0;", "retitled", "\x1b[8m", "\u009b", "\u202e"} {
		if strings.Contains(term.Output(), sequence) {
			t.Errorf("the terminal was sent %q", sequence)
		}
	}
}

func TestTUIRestoresTheTerminalAfterASignal(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, waitingFlow)
	run := runShop(u, 0, "--no-follow")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		term := openTUI(t, u, "run", "follow", run.ID).See("Wait at the gate")
		if err := term.Process().Signal(signal); err != nil {
			t.Fatal(err)
		}
		wantExit(t, term, 3)
		term.See("goes on")
	}
}

func TestTUISuspendsWithoutHoldingTheStore(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	u.Setenv("PS1=ready>")
	term := termtest.Start(t, u.Program("sh", "-i"), termtest.Options{}).See("ready>")
	term.Type(proctortest.Binary(t) + "\r").See("not run yet").Press("ctrl+z").See("Stopped")
	wantRestored(t, term)
	runShop(u, 1)
	term.Type("fg\r").See("✗ failed · 1 bug").Press("q").Lose("Projects")
	wantRestored(t, term)
}

func TestTUIReadsEscapeAndTheNextKeyInOnePacket(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	term := openTUI(t, u).See("Projects").Press("h").See("shop › history")
	term.Type("\x1bH").See("all projects › history").Type("\x1bf").See("shop › findings")
	term.Type("\x1bX").See("shop › fixes")
}

func TestTUIReadsEscapeAndTheNextKeyWhileTyping(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	term := openTUI(t, u).See("Projects").Press("enter", "c").Type("one three").See("› one three")
	term.Type("\x1bbtwo ").See("› one two three")
	term.Type("\x1bh").See("shop › history").Press("/").Type("none").See("No run matches")
	term.Type("\x1b?").See("On this screen").Press("esc", "esc", "a").Type("Keep me").See("Keep me")
	term.Type("\x1by").See("Discard what you typed?").Press("n").Lose("Discard").See("Keep me")
}

func TestTUINamesThePaneKeyWhenNarrow(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	run := runShop(u, 1)
	term := termtest.Start(t, u.Command(), termtest.Options{Width: 50, Height: 20}).See("Projects")
	term.Press("f").See("Findings", "tab pane").Press("tab", "G").See("seen     in run " + run.ID[:6])
}
