package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

// streams are a command's standard input, output and error. Commands read and write nothing else.
type streams struct {
	in       io.Reader
	out, err io.Writer
}

// onTerminal reports whether a person is at both ends.
func (std *streams) onTerminal() bool {
	return term.IsTerminal(descriptor(std.in)) && term.IsTerminal(descriptor(std.out)) && os.Getenv("TERM") != "dumb"
}

// width is the terminal's, in columns. It is an error if the output is no terminal.
func (std *streams) width() (int, error) {
	width, _, err := term.GetSize(descriptor(std.out))
	return width, err
}

// descriptor is -1 for a stream that is not a file.
func descriptor(stream any) int {
	if file, ok := stream.(*os.File); ok {
		return int(file.Fd())
	}
	return -1
}
