// Package repo fetches and copies the repositories under test, runs git in them, and detects whether they changed.
package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/proctor-qa/proctor/internal/text"
)

// silenceLimit is how long git may print nothing before it is killed. Transfers print progress, so only a stalled
// server reaches it.
const silenceLimit = 2 * time.Minute

// locationVariables would point git at another repository, as they do inside a git hook.
var locationVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
}

// Environment returns this process's environment, without the variables that would point git at another repository.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(locationVariables, name)
	})
}

// Git runs git in dir and returns its output unchanged. It never prompts, runs
// no hooks, and fails with git's own reason.
func Git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silenceLimit, func() { cancel(fmt.Errorf("no answer for %s", silenceLimit)) })
	defer watchdog.Stop()
	stdout := &watchedBuffer{watchdog: watchdog}
	stderr := &watchedBuffer{watchdog: watchdog}

	cmd := exec.CommandContext(ctx, "git",
		append([]string{"-C", dir, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Env = append(Environment(), "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=",
		"SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C")
	cmd.Stdout, cmd.Stderr = stdout, stderr
	// With no terminal of its own, ssh cannot ask for a password either.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second

	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.buffer.String(), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not installed; install it and try again")
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	default:
		return stdout.buffer.String(), fmt.Errorf("git %s: %s (%w)",
			args[0], text.Tail(text.Line(stderr.buffer.String()), 600), err)
	}
}

// GitLine is like Git, for a command that prints one line. The line end is removed.
func GitLine(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := Git(ctx, dir, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// GitPaths is like Git, for a command that prints paths, each ended by NUL.
func GitPaths(ctx context.Context, dir string, args ...string) ([]string, error) {
	out, err := Git(ctx, dir, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

type watchedBuffer struct {
	buffer   bytes.Buffer
	watchdog *time.Timer
}

func (w *watchedBuffer) Write(p []byte) (int, error) {
	w.watchdog.Reset(silenceLimit)
	return w.buffer.Write(p)
}
