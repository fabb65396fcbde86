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

	"github.com/proctor-qa/proctor/internal/variable"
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
	keeper *exec.Cmd
	// requestPipe carries the request to the keeper. Closing it, as this process's death also does, stops the
	// keeper.
	requestPipe *os.File
	stop        sync.Once
	ended       chan struct{}
	exit        int
	err         error
}

// Start runs a command under a policy. The caller must call Stop.
func Start(policy Policy, command Command) (*Process, error) {
	if !slices.Contains(levels, policy.Level) {
		return nil, fmt.Errorf("this system has no sandbox level %q", policy.Level)
	}
	if len(command.Args) == 0 {
		return nil, errors.New("the command names no program")
	}
	request := keeperRequest{
		Level: policy.Level, Args: command.Args, Dir: command.Dir,
		Terminal: command.Terminal, StopSignal: cmp.Or(command.StopSignal, syscall.SIGTERM), Daemons: policy.Daemons,
	}
	var err error
	if request.Dir == "" {
		request.Dir, err = os.Getwd()
		if err != nil {
			return nil, err
		}
	}
	request.Env, err = prepareRunDir(policy, command.Env)
	if err != nil {
		return nil, fmt.Errorf("cannot prepare the run's folder: %w", err)
	}
	if policy.Level != None {
		request.Rules, err = policy.resolveRules(cmp.Or(variable.Get(command.Env, "HOME"), os.Getenv("HOME")))
		if err != nil {
			return nil, err
		}
	}
	if policy.Watch != nil {
		if policy.Watch.RefusedWrite != nil {
			policy.Watch.rules = request.Rules
			policy.Watch.readOnly = nil
			for _, folder := range policy.ReadOnly {
				policy.Watch.readOnly = append(policy.Watch.readOnly, resolve(folder))
			}
		}
		return startWatched(request, command, policy.Watch)
	}
	return startKeeper(request, command)
}

func startWatched(request keeperRequest, command Command, watch *Watch) (*Process, error) {
	request.WatchBind = watch.Bind != nil
	request.WatchConnect = watch.Connect != nil
	request.WatchWrites = watch.RefusedWrite != nil
	// No other program may be started until the pair is marked close-on-exec, or it would inherit the pair.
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
	ours := os.NewFile(uintptr(pair[0]), "watch")
	keeperEnd := os.NewFile(uintptr(pair[1]), "watch")
	defer func() { _, _ = ours.Close(), keeperEnd.Close() }()
	process, err := startKeeper(request, command, keeperEnd)
	if err == nil {
		watch.listen(ours, process.keeper.Process.Pid)
	}
	return process, err
}

func startKeeper(request keeperRequest, command Command, more ...*os.File) (*Process, error) {
	keeper, err := keeperCommand(request.Level)
	if err != nil {
		return nil, err
	}
	requestReader, requestWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reports, reportWriter, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requestReader.Close(), requestWriter.Close())
	}
	keeper.Args = []string{keeperName}
	keeper.Dir = "/"
	// The keeper starts unconfined, so it takes nothing from the step's environment.
	keeper.Env = []string{"GOMAXPROCS=1"}
	keeper.ExtraFiles = append([]*os.File{requestReader, reportWriter}, more...)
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
	_, _ = requestReader.Close(), reportWriter.Close()
	if err != nil {
		_, _ = requestWriter.Close(), reports.Close()
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}

	process := &Process{keeper: keeper, requestPipe: requestWriter, ended: make(chan struct{})}
	// If the keeper is gone, the missing report says so.
	_ = gob.NewEncoder(requestWriter).Encode(request)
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
	var r keeperReport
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

// Stop ends the program and everything that it started, with StopSignal first and SIGKILL after a grace period. It
// returns when all are gone, and may be called more than once, from any goroutine.
func (p *Process) Stop() {
	p.stop.Do(func() {
		_ = p.requestPipe.Close()
		_ = p.keeper.Wait() // Wait reports a keeper that failed.
	})
}

// KillMarked kills every process whose environment holds entry, given as
// NAME=value, apart from the caller.
func KillMarked(entry string) {
	// A process may fork between being listed and being killed.
	for range maxKillRounds {
		marked := processesWithVariable(entry)
		if len(marked) == 0 {
			return
		}
		signalAll(marked, syscall.SIGKILL)
		sleepBetweenKills()
	}
}

func processesWithVariable(entry string) []int {
	var marked []int
	for pid := range parents() {
		if pid != os.Getpid() && slices.Contains(environmentOf(pid), entry) {
			marked = append(marked, pid)
		}
	}
	return marked
}
