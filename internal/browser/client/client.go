// Package client is the `browser` command. It is proctor's own binary under that name, which sends its arguments to
// the run's browser and prints the answer.
//
// It runs and exits in init, so that a command does not wait for the rest of the program to be initialised. For the
// same reason it imports little, and uses syscall instead of net.
package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// Name is the command's name on a step's PATH.
const Name = "browser"

// SocketVariable holds the path of the step's socket.
const SocketVariable = "PROCTOR_BROWSER_SOCKET"

// Request is one command line.
type Request struct {
	Args []string
	// Dir is the folder that relative paths start from.
	Dir string
}

// Reply is what the command prints, and its exit status.
type Reply struct {
	Stdout, Stderr string
	Exit           int
}

func init() {
	if len(os.Args) == 0 || os.Args[0] != Name && !strings.HasSuffix(os.Args[0], "/"+Name) {
		return
	}
	dir, _ := os.Getwd() // Only an upload needs it, and its error names the missing file.
	reply, err := Send(os.Getenv(SocketVariable), Request{Args: os.Args[1:], Dir: dir})
	if err != nil {
		reply = Reply{Stderr: fmt.Sprintf("browser: %v\n", err), Exit: 1}
	}
	_, _ = os.Stdout.WriteString(reply.Stdout)
	_, _ = os.Stderr.WriteString(reply.Stderr)
	syscall.Exit(reply.Exit)
}

// Send has a step's browser carry out a command.
func Send(socket string, request Request) (reply Reply, err error) {
	if socket == "" {
		return reply, errors.New("this command works only inside a step of a run, which sets " + SocketVariable)
	}
	descriptor, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return reply, err
	}
	connection := os.NewFile(uintptr(descriptor), socket)
	defer func() { _ = connection.Close() }()
	if err := syscall.Connect(descriptor, &syscall.SockaddrUnix{Name: socket}); err != nil {
		return reply, fmt.Errorf("the step that this command belongs to has ended: %w", err)
	}
	if err := json.NewEncoder(connection).Encode(request); err != nil {
		return reply, err
	}
	if err := json.NewDecoder(connection).Decode(&reply); err != nil {
		return reply, fmt.Errorf("the run did not answer: %w", err)
	}
	return reply, nil
}
