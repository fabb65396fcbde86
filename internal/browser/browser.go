// Package browser drives the user's Chromium for a run: it answers the
// `browser` command of each step, and reads pages for the site check.
package browser

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/browser/client"
	"github.com/proctor-qa/proctor/internal/text"
)

// Options says where Chromium runs.
type Options struct {
	// Policy confines Chromium. Its TempDir holds the sockets, downloads and profile. That path must be short, since
	// a socket's path is limited in length.
	Policy sandbox.Policy
	Env    []string
	// Mask hides secrets. It is applied before text is cut or escaped, after which a secret would not be recognised.
	Mask func(string) string
	// Headers, if set, returns the headers to add to a request. A Reader requires it.
	Headers func(address string) http.Header
}

// Browser is a run's browser. Chromium starts on first use.
type Browser struct {
	options Options
	// dir holds the commands, sockets, downloads and screenshots. Steps can write there, so it is an os.Root: a link
	// must not lead out of it.
	dir *os.Root

	chromiumMu sync.Mutex
	running    *chromium

	mu sync.Mutex
	// sessions holds the sessions, by name, that pass from one step to the next.
	sessions map[string]*session
	// parallelSessions holds the sessions that parallel steps began, until EndParallelGroup moves them to sessions.
	parallelSessions map[string]parallelSession
	serial           int
}

type parallelSession struct {
	session *session
	step    int
}

// New prepares a browser. The caller must call Close, and remove the policy's TempDir.
func New(o Options) (*Browser, error) {
	if err := os.MkdirAll(o.Policy.TempDir, 0o700); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(o.Policy.TempDir, "browser-")
	if err != nil {
		return nil, err
	}
	dir, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	b := &Browser{options: o, dir: dir, sessions: map[string]*session{}, parallelSessions: map[string]parallelSession{}}
	if err := b.installCommands(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot install the browser command: %w", err), dir.Close())
	}
	return b, nil
}

// chromiumWrapper is the script that a step gets when it starts a Chromium of its own. That Chromium needs folders
// that it can write to, and cannot create its own sandbox inside proctor's.
const chromiumWrapper = `#!/bin/sh
XDG_CONFIG_HOME="$TMPDIR/config" XDG_DATA_HOME="$TMPDIR/data" exec %s --no-sandbox "$@"
`

func (b *Browser) installCommands() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := b.dir.Mkdir("bin", 0o700); err != nil {
		return err
	}
	for _, name := range programNames {
		if program, err := exec.LookPath(name); err == nil && !filepath.IsAbs(name) {
			if err := b.dir.WriteFile("bin/"+name,
				fmt.Appendf(nil, chromiumWrapper, text.ShellWord(program)), 0o700); err != nil {
				return err
			}
		}
	}
	return b.dir.Symlink(self, "bin/"+client.Name)
}

// path returns the full path of a name in the browser's folder.
func (b *Browser) path(name string) string { return filepath.Join(b.dir.Name(), name) }

// nextSerial returns a number that is unique within this browser.
func (b *Browser) nextSerial() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.serial++
	return b.serial
}

// chromium returns the running Chromium, and starts one if there is none.
func (b *Browser) chromium(ctx context.Context) (c *chromium, err error) {
	b.chromiumMu.Lock()
	defer b.chromiumMu.Unlock()
	if b.running != nil && b.running.alive.Err() == nil {
		return b.running, nil
	}
	if b.running != nil {
		b.running.stop()
	}
	b.running, err = launch(ctx, b.options)
	return b.running, err
}

// Describe starts Chromium, and returns its version and how it is confined.
func (b *Browser) Describe(ctx context.Context) (string, error) {
	c, err := b.chromium(ctx)
	if err != nil {
		return "", err
	}
	if c.ownSandbox {
		return c.version + ", with its own sandbox too", nil
	}
	return c.version + ", without its own sandbox", nil
}

// EndParallelGroup ends a group of parallel steps, and makes the sessions that they began available to later steps.
func (b *Browser) EndParallelGroup() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, begun := range b.parallelSessions {
		b.sessions[name] = begun.session
	}
	clear(b.parallelSessions)
}

// Close ends Chromium and all its processes. Every step must have been closed.
func (b *Browser) Close() {
	b.chromiumMu.Lock()
	defer b.chromiumMu.Unlock()
	if b.running != nil {
		b.running.stop()
		b.running = nil
	}
	_ = b.dir.Close()
}

// withCommands puts the browser's commands first on env's PATH.
func (b *Browser) withCommands(env []string) []string {
	path := "/usr/local/bin:/usr/bin:/bin"
	for _, entry := range env {
		if value, found := strings.CutPrefix(entry, "PATH="); found {
			path = value
		}
	}
	return append(slices.Clone(env), "PATH="+b.path("bin")+":"+path)
}
