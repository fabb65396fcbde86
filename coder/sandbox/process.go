package sandbox

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// Command is a program to start.
type Command struct {
	// Args starts with the program's path, which is not looked up.
	Args []string
	Dir  string
	// Env is the whole environment. The sandbox adds TMPDIR, and its ssh wrappers to PATH.
	Env []string
	// A nil stream is the null device.
	Stdin, Stdout, Stderr *os.File
	// Terminal makes Stdout the program's controlling terminal.
	Terminal bool
	// StopSignal asks the program to end. The default is SIGTERM.
	StopSignal syscall.Signal
}

// Process is a started program, with everything that it starts in turn.
// All of it ends when Stop is called or the calling process dies.
type Process struct {
	keeper   *exec.Cmd
	lifeline *os.File
	stop     sync.Once
	ended    chan struct{}
	exit     int
	err      error
}

// Start runs a command under a policy. The caller must call Stop.
func Start(policy Policy, command Command) (*Process, error) {
	if !slices.Contains(levels, policy.Level) {
		return nil, fmt.Errorf("this system has no sandbox level %q", policy.Level)
	}
	if len(command.Args) == 0 {
		return nil, errors.New("the command names no program")
	}
	work := order{
		Level: policy.Level, Args: command.Args, Dir: command.Dir,
		Terminal: command.Terminal, StopSignal: cmp.Or(command.StopSignal, syscall.SIGTERM), Daemons: policy.Daemons,
	}
	var err error
	if work.Dir == "" {
		if work.Dir, err = os.Getwd(); err != nil {
			return nil, err
		}
	}
	if work.Env, err = prepareRunDir(policy, command.Env); err != nil {
		return nil, fmt.Errorf("cannot prepare the run's folder: %w", err)
	}
	if policy.Level != None {
		if work.Rules, err = policy.rules(cmp.Or(lookup(command.Env, "HOME"), os.Getenv("HOME"))); err != nil {
			return nil, err
		}
	}
	if policy.Watch != nil {
		return startWatched(work, command, policy.Watch)
	}
	return startKeeper(work, command)
}

func startWatched(work order, command Command, watch *Watch) (*Process, error) {
	work.WatchBind, work.WatchConnect = watch.Bind != nil, watch.Connect != nil
	// No other program may be started between making the pair and marking it.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	ours, keepers := os.NewFile(uintptr(pair[0]), "watch"), os.NewFile(uintptr(pair[1]), "watch")
	defer func() { _, _ = ours.Close(), keepers.Close() }()
	process, err := startKeeper(work, command, keepers)
	if err == nil {
		watch.listen(ours, process.keeper.Process.Pid)
	}
	return process, err
}

func startKeeper(work order, command Command, more ...*os.File) (*Process, error) {
	keeper, err := keeperCommand(work.Level)
	if err != nil {
		return nil, err
	}
	orders, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reports, reporter, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, orders.Close(), lifeline.Close())
	}
	keeper.Args, keeper.Dir = []string{keeperName}, "/"
	// The keeper starts unconfined, so it takes nothing from the step's environment.
	keeper.Env = []string{"GOMAXPROCS=1"}
	keeper.ExtraFiles = append([]*os.File{orders, reporter}, more...)
	if command.Stdin != nil {
		keeper.Stdin = command.Stdin
	}
	if command.Stdout != nil {
		keeper.Stdout = command.Stdout
	}
	if command.Stderr != nil {
		keeper.Stderr = command.Stderr
	}
	err = keeper.Start()
	_, _ = orders.Close(), reporter.Close()
	if err != nil {
		_, _ = lifeline.Close(), reports.Close()
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}

	process := &Process{keeper: keeper, lifeline: lifeline, ended: make(chan struct{})}
	// If the keeper is gone, the missing report says so.
	_ = gob.NewEncoder(lifeline).Encode(work)
	decoder := gob.NewDecoder(reports)
	if _, err := readReport(decoder); err != nil {
		process.Stop()
		_ = reports.Close()
		return nil, err
	}
	go func() {
		process.exit, process.err = readReport(decoder)
		_ = reports.Close()
		close(process.ended)
	}()
	return process, nil
}

func readReport(decoder *gob.Decoder) (exit int, err error) {
	var r report
	if decoder.Decode(&r) != nil {
		return -1, errors.New("the process that keeps the sandbox was killed")
	}
	if r.Failure != "" {
		return -1, errors.New(r.Failure)
	}
	return r.Exit, nil
}

// Wait returns the program's exit status, which is 128 plus the signal's
// number if a signal ended it. What the program left running lives until Stop.
func (p *Process) Wait() (exit int, err error) {
	<-p.ended
	return p.exit, p.err
}

// Stop ends the program and everything it started, politely at first, and
// returns when all are gone. It may be called more than once, from any goroutine.
func (p *Process) Stop() {
	p.stop.Do(func() {
		_ = p.lifeline.Close()
		_ = p.keeper.Wait() // Wait reports a keeper that failed.
	})
}

// KillMarked kills every process whose environment holds entry, given as
// NAME=value, apart from the caller.
func KillMarked(entry string) {
	// A process may fork between being listed and being killed.
	for range maxKillRounds {
		marked := withVariable(entry)
		if len(marked) == 0 {
			return
		}
		signalAll(marked, syscall.SIGKILL)
		pause()
	}
}

func withVariable(entry string) []int {
	var marked []int
	for pid := range parents() {
		if pid != os.Getpid() && slices.Contains(environmentOf(pid), entry) {
			marked = append(marked, pid)
		}
	}
	return marked
}
