package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/chromedp/cdproto"
	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/text"
)

// ProgramVariable names the Chromium to use.
const ProgramVariable = "PROCTOR_BROWSER"

const startLimit = time.Minute

// ErrUnavailable means that no Chromium was found, or that it did not start.
var ErrUnavailable = errors.New("no browser")

// ErrCrashed means that Chromium, or the process of one of its pages, died.
var ErrCrashed = errors.New("the browser crashed or was killed")

var programNames = []string{
	"chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
	"chromium-headless-shell", "chrome-headless-shell",
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

// launchScript gives Chromium a home folder that it can write to. It also moves the pipe to descriptors 3 and 4,
// since the sandbox passes on only the standard streams.
const launchScript = `export HOME="$PWD" XDG_CONFIG_HOME="$PWD" XDG_CACHE_HOME="$PWD" XDG_DATA_HOME="$PWD"
exec "$0" "$@" 3<&0 4>&1 </dev/null >&2`

var chromiumFlags = []string{
	"--headless", "--remote-debugging-pipe", "--no-startup-window",
	"--enable-automation", "--mute-audio", "--hide-scrollbars",
	// The scripts in page/ read roles and names from Chromium through this.
	"--enable-blink-features=ComputedAccessibilityInfo",
	// Without this, a machine with no mouse would get a site's styles for touch screens.
	"--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
	// These turn off Chromium's own requests to Google.
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run", "--no-pings",
	"--disable-default-apps", "--disable-extensions", "--disable-component-extensions-with-background-pages",
	"--disable-client-side-phishing-detection", "--disable-domain-reliability",
	"--disable-breakpad", "--disable-field-trial-config",
	// No flag turns off these two requests, so they are given an address that leads nowhere.
	"--component-updater=url-source=data:,", `--gaia-config-contents={"urls":{"list_accounts_url":{"url":"data:,"}}}`,
	"--allow-browser-signin=false",
	"--disable-features=Translate,OptimizationHints,MediaRouter,AutofillServerCommunication,NetworkTimeServiceQuerying," +
		"HttpsUpgrades,PaintHolding,SpareRendererForSitePerProcess," +
		// Drawing the window's own controls, which nobody sees, would take half of the start-up time.
		"WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,PreloadTopChromeWebUI",
	// Every tab runs at full speed, and nothing waits for a person.
	"--disable-background-timer-throttling",
	"--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
	"--disable-ipc-flooding-protection", "--disable-hang-monitor",
	"--disable-popup-blocking", "--disable-prompt-on-repost",
	"--disable-back-forward-cache", "--disable-smooth-scrolling", "--allow-pre-commit-input",
	"--password-store=basic", "--use-mock-keychain", "--disable-dev-shm-usage", "--force-color-profile=srgb",
}

// preferences makes a PDF a download, since no command can read Chromium's viewer.
const preferences = `{"plugins": {"always_open_pdf_externally": true}}`

// Find returns the path of the user's Chromium. The error wraps ErrUnavailable, and says what to install.
func Find() (string, error) {
	names := programNames
	named := os.Getenv(ProgramVariable)
	if named != "" {
		names = []string{named}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	if named != "" {
		return "",
			fmt.Errorf("%w: %s is %q, which is not a program; install Chromium, and name it there or unset the variable",
				ErrUnavailable, ProgramVariable, named)
	}
	return "", fmt.Errorf("%w: install Chromium (apt install chromium) or Google Chrome, or name one in %s",
		ErrUnavailable, ProgramVariable)
}

// chromium is one running browser.
type chromium struct {
	endpoint
	process *sandbox.Process
	version string
	// ownSandbox is set if pages also run in Chromium's own sandbox.
	ownSandbox bool

	// stateMu guards everything that events change: these maps, and the sessions and tabs in them.
	stateMu  sync.Mutex
	sessions map[cdp.BrowserContextID]*session
	tabs     map[target.SessionID]*tab
}

// launch starts Chromium in proctor's sandbox. Chromium's own sandbox is used too, if the system allows it.
func launch(ctx context.Context, o Options) (c *chromium, err error) {
	program, err := Find()
	if err != nil {
		return nil, err
	}
	if os.Geteuid() != 0 {
		c, err = startChromium(ctx, o, program, true)
		if err == nil {
			return c, nil
		}
	}
	c, err = startChromium(ctx, o, program, false)
	if err == nil || ctx.Err() != nil {
		return c, err
	}
	return nil, fmt.Errorf("%w: %s did not start (%s); install a Chromium or Chrome that is not a snap, and name it in %s",
		ErrUnavailable, program, err.Error(), ProgramVariable)
}

func startChromium(ctx context.Context, o Options, program string, ownSandbox bool) (*chromium, error) {
	home, err := os.MkdirTemp(o.Policy.TempDir, "chromium-")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(home+"/profile/Default", 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(home+"/profile/Default/Preferences", []byte(preferences), 0o600); err != nil {
		return nil, err
	}
	log, err := os.CreateTemp(home, "log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	commands, toChromium, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromChromium, replies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, commands.Close(), toChromium.Close())
	}
	pipe := chromedp.NewPipeConn(fromChromium, toChromium)

	args := slices.Concat([]string{"/bin/sh", "-c", launchScript, program, "--user-data-dir=" + home + "/profile"},
		chromiumFlags)
	policy := o.Policy
	switch {
	case !ownSandbox:
		args = append(args, "--no-sandbox")
	case runtime.GOOS == "linux":
		// Chromium's sandbox writes its user map there.
		policy.Writable = append(slices.Clone(policy.Writable), "/proc")
	}
	process, err := sandbox.Start(policy, sandbox.Command{
		Args: args, Dir: home, Env: o.Env, Stdin: commands, Stdout: replies, Stderr: log,
		// The profile is thrown away, so Chromium needs no time to save it.
		StopSignal: syscall.SIGKILL,
	})
	_ = commands.Close()
	_ = replies.Close()
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}

	c := &chromium{
		process: process, ownSandbox: ownSandbox,
		sessions: map[cdp.BrowserContextID]*session{}, tabs: map[target.SessionID]*tab{},
	}
	c.stateMu.Lock()
	c.connection = connect(pipe, c.onEvent)
	c.stateMu.Unlock()
	if err := c.handshake(ctx); err != nil {
		c.stop()
		logText, _ := text.ReadFile(log.Name(), 1<<20)
		if lines := strings.Split(strings.TrimSpace(logText), "\n"); logText != "" && errors.Is(err, ErrCrashed) {
			err = errors.New(text.Head(text.Line(lines[len(lines)-1]), 300))
		}
		return nil, err
	}
	return c, nil
}

func (c *chromium) handshake(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("no answer within %s", startLimit))
	defer cancel()
	version, err := call(ctx, c.endpoint, cdpbrowser.GetVersion, cdp.Empty{})
	if err != nil {
		return err
	}
	c.version = version.Product
	return do(ctx, c.endpoint, target.SetAutoAttach, autoAttachParams("page"))
}

// autoAttachParams makes Chromium pause each new target of a kind until proctor listens to its events.
func autoAttachParams(kind string) target.SetAutoAttachParams {
	return target.SetAutoAttachParams{
		AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true), Filter: target.Filter{{Type: kind}},
	}
}

func (c *chromium) stop() {
	c.process.Stop()
	_ = c.pipe.Close()
}

func (c *chromium) onEvent(message *cdproto.Message) {
	c.stateMu.Lock()
	defer c.stateMu.Unlock()
	owner := c.tabs[message.SessionID]
	on(message, target.AttachedToTarget, func(event target.EventAttachedToTarget) {
		attached := endpoint{c.connection, event.SessionID}
		switch s := c.sessions[event.TargetInfo.BrowserContextID]; {
		case owner != nil:
			c.tabs[event.SessionID] = owner
			owner.addFrameProcess(attached, event.TargetInfo)
		case s != nil:
			c.tabs[event.SessionID] = s.addTab(attached, event.TargetInfo)
		}
	})
	on(message, target.DetachedFromTarget, func(event target.EventDetachedFromTarget) {
		c.failPendingCalls(event.SessionID)
		if t := c.tabs[event.SessionID]; t != nil {
			delete(c.tabs, event.SessionID)
			t.detach(event.SessionID)
		}
	})
	if owner != nil {
		owner.onEvent(endpoint{c.connection, message.SessionID}, message)
		return
	}
	for _, s := range c.sessions {
		s.onDownloadEvent(message)
	}
}
