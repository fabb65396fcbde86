package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
)

// confirm asks a question on the terminal; anything but yes is no.
func (std *streams) confirm(ctx context.Context, question string) bool {
	_, _ = fmt.Fprint(std.err, text.Clean(question)+" [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(std.in).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}

// readInput reads a text file that the user named, or standard input for "-".
// ctrl+c ends the wait for a terminal or a pipe.
func (std *streams) readInput(ctx context.Context, path string, limit int64) (string, error) {
	var source string
	done := make(chan error, 1)
	go func() {
		var err error
		if path == "-" {
			source, err = text.Read(std.in, "standard input", limit)
		} else {
			source, err = text.ReadFile(path, limit)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return source, app.BadInput(err)
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func readPlanOrFlow(ctx context.Context, std *streams, path string) (plan string, parsed *flow.Flow, err error) {
	source, err := std.readInput(ctx, path, flow.MaxFileSize)
	if err != nil {
		return "", nil, err
	}
	return project.ReadSource(path, source)
}
