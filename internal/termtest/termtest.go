// Package termtest runs a program on a pseudo-terminal and reads its screen
// through a terminal emulator. It is for tests only.
package termtest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// patience is how long a test waits for the screen. It is a deadline, not a measure.
const patience = 90 * time.Second

// Options describes the terminal. The zero value is 120x40, and answers queries.
type Options struct {
	Width, Height int
	// Silent leaves every query unanswered, as some terminals do.
	Silent bool
	// Prepare may set the emulator up, such as with a light background.
	Prepare func(*vt.Emulator)
}

// Terminal is a program with its screen.
type Terminal struct {
	t   testing.TB
	cmd *exec.Cmd
	pty *os.File
	// changed is signalled after output; drained is closed after the last.
	changed, drained chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	output   bytes.Buffer
}

// Start runs cmd, and ends it with the test.
func Start(t testing.TB, cmd *exec.Cmd, o Options) *Terminal {
	t.Helper()
	if o.Width == 0 {
		o.Width, o.Height = 120, 40
	}
	term := &Terminal{
		t: t, cmd: cmd, emulator: vt.NewEmulator(o.Width, o.Height),
		changed: make(chan struct{}, 1), drained: make(chan struct{}),
	}
	if o.Prepare != nil {
		o.Prepare(term.emulator)
	}
	cmd.Env = append([]string{"TERM=xterm-256color"}, cmd.Env...)
	var err error
	term.pty, err = pty.StartWithSize(cmd, size(o.Width, o.Height))
	if err != nil {
		t.Fatal(err)
	}
	var replies io.Writer = term.pty
	if o.Silent {
		replies = io.Discard
	}
	go func() {
		_, _ = io.Copy(replies, term.emulator)
		_, _ = io.Copy(io.Discard, term.emulator)
	}()
	go term.read()
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
		_ = term.pty.Close()
		_ = term.emulator.InputPipe().(io.Closer).Close()
	})
	return term
}

func size(width, height int) *pty.Winsize {
	return &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}
}

func (term *Terminal) read() {
	defer close(term.drained)
	buffer := make([]byte, 64<<10)
	for {
		n, err := term.pty.Read(buffer)
		term.mu.Lock()
		term.output.Write(buffer[:n])
		_, _ = term.emulator.Write(buffer[:n])
		term.mu.Unlock()
		select {
		case term.changed <- struct{}{}:
		default:
		}
		if err != nil {
			return
		}
	}
}

var namedKeys = map[string]string{
	"enter": "\r", "tab": "\t", "shift+tab": "\x1b[Z", "space": " ", "backspace": "\x7f", "f1": "\x1bOP",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "pgup": "\x1b[5~", "pgdown": "\x1b[6~",
	// A bare escape byte and the key after it would be read as alt and that key.
	"esc": "\x1b[27u",
}

// Press sends keys in one write, as a slow link delivers them. A key is a
// character, a name such as "enter", or "ctrl+" and a letter.
func (term *Terminal) Press(keys ...string) *Terminal {
	term.t.Helper()
	var all strings.Builder
	for _, key := range keys {
		if letter, isControl := strings.CutPrefix(key, "ctrl+"); isControl {
			all.WriteByte(letter[0] & 0x1f)
		} else if sequence, named := namedKeys[key]; named {
			all.WriteString(sequence)
		} else if len([]rune(key)) == 1 {
			all.WriteString(key)
		} else {
			term.t.Fatalf("there is no key %q", key)
		}
	}
	return term.Type(all.String())
}

// Type sends text as it is.
func (term *Terminal) Type(text string) *Terminal {
	term.t.Helper()
	if _, err := term.pty.WriteString(text); err != nil {
		term.t.Fatalf("%v; the screen:\n%s", err, term.Screen())
	}
	return term
}

// Paste sends text as a bracketed paste.
func (term *Terminal) Paste(text string) *Terminal {
	term.t.Helper()
	return term.Type("\x1b[200~" + text + "\x1b[201~")
}

// Resize changes the window.
func (term *Terminal) Resize(width, height int) *Terminal {
	term.t.Helper()
	term.Inspect(func(e *vt.Emulator) { e.Resize(width, height) })
	if err := pty.Setsize(term.pty, size(width, height)); err != nil {
		term.t.Fatal(err)
	}
	return term
}

// Inspect gives sole use of the emulator, for its cells and modes.
func (term *Terminal) Inspect(look func(*vt.Emulator)) {
	term.mu.Lock()
	defer term.mu.Unlock()
	look(term.emulator)
}

// Screen is the text that is on show.
func (term *Terminal) Screen() (screen string) {
	term.Inspect(func(e *vt.Emulator) { screen = e.String() })
	return screen
}

// Output is every byte that the program has written.
func (term *Terminal) Output() (output string) {
	term.Inspect(func(*vt.Emulator) { output = term.output.String() })
	return output
}

// Until waits until the screen is as wanted, or ends the test.
func (term *Terminal) Until(what string, holds func(screen string) bool) *Terminal {
	term.t.Helper()
	deadline := time.After(patience)
	for ended := false; !holds(term.Screen()); {
		if ended {
			term.t.Fatalf("gave up waiting for %s; the screen:\n%s", what, term.Screen())
		}
		select {
		case <-term.changed:
		case <-term.drained:
			ended = true
		case <-deadline:
			ended = true
		}
	}
	return term
}

// See waits until all the texts are on the screen at once.
func (term *Terminal) See(texts ...string) *Terminal {
	term.t.Helper()
	return term.Until(strings.Join(texts, " | "), func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// Lose waits until the text is not on the screen.
func (term *Terminal) Lose(text string) *Terminal {
	term.t.Helper()
	return term.Until("the end of "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}

// Process is the program, for signals.
func (term *Terminal) Process() *os.Process { return term.cmd.Process }

// Wait waits for the program's end and its last output, and returns its exit code.
func (term *Terminal) Wait() int {
	term.t.Helper()
	select {
	case <-term.drained:
	case <-time.After(patience):
		term.t.Fatalf("the program did not end; the screen:\n%s", term.Screen())
	}
	if err := term.cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		term.t.Fatal(err)
	}
	return term.cmd.ProcessState.ExitCode()
}
