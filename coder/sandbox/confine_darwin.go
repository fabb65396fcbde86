package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

var levels = []Level{Seatbelt, None}

func bestLevel() (Level, string) {
	if err := probeLevel(Seatbelt); err != nil {
		return None, fmt.Sprintf("sandbox-exec does not work here, as happens inside another sandbox (%v)", err)
	}
	return Seatbelt, ""
}

func keeperCommand(Level) (*exec.Cmd, error) {
	self, err := os.Executable()
	return &exec.Cmd{Path: self, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}, err
}

func confine(request keeperRequest, program *exec.Cmd) error {
	program.Env = append(program.Env, keeperMark())
	if request.Level == Seatbelt {
		program.Path = sandboxExec
		program.Args = slices.Concat([]string{sandboxExec}, seatbeltArgs(request.Rules), program.Args)
	}
	return nil
}
