package tui

import (
	"context"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/proctor-qa/proctor/internal/app"
)

// screen is one page of the app. To add one, write its file and bind a key to
// ui.open(newIt(ui)); listing it in keys_test.go puts its keys in the docs.
type screen interface {
	keys() []binding
	// load reads what the screen shows. It is called whenever the screen comes to the front.
	load() tea.Cmd
	draw(width, height int) view
}

// A screen may also be any of these.
type (
	// typist takes the keys that no binding wants, and pastes, while typing is true.
	typist interface {
		typing() bool
		typed(tea.Msg) tea.Cmd
	}
	// watcher is polled while it is in front, until interval returns zero.
	watcher interface {
		interval() time.Duration
		watch() tea.Cmd
	}
	// resizer has work to do when the terminal's size or colours change.
	resizer interface{ resized() tea.Cmd }
	// drafter may hold typed text, which quitting would lose.
	drafter interface{ unsaved() bool }
	closer  interface{ close() }
)

// view is what a screen draws; the shell adds the hint bar.
type view struct {
	// trail and badge are the left and the right of the top row.
	trail []string
	badge line
	body  []line
	// status is the row under the body, unless there is a notice to show.
	status line
}

// chromeRows are the top row, the status row and the hint bar.
const chromeRows = 3

const smallestWidth, smallestHeight = 30, 10

// shell is the Bubble Tea model.
type shell struct {
	ctx   context.Context
	app   *app.App
	theme theme
	send  func(tea.Msg)

	width, height int
	stack         []screen
	dialog        *dialog
	// notice answers the last key, and goes with the next.
	notice line
	// instructions are by project id.
	instructions map[string]*instruction

	// Keys wait in typedAhead while fetches are under way, so that each acts on what the one before it did.
	fetches    int
	typedAhead []tea.Msg
	task       *task
	// working is read-locked by each task, so that leaving can wait for them to clear up.
	working sync.RWMutex

	ticking, polling bool
	beat             int
	sinceWatch       time.Duration
	resumeStore      func()
}

func newShell(ctx context.Context, a *app.App, t theme) *shell {
	return &shell{ctx: ctx, app: a, theme: t, resumeStore: func() {}, instructions: map[string]*instruction{}}
}

func (ui *shell) front() screen { return ui.stack[len(ui.stack)-1] }

func (ui *shell) bodyHeight() int { return ui.height - chromeRows }

// pageSize is how far the page keys move.
func (ui *shell) pageSize() int { return max(ui.bodyHeight()-4, 1) }

// open puts a screen in front.
func (ui *shell) open(s screen) tea.Cmd {
	ui.stack = append(ui.stack, s)
	return s.load()
}

// back returns to the screen behind.
func (ui *shell) back() tea.Cmd {
	ui.drop()
	return ui.front().load()
}

// replace opens a screen in place of the one in front.
func (ui *shell) replace(s screen) tea.Cmd {
	ui.drop()
	return ui.open(s)
}

func (ui *shell) drop() {
	if c, ok := ui.front().(closer); ok {
		c.close()
	}
	ui.stack = ui.stack[:len(ui.stack)-1]
}

func (ui *shell) close() {
	ui.resumeStore()
	ui.working.Lock()
	defer ui.working.Unlock()
	for len(ui.stack) > 0 {
		ui.drop()
	}
}

func (ui *shell) say(message string) { ui.notice = join(good.of("✓ "), plain.of(message)) }

func (ui *shell) warn(message string) { ui.notice = caution.of("! " + message) }

// copy sends text to the clipboard of the user's own machine, which never says whether it took it.
func (ui *shell) copy(what, content string) tea.Cmd {
	ui.say("Sent " + what + " to your clipboard (the terminal must allow OSC 52)")
	return tea.SetClipboard(content)
}

func (ui *shell) Init() tea.Cmd {
	return tea.Batch(ui.front().load(), tea.RequestBackgroundColor)
}

func (ui *shell) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case outcome:
		cmd = msg()
	case tea.KeyPressMsg, tea.PasteMsg:
		if pressed, isKey := msg.(tea.KeyPressMsg); isKey && pressed.String() == "ctrl+c" && ui.busy() && ui.atStake() == "" {
			return ui, tea.Quit
		}
		ui.typedAhead = append(ui.typedAhead, msg)
	case tea.WindowSizeMsg:
		ui.width, ui.height = msg.Width, msg.Height
		cmd = ui.resized()
	case tea.BackgroundColorMsg:
		ui.theme.background = msg.Color
		cmd = ui.resized()
	case tea.ColorProfileMsg:
		ui.theme.rich, ui.theme.colourless = msg.Profile >= colorprofile.ANSI256, msg.Profile < colorprofile.ANSI
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore {
			ui.theme.clusters = !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset()
		}
	case tea.ResumeMsg:
		ui.resumeStore()
	}
	cmds := []tea.Cmd{cmd}
	for len(ui.typedAhead) > 0 && !ui.busy() {
		next := ui.typedAhead[0]
		ui.typedAhead = ui.typedAhead[1:]
		cmds = append(cmds, ui.input(next))
		if ui.task != nil && ui.task.shown && ui.dialog == nil {
			ui.showTask() // A question had covered it.
		}
	}
	return ui, tea.Batch(append(cmds, ui.keepTime())...)
}

func (ui *shell) resized() tea.Cmd {
	if r, ok := ui.front().(resizer); ok {
		return r.resized()
	}
	return nil
}

// typist returns what has the caret, if anything does.
func (ui *shell) typist() typist {
	var top any = ui.front()
	if ui.dialog != nil {
		top = ui.dialog
	}
	if t, ok := top.(typist); ok && t.typing() {
		return t
	}
	return nil
}

func (ui *shell) input(msg tea.Msg) tea.Cmd {
	ui.notice = nil
	if pressed, isKey := msg.(tea.KeyPressMsg); isKey {
		if pressed.Mod.Contains(tea.ModAlt) && (ui.typist() == nil || !slices.Contains(editingKeys, pressed.String())) {
			return ui.escapeThen(withoutAlt(pressed))
		}
		if b, bound := lookUp(slices.Concat(ui.ownKeys(), ui.globalKeys()), pressed.String()); bound {
			if b.why != "" {
				ui.warn(b.why)
				return nil
			}
			return b.do()
		}
	}
	if t := ui.typist(); t != nil {
		return t.typed(msg)
	}
	return nil
}

// editingKeys keep their meaning in a field. alt+enter is a new line in other programs, and must not leave it.
var editingKeys = []string{"alt+b", "alt+f", "alt+d", "alt+left", "alt+right", "alt+backspace", "alt+delete", "alt+enter"}

// escapeThen takes alt and a key for esc and that key, which is how a slow link delivers them.
func (ui *shell) escapeThen(next tea.KeyPressMsg) tea.Cmd {
	cmd := ui.input(tea.KeyPressMsg{Code: tea.KeyEscape})
	// A question that esc raised, such as whether to discard a form, is never answered unseen.
	if ui.dialog == nil {
		ui.typedAhead = slices.Insert(ui.typedAhead, 0, tea.Msg(next))
	}
	return cmd
}

func (ui *shell) ownKeys() []binding {
	if ui.dialog != nil {
		return ui.dialog.keys()
	}
	return ui.front().keys()
}

func (ui *shell) globalKeys() []binding {
	onScreen, typing := ui.dialog == nil, ui.typist() != nil
	quit := "quit"
	if run, ok := ui.front().(interface{ running() bool }); ok && run.running() && ui.width >= 100 {
		quit = "quit (the run goes on)"
	}
	back := "back"
	if _, onSuite := ui.front().(*suiteScreen); onSuite && ui.width >= 100 {
		back = "projects"
	}
	return []binding{
		key("esc", "Go back", ui.back).hint(back).only(onScreen && len(ui.stack) > 1),
		key("?", "Show the keys", ui.showHelp).hint("help").only(onScreen && !typing),
		key("f1", "Show the keys, also while typing", ui.showHelp).only(onScreen),
		key("q", "Quit; runs go on", ui.quit).hint(quit).only(onScreen && !typing),
		key("ctrl+c", "Quit, also while typing", ui.quit),
		key("ctrl+z", "Suspend; fg brings proctor back", ui.suspend),
		key("ctrl+l", "Draw the screen again", func() tea.Cmd { return tea.ClearScreen }),
	}
}

// atStake says what typed text quitting would lose, if any.
func (ui *shell) atStake() string {
	for _, s := range ui.stack {
		if d, ok := s.(drafter); ok && d.unsaved() {
			return "It has not been saved."
		}
	}
	for _, i := range ui.instructions {
		if i.unsent() {
			return "The chat of " + i.projectName + " holds an instruction that has not been answered."
		}
	}
	return ""
}

func (ui *shell) quit() tea.Cmd {
	const question = "Quit and lose what you typed?"
	if ui.atStake() == "" || ui.dialog != nil && ui.dialog.title == question {
		return tea.Quit
	}
	return ui.confirm(question, ui.atStake(), "quit", func() tea.Cmd { return tea.Quit })
}

func (ui *shell) suspend() tea.Cmd {
	return ui.withStorePaused(tea.Suspend)
}

// withStorePaused runs a command during which this process may be stopped: were it
// holding the store's lock then, every run would wait. resumeStore ends the pause.
func (ui *shell) withStorePaused(cmd tea.Cmd) tea.Cmd {
	return fetch(ui, func() (func(), error) { return ui.app.Store.Pause(), nil }, func(resume func()) tea.Cmd {
		ui.resumeStore = resume
		return cmd
	})
}

func (ui *shell) View() tea.View {
	frame, caret := ui.theme.paint(ui.compose())
	return tea.View{Content: frame, Cursor: caret, AltScreen: true}
}

func (ui *shell) compose() []line {
	if ui.width < smallestWidth || ui.height < smallestHeight {
		rows := dim.wrap("The window is too small for proctor.", ui.width)
		return rows[:min(len(rows), ui.height)]
	}
	v := ui.front().draw(ui.width, ui.bodyHeight())
	body := make([]line, ui.bodyHeight())
	copy(body, v.body)
	if ui.notice != nil {
		v.status = ui.notice
	}
	if ui.dialog != nil {
		body = overlay(body, ui.dialog.draw(ui.width, len(body)), ui.width)
	}
	trail := make([]line, len(v.trail))
	for i, part := range v.trail {
		trail[i] = plain.of(part)
	}
	own, global, room := ui.ownKeys(), ui.globalKeys(), ui.width-2
	if taken, _ := lookUp(own, "esc"); taken.label != "" {
		global = global[1:]
	}
	if ui.width < sideBySideWidth {
		own = withPaneKeyFirst(own)
	}
	if ui.dialog != nil {
		own = nil // A dialog shows its keys itself.
	}
	top := spread(join(heading.of("proctor  "), joinWith(" › ", trail...)), v.badge, room)
	return slices.Concat(indented([]line{top}), body, indented([]line{v.status.clip(room), hintBar(hints(own), hints(global), room)}))
}
