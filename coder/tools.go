package coder

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	defaultCommandTime = 2 * time.Minute
	maxCommandTime     = 10 * time.Minute
	defaultReadLines   = 400
)

// A toolbox holds the builtin coder's tools. Each works through a program in
// the sandbox, never in this process, so that none can reach more than the shell.
type toolbox struct {
	place   Place
	canEdit bool
	// liveOutput returns a writer for what the running call prints.
	liveOutput func() io.WriteCloser
	// started holds the shell commands, whose background processes live until close.
	started []*sandbox.Process
}

type shellArguments struct {
	Command string `json:"command" jsonschema:"A shell script"`
	Timeout int    `json:"timeout_seconds,omitempty" jsonschema:"0 means 120; at most 600"`
}

type readArguments struct {
	Path  string `json:"path"`
	From  int    `json:"from_line,omitempty" jsonschema:"The first line is 1"`
	Lines int    `json:"lines,omitempty" jsonschema:"0 means 400"`
}

type searchArguments struct {
	Pattern string `json:"pattern" jsonschema:"An extended regular expression"`
	Path    string `json:"path,omitempty" jsonschema:"A file or folder; empty means the working folder"`
}

type editArguments struct {
	Path string `json:"path"`
	Old  string `json:"old,omitempty" jsonschema:"Text that occurs exactly once in the file; empty to make a new file"`
	New  string `json:"new" jsonschema:"The text to put in its place"`
}

type tool struct {
	provider.Tool
	run func(ctx context.Context, arguments string) (callResult, error)
}

func newTool[T any](name, description string, run func(context.Context, T) (callResult, error)) tool {
	return tool{
		Tool: provider.Tool{Name: name, Description: description, Parameters: llm.SchemaFor[T]()},
		run: func(ctx context.Context, source string) (callResult, error) {
			arguments, err := llm.Decode[T](source)
			if err != nil {
				return callResult{}, fmt.Errorf("invalid arguments: %w", err)
			}
			return run(ctx, arguments)
		},
	}
}

func (b *toolbox) tools() []tool {
	tools := []tool{
		newTool(store.ShellTool, "Run a shell command, and get its output and exit status.", b.shell),
		newTool("read", "Read lines of a text file.", b.read),
		newTool("search", "Find the lines that match a pattern, in all text files of a folder.", b.search),
	}
	if b.canEdit {
		tools = append(tools, newTool("edit", "Replace a piece of text in a file, or make a new file.", b.edit))
	}
	return tools
}

func (b *toolbox) definitions() []provider.Tool {
	var offered []provider.Tool
	for _, each := range b.tools() {
		offered = append(offered, each.Tool)
	}
	return offered
}

// run returns an error only if the task must end. Any other failure becomes the call's result, so that the model
// can correct it.
func (b *toolbox) run(ctx context.Context, call provider.ToolCall) (callResult, error) {
	tools := b.tools()
	i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == call.Name })
	if i < 0 {
		return unfinishedResult(fmt.Sprintf("there is no tool %q", call.Name)), nil
	}
	result, err := tools[i].run(ctx, call.Arguments)
	switch {
	case ctx.Err() != nil:
		return callResult{}, context.Cause(ctx)
	case err != nil:
		return unfinishedResult(err.Error()), nil
	}
	return result, nil
}

func (b *toolbox) close() {
	for _, process := range b.started {
		go process.Stop()
	}
	for _, process := range b.started {
		process.Stop()
	}
}

func withCommandTime(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was stopped after %s", limit))
}

// shellPath prefers bash, because models write bash syntax by habit.
func shellPath() string {
	if path, err := exec.LookPath("bash"); err == nil {
		return path
	}
	return "/bin/sh"
}

// shell gives the command a terminal for its output but not a controlling one,
// so that a password prompt fails at once instead of waiting.
func (b *toolbox) shell(ctx context.Context, a shellArguments) (callResult, error) {
	limit := defaultCommandTime
	if a.Timeout > 0 {
		limit = time.Duration(min(a.Timeout, int(maxCommandTime.Seconds()))) * time.Second
	}
	ctx, cancel := withCommandTime(ctx, limit)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	ours, theirs, err := openTerminal()
	if err != nil {
		return callResult{}, err
	}
	defer func() { _ = theirs.Close() }()
	process, err := sandbox.Start(b.place.Policy, sandbox.Command{
		Args: []string{shellPath(), "-c", a.Command}, Dir: b.place.Dir, Stdout: theirs, Stderr: theirs,
		Env: append(slices.Clone(b.place.Env), "TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "SYSTEMD_PAGER=cat"),
	})
	if err != nil {
		return callResult{}, errors.Join(err, ours.Close())
	}
	b.started = append(b.started, process)

	// A background process may keep the terminal open, so a mark ends the command's output.
	mark := []byte(rand.Text())
	output := text.LimitedBuffer{Limit: MaxOutput}
	copied := make(chan struct{})
	watched := b.liveOutput()
	defer func() { _ = watched.Close() }()
	go func() {
		defer func() { _ = ours.Close() }()
		copyUntil(io.MultiWriter(&output, watched), ours, mark, func() { stop(errTooMuchOutput) })
		close(copied)
		_, _ = io.Copy(io.Discard, ours)
	}()
	exit, err := waitFor(ctx, process)
	_, markErr := theirs.Write(mark)
	_ = theirs.Close()
	if markErr != nil {
		process.Stop()
	}
	<-copied
	if err != nil {
		return callResult{}, fmt.Errorf("%w. Its output until then:\n%s", err, output.String())
	}
	return callResult{output: output.String(), exit: &exit, cut: output.Cut}, nil
}

// copyUntil copies what comes before mark. It calls flooded once that passes maxStream.
func copyUntil(to io.Writer, from io.Reader, mark []byte, onTooMuch func()) {
	var pending []byte
	piece := make([]byte, 32<<10)
	total := 0
	for {
		n, err := from.Read(piece)
		pending = append(pending, piece[:n]...)
		if before, _, found := bytes.Cut(pending, mark); found || err != nil {
			_, _ = to.Write(before)
			return
		}
		// The end may be the start of the mark.
		safeEnd := max(0, len(pending)-len(mark))
		for !bytes.HasPrefix(mark, pending[safeEnd:]) {
			safeEnd++
		}
		_, _ = to.Write(pending[:safeEnd])
		pending = append(pending[:0], pending[safeEnd:]...)
		total += n
		if total > maxStream {
			onTooMuch()
		}
	}
}

// runScript runs a fixed script with arguments. An exit status above maxExit is an error.
func (b *toolbox) runScript(
	ctx context.Context, script string, maxExit int, input []byte, args ...string,
) (callResult, error) {
	ctx, cancel := withCommandTime(ctx, defaultCommandTime)
	defer cancel()
	output := text.LimitedBuffer{Limit: MaxOutput}
	exit, err := b.place.run(ctx, append([]string{"/bin/sh", "-c", script, "sh"}, args...), input, &output)
	if err == nil && exit > maxExit {
		err = errors.New(strings.TrimSpace(output.String()))
	}
	return callResult{output: output.String(), cut: output.Cut}, err
}

func (b *toolbox) read(ctx context.Context, a readArguments) (callResult, error) {
	const script = `awk -v from="$2" -v lines="$3" 'NR >= from + lines { exit 1 } NR >= from { print NR "\t" $0 }' <"$1"; status=$?
[ $status = 1 ] && [ -f "$1" ] && echo "[the file goes on]" && exit
exit $status`
	return b.runScript(ctx, script, 0, nil, a.Path, fmt.Sprint(max(1, a.From)),
		fmt.Sprint(cmp.Or(max(0, a.Lines), defaultReadLines)))
}

func (b *toolbox) search(ctx context.Context, a searchArguments) (callResult, error) {
	const script = `exec grep -rnIE --exclude-dir=.git --exclude-dir=node_modules -e "$1" -- "$2"`
	// Status 2 may mean one unreadable file among many; grep's message is in the output.
	return b.runScript(ctx, script, 2, nil, a.Pattern, cmp.Or(a.Path, "."))
}

func (b *toolbox) edit(ctx context.Context, a editArguments) (callResult, error) {
	if redact.HasMask(a.New) {
		return callResult{},
			errors.New("the new text holds a masked secret, which would replace the real one; edit around it")
	}
	if a.Old == "" {
		return b.runScript(ctx, `set -C; mkdir -p -- "$(dirname -- "$1")" && cat >"$1"`, 0, []byte(a.New), a.Path)
	}
	file, err := b.runScript(ctx, `cat <"$1"`, 0, nil, a.Path)
	if err != nil {
		return callResult{}, err
	}
	if file.cut {
		return callResult{}, fmt.Errorf("the file is larger than %s", text.Size(MaxOutput))
	}
	// The model sees every file with LF line ends, so its edit to a CRLF file is converted.
	crlfCount := strings.Count(file.output, "\r\n")
	isCRLF := crlfCount > 0 && crlfCount == strings.Count(file.output, "\n")
	if isCRLF && !strings.Contains(a.Old+a.New, "\r") {
		a.Old = strings.ReplaceAll(a.Old, "\n", "\r\n")
		a.New = strings.ReplaceAll(a.New, "\n", "\r\n")
	}
	if count := strings.Count(file.output, a.Old); count != 1 {
		return callResult{}, fmt.Errorf("the old text occurs %s in the file, and must occur once", text.Count(count, "time"))
	}
	return b.runScript(ctx, `cat >"$1"`, 0, []byte(strings.Replace(file.output, a.Old, a.New, 1)), a.Path)
}
