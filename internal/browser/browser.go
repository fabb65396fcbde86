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
	// Policy confines Chromium. Its TempDir, whose path must be short, takes the sockets, downloads and profile.
	Policy sandbox.Policy
	Env    []string
	// Mask hides secrets. It is applied before text is cut or escaped, after which a secret would not be recognised.
	Mask func(string) string
	// Headers, if set, gives those to add to a request. A Reader needs it.
	Headers func(address string) http.Header
}

// Browser is a run's browser. Chromium starts on first use.
type Browser struct {
	options Options
	// dir holds the commands, sockets, downloads and screenshots. Steps can write there, so links must not lead out of it.
	dir *os.Root

	starting sync.Mutex
	running  *chromium

	mu sync.Mutex
	// sessions pass from one step to the next.
	sessions map[string]*session
	// offered holds the sessions that parallel steps began, until Gather.
	offered map[string]offer
	serial  int
}

type offer struct {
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
	b := &Browser{options: o, dir: dir, sessions: map[string]*session{}, offered: map[string]offer{}}
	if err := b.installCommands(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot install the browser command: %w", err), dir.Close())
	}
	return b, nil
}

// A step's own Chromium needs a folder that it can write, and cannot build its sandbox inside proctor's.
const ownChromium = `#!/bin/sh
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
			if err := b.dir.WriteFile("bin/"+name, fmt.Appendf(nil, ownChromium, text.ShellWord(program)), 0o700); err != nil {
				return err
			}
		}
	}
	return b.dir.Symlink(self, "bin/"+client.Name)
}

// path gives the full path of a name in the browser's folder.
func (b *Browser) path(name string) string { return filepath.Join(b.dir.Name(), name) }

// next returns a number that this browser has not given before.
func (b *Browser) next() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.serial++
	return b.serial
}

// chromium returns the running Chromium, and starts one if there is none.
func (b *Browser) chromium(ctx context.Context) (c *chromium, err error) {
	b.starting.Lock()
	defer b.starting.Unlock()
	if b.running != nil && b.running.alive.Err() == nil {
		return b.running, nil
	}
	if b.running != nil {
		b.running.stop()
	}
	b.running, err = launch(ctx, b.options)
	return b.running, err
}

// Describe starts Chromium, and says which it is and how it is confined.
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

// Gather ends a group of parallel steps. The sessions that they began go on to later steps.
func (b *Browser) Gather() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, offer := range b.offered {
		b.sessions[name] = offer.session
	}
	clear(b.offered)
}

// Close ends Chromium and all its processes. Every step must have been closed.
func (b *Browser) Close() {
	b.starting.Lock()
	defer b.starting.Unlock()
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
