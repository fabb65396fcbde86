package tui

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/store"
)

func TestAPanicInWorkGivesTheTerminalBack(t *testing.T) {
	ui := newAppModel(t.Context(), &app.App{Store: store.Open(t.TempDir())}, theme{})
	ui.stack = []screen{&document{ui: ui, actions: []binding{key("x", "Break", func() tea.Cmd {
		return fetch(ui, func() (bool, error) { panic("a deliberate panic") }, nil)
	})}}}
	keys, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	screen := &onAltScreen{then: func() { _, _ = io.WriteString(keyboard, "x") }}
	_, err := tea.NewProgram(ui, tea.WithInput(keys), tea.WithOutput(screen),
		tea.WithWindowSize(80, 24), tea.WithoutSignalHandler()).Run()
	ui.close()
	if _, after, _ := strings.Cut(screen.written.String(),
		ansi.SetModeAltScreenSaveCursor); !errors.Is(err, tea.ErrProgramPanic) ||
		!strings.Contains(after, ansi.ResetModeAltScreenSaveCursor) {
		t.Fatalf("the program ended with %v, having written %q", err, after)
	}
}

// onAltScreen calls then once the app has taken the terminal.
type onAltScreen struct {
	written bytes.Buffer
	then    func()
}

func (w *onAltScreen) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(ansi.SetModeAltScreenSaveCursor)) {
		go w.then()
	}
	return w.written.Write(p)
}

func TestUneditedTextGoesBackAsItCame(t *testing.T) {
	ui := testModel(t)
	long := strings.Repeat("a\tline\n", 2*maxInputLines)
	in := newInput(ui, long, true)
	in.handleInput(tea.KeyPressMsg{Code: 'x', Text: "x"})
	if in.value() != long || ui.notice == nil {
		t.Fatalf("%d of %d bytes came back, with the notice %q", len(in.value()), len(long), ui.notice)
	}
}
