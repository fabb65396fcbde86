package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
)

const (
	maxRoutesBytes = 16 << 20
	maxErrorLength = 300
)

// commandRoutes runs the routes command. Its error completes "the routes command …".
func (r *run) commandRoutes(ctx context.Context, s *worker.Session) ([]string, error) {
	checkouts, err := project.Checkouts(ctx, r.app, r.Project, s.Say)
	if err != nil {
		return nil, fmt.Errorf("could not start: %w", err)
	}
	place, err := r.app.Place(r.Project, s.ID(), checkouts, r.sandboxLevel)
	if err != nil {
		return nil, fmt.Errorf("could not start: %w", err)
	}
	s.Progress("running the routes command")
	limit := r.app.Settings.Timeouts.Check
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than %s", limit))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	output := &boundedOutput{stop: stop}
	stderrPath := filepath.Join(place.Policy.RunDir, "routes.stderr")
	exit, err := coder.Shell(ctx, place, "exec 2>"+text.ShellWord(stderrPath)+"\n"+r.settings.RoutesCommand, output)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, fmt.Errorf("was stopped: %w", err)
	}
	if exit != 0 {
		printed := text.Head(text.Line(s.Safe(readHead(stderrPath))), maxErrorLength)
		return nil, errors.New(strings.TrimSuffix(fmt.Sprintf("exited with status %d: %s", exit, printed), ": "))
	}
	routes, others := parseRoutes(output.String())
	if len(others) > 0 {
		s.Notice(fmt.Sprintf("Ignored %s from the routes command, such as %q: a route starts with / or http.",
			text.Count(len(others), "line"), text.Head(s.Safe(others[0]), maxErrorLength)))
	}
	if len(routes) == 0 && len(others) > 0 {
		return nil, errors.New("printed no route")
	}
	return routes, nil
}

// parseRoutes separates the routes from other lines, such as the banner of a package script.
func parseRoutes(output string) (routes, others []string) {
	for line := range strings.Lines(text.Clean(strings.TrimPrefix(output, "\uFEFF"))) {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '#':
		case line[0] == '/' || strings.HasPrefix(line, "http://") || strings.HasPrefix(line, "https://"):
			routes = append(routes, line)
		default:
			others = append(others, line)
		}
	}
	return routes, others
}

func readHead(path string) string {
	const maxBytes = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, maxBytes))
	return string(start)
}

// boundedOutput collects a command's output, and stops the command once that passes maxRoutesBytes.
type boundedOutput struct {
	buffer strings.Builder
	stop   context.CancelCauseFunc
}

func (o *boundedOutput) String() string { return o.buffer.String() }

func (o *boundedOutput) Write(p []byte) (int, error) {
	if o.buffer.Len()+len(p) > maxRoutesBytes {
		o.stop(fmt.Errorf("it printed more than %s", text.Size(maxRoutesBytes)))
		return len(p), nil
	}
	return o.buffer.Write(p)
}
