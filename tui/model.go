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

// screen is one page of the app. To add one, write its file and bind a key to ui.open(newX(ui)). Then list it in
// keyGroups, in keys_test.go, which puts its keys in the docs.
type screen interface {
	keys() []binding
	// load reads what the screen shows. It is called whenever the screen comes to the front.
	load() tea.Cmd
	draw(width, height int) view
}

// A screen may also implement any of these interfaces.
type (
	// inputHandler gets pastes, and the keys that have no binding, while isTyping is true.
	inputHandler interface {
		isTyping() bool
		handleInput(tea.Msg) tea.Cmd
	}
	// poller is polled while it is in front, unless pollInterval returns zero.
	poller interface {
		pollInterval() time.Duration
		poll() tea.Cmd
	}
	// resizeHandler has work to do when the terminal's size or colours change.
	resizeHandler interface{ onResize() tea.Cmd }
	// unsavedInputHolder may hold typed text that quitting would lose.
	unsavedInputHolder interface{ hasUnsavedInput() bool }
	// closer has something to release when it leaves the stack.
	closer interface{ close() }
)

// view is what a screen draws. appModel adds the hint bar.
type view struct {
	// breadcrumbs is the left side of the top row, and badge is its right side.
	breadcrumbs []string
	badge       line
	body        []line
	// status is the row under the body, unless there is a notice to show.
	status line
}

// chromeRows counts the rows around the body: the top row, the status row and the hint bar.
const chromeRows = 3

const smallestWidth, smallestHeight = 30, 10

// appModel is the Bubble Tea model.
type appModel struct {
	ctx   context.Context
	app   *app.App
	theme theme
	send  func(tea.Msg)

	width, height int
	stack         []screen
	dialog        *dialog
	// notice is the response to the last key. The next key clears it.
	notice line
	// chatInputs holds the text typed in each flow's chat, by project.Key.
	chatInputs map[string]*chatInput

	// pendingFetches counts the fetches that are under way.
	pendingFetches int
	// queuedInput holds the keys that arrive meanwhile, so that each acts on the result of the one before it.
	queuedInput []tea.Msg
	task        *task
	// runningTasks is read-locked by each task, so that quitting can wait for them to clean up.
	runningTasks sync.RWMutex

	// ticking and polling mean that a tick or a poll is under way.
	ticking, polling bool
	tickCount        int
	sinceLastPoll    time.Duration
	// resumeStore ends the pause that withStorePaused began.
	resumeStore func()
}

func newAppModel(ctx context.Context, a *app.App, t theme) *appModel {
	return &appModel{ctx: ctx, app: a, theme: t, resumeStore: func() {}, chatInputs: map[string]*chatInput{}}
}

func (ui *appModel) front() screen { return ui.stack[len(ui.stack)-1] }

func (ui *appModel) bodyHeight() int { return ui.height - chromeRows }

// pageSize is how far the page keys move.
func (ui *appModel) pageSize() int { return max(ui.bodyHeight()-4, 1) }

// open puts a screen in front.
func (ui *appModel) open(s screen) tea.Cmd {
	ui.stack = append(ui.stack, s)
	return s.load()
}

// back returns to the screen behind.
func (ui *appModel) back() tea.Cmd {
	ui.popScreen()
	return ui.front().load()
}

// replace opens a screen in place of the one in front.
func (ui *appModel) replace(s screen) tea.Cmd {
	ui.popScreen()
	return ui.open(s)
}

func (ui *appModel) popScreen() {
	if c, ok := ui.front().(closer); ok {
		c.close()
	}
	ui.stack = ui.stack[:len(ui.stack)-1]
}

func (ui *appModel) close() {
	ui.resumeStore()
	ui.runningTasks.Lock()
	defer ui.runningTasks.Unlock()
	for len(ui.stack) > 0 {
		ui.popScreen()
	}
}

func (ui *appModel) showSuccess(message string) { ui.notice = join(good.of("✓ "), plain.of(message)) }

func (ui *appModel) showWarning(message string) { ui.notice = caution.of("! " + message) }

// copyToClipboard sends text to the clipboard of the user's own machine. The terminal never confirms that it took
// it.
func (ui *appModel) copyToClipboard(what, content string) tea.Cmd {
	ui.showSuccess("Sent " + what + " to your clipboard (the terminal must allow OSC 52)")
	return tea.SetClipboard(content)
}

func (ui *appModel) Init() tea.Cmd {
	return tea.Batch(ui.front().load(), tea.RequestBackgroundColor)
}

func (ui *appModel) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case resultMsg:
		cmd = msg()
	case tea.KeyPressMsg, tea.PasteMsg:
		if pressed, isKey := msg.(tea.KeyPressMsg); isKey &&
			pressed.String() == "ctrl+c" && ui.isBusy() && ui.unsavedInputWarning() == "" {
			return ui, tea.Quit
		}
		ui.queuedInput = append(ui.queuedInput, msg)
	case tea.WindowSizeMsg:
		ui.width, ui.height = msg.Width, msg.Height
		cmd = ui.onResize()
	case tea.BackgroundColorMsg:
		ui.theme.background = msg.Color
		cmd = ui.onResize()
	case tea.ColorProfileMsg:
		ui.theme.has256Colours = msg.Profile >= colorprofile.ANSI256
		ui.theme.colourless = msg.Profile < colorprofile.ANSI
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeUnicodeCore {
			ui.theme.graphemeClusters = !msg.Value.IsNotRecognized() && !msg.Value.IsPermanentlyReset()
		}
	case tea.ResumeMsg:
		ui.resumeStore()
	}
	cmds := []tea.Cmd{cmd}
	for len(ui.queuedInput) > 0 && !ui.isBusy() {
		next := ui.queuedInput[0]
		ui.queuedInput = ui.queuedInput[1:]
		cmds = append(cmds, ui.dispatchInput(next))
		if ui.task != nil && ui.task.shown && ui.dialog == nil {
			ui.showTask() // Another dialog had replaced the task's.
		}
	}
	return ui, tea.Batch(append(cmds, ui.scheduleTick())...)
}

func (ui *appModel) onResize() tea.Cmd {
	if r, ok := ui.front().(resizeHandler); ok {
		return r.onResize()
	}
	return nil
}

// activeInput returns the dialog or screen that is taking text, or nil if none is.
func (ui *appModel) activeInput() inputHandler {
	var top any = ui.front()
	if ui.dialog != nil {
		top = ui.dialog
	}
	if t, ok := top.(inputHandler); ok && t.isTyping() {
		return t
	}
	return nil
}

func (ui *appModel) dispatchInput(msg tea.Msg) tea.Cmd {
	ui.notice = nil
	if pressed, isKey := msg.(tea.KeyPressMsg); isKey {
		if pressed.Mod.Contains(tea.ModAlt) && (ui.activeInput() == nil || !slices.Contains(editingKeys, pressed.String())) {
			return ui.escapeThen(withoutAlt(pressed))
		}
		if b, bound := findBinding(slices.Concat(ui.screenKeys(), ui.globalKeys()), pressed.String()); bound {
			if b.disabledReason != "" {
				ui.showWarning(b.disabledReason)
				return nil
			}
			return b.do()
		}
	}
	if t := ui.activeInput(); t != nil {
		return t.handleInput(msg)
	}
	return nil
}

// editingKeys are the alt keys that keep their meaning in a text field, and are not read as esc and a key.
// alt+enter is among them because it starts a new line in other programs.
var editingKeys = []string{
	"alt+b", "alt+f", "alt+d", "alt+left", "alt+right", "alt+backspace", "alt+delete", "alt+enter",
}

// escapeThen handles alt+key as esc followed by that key, since a slow link delivers both in the same way.
func (ui *appModel) escapeThen(next tea.KeyPressMsg) tea.Cmd {
	cmd := ui.dispatchInput(tea.KeyPressMsg{Code: tea.KeyEscape})
	// If esc raised a question, such as whether to discard a form, the key must not answer it before it is seen.
	if ui.dialog == nil {
		ui.queuedInput = slices.Insert(ui.queuedInput, 0, tea.Msg(next))
	}
	return cmd
}

func (ui *appModel) screenKeys() []binding {
	if ui.dialog != nil {
		return ui.dialog.keys()
	}
	return ui.front().keys()
}

func (ui *appModel) globalKeys() []binding {
	onScreen := ui.dialog == nil
	typing := ui.activeInput() != nil
	quit := "quit"
	if run, ok := ui.front().(interface{ running() bool }); ok && run.running() && ui.width >= 100 {
		quit = "quit (the run goes on)"
	}
	back := "back"
	if _, onSuite := ui.front().(*suiteScreen); onSuite && ui.width >= 100 {
		back = "projects"
	}
	return []binding{
		key("esc", "Go back", ui.back).hint(back).activeIf(onScreen && len(ui.stack) > 1),
		key("?", "Show the keys", ui.showHelp).hint("help").activeIf(onScreen && !typing),
		key("f1", "Show the keys, also while typing", ui.showHelp).activeIf(onScreen),
		key("q", "Quit; runs go on", ui.quit).hint(quit).activeIf(onScreen && !typing),
		key("ctrl+c", "Quit, also while typing", ui.quit),
		key("ctrl+z", "Suspend; fg brings proctor back", ui.suspend),
		key("ctrl+l", "Draw the screen again", func() tea.Cmd { return tea.ClearScreen }),
	}
}

// unsavedInputWarning describes the typed text that quitting would lose. It returns "" if there is none.
func (ui *appModel) unsavedInputWarning() string {
	for _, s := range ui.stack {
		if d, ok := s.(unsavedInputHolder); ok && d.hasUnsavedInput() {
			return "It has not been saved."
		}
	}
	for _, i := range ui.chatInputs {
		if i.hasUnsentText() {
			return "The chat of " + i.projectName + " holds an instruction that has not been answered."
		}
	}
	return ""
}

func (ui *appModel) quit() tea.Cmd {
	const question = "Quit and lose what you typed?"
	if ui.unsavedInputWarning() == "" || ui.dialog != nil && ui.dialog.title == question {
		return tea.Quit
	}
	return ui.confirm(question, ui.unsavedInputWarning(), "quit", func() tea.Cmd { return tea.Quit })
}

func (ui *appModel) suspend() tea.Cmd {
	return ui.withStorePaused(tea.Suspend)
}

// withStorePaused runs a command during which this process may be suspended. If it held the store's lock at that
// moment, every run would have to wait. resumeStore ends the pause.
func (ui *appModel) withStorePaused(cmd tea.Cmd) tea.Cmd {
	return fetch(ui, func() (func(), error) { return ui.app.Store.Pause(), nil }, func(resume func()) tea.Cmd {
		ui.resumeStore = resume
		return cmd
	})
}

func (ui *appModel) View() tea.View {
	frame, caret := ui.theme.paint(ui.frameRows())
	return tea.View{Content: frame, Cursor: caret, AltScreen: true}
}

// frameRows lays out the whole terminal: the top row, the screen with any dialog over it, the status row and the
// hint bar.
func (ui *appModel) frameRows() []line {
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
	breadcrumbs := make([]line, len(v.breadcrumbs))
	for i, part := range v.breadcrumbs {
		breadcrumbs[i] = plain.of(part)
	}
	own := ui.screenKeys()
	global := ui.globalKeys()
	room := ui.width - 2
	if taken, _ := findBinding(own, "esc"); taken.label != "" {
		global = global[1:]
	}
	if ui.width < sideBySideWidth {
		own = withPaneKeyFirst(own)
	}
	if ui.dialog != nil {
		own = nil // A dialog shows its keys itself.
	}
	top := justify(join(heading.of("proctor  "), joinWith(" › ", breadcrumbs...)), v.badge, room)
	return slices.Concat(indented([]line{top}), body,
		indented([]line{v.status.clip(room), hintBar(hints(own), hints(global), room)}))
}
