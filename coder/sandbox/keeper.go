package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const (
	keeperName = "proctor-sandbox"
	requestFD  = 3
	reportsFD  = 4
	watchFD    = 5

	// stopGrace is how long a process may take to end once it is asked to.
	stopGrace = 2 * time.Second
	// orphanPoll is how often the keeper looks for daemons, on a system where it cannot adopt them.
	orphanPoll = 500 * time.Millisecond
	// maxKillRounds bounds the wait for a process that cannot die, as on a dead network mount.
	maxKillRounds = 1000
)

// A keeperRequest tells the keeper what to run. It comes over a pipe. When that pipe closes, even because the
// sender was killed, the keeper stops.
type keeperRequest struct {
	Level      Level
	Rules      rules
	Args, Env  []string
	Dir        string
	Terminal   bool
	StopSignal syscall.Signal

	Daemons, WatchBind, WatchConnect, WatchWrites bool
}

// A keeperReport is sent once when the program has started, and once when it has ended.
type keeperReport struct {
	Failure string
	Exit    int
}

// Taking over in init makes every binary that links this package its own
// keeper, test binaries too. It also keeps the keeper on the main thread, which
// matters because capabilities belong to a thread.
func init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		runKeeper()
		// os.Exit would run hooks that write into the program's output.
		syscall.Exit(0)
	}
}

func runKeeper() {
	syscall.CloseOnExec(requestFD)
	syscall.CloseOnExec(reportsFD)
	syscall.CloseOnExec(watchFD)
	requestReader := os.NewFile(requestFD, "orders")
	reports := gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	var request keeperRequest
	if gob.NewDecoder(requestReader).Decode(&request) != nil {
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	pid, err := startProgram(request)
	// Sending a report fails only if the caller is dead, which the closed request pipe shows too.
	if err != nil {
		_ = reports.Encode(keeperReport{Failure: err.Error()})
		return
	}
	_ = reports.Encode(keeperReport{})

	ended := make(chan struct{})
	childless := make(chan struct{})
	go func() {
		waitForDaemons := false
		reap(pid, func(exit int) {
			waitForDaemons = request.Daemons && exit == 0
			if !waitForDaemons {
				_ = reports.Encode(keeperReport{Exit: exit})
			}
			close(ended)
		})
		if waitForDaemons {
			for !adoptsOrphans && len(leftovers()) > 0 {
				time.Sleep(orphanPoll)
			}
			_ = reports.Encode(keeperReport{})
		}
		close(childless)
	}()
	go func() {
		_, _ = io.Copy(io.Discard, requestReader)
		stop <- syscall.SIGTERM
	}()

	if adoptsOrphans {
		select {
		case <-childless:
			return
		case <-stop:
		}
	} else {
		<-stop
	}
	if !closedWithin(ended, 0) {
		_ = syscall.Kill(-pid, request.StopSignal)
		closedWithin(ended, stopGrace)
	}
	killLeftovers(childless)
}

func startProgram(request keeperRequest) (pid int, err error) {
	program := &exec.Cmd{
		Path: request.Args[0], Args: request.Args, Dir: request.Dir,
		// A nil Env would pass on the keeper's own environment.
		Env:   append([]string{}, request.Env...),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: request.Terminal, Ctty: 1},
	}
	if err := confine(request, program); err != nil {
		return 0, fmt.Errorf("cannot set up the sandbox (%s): %w", request.Level, err)
	}
	if _, err := os.Stat(request.Dir); err != nil {
		return 0, fmt.Errorf("cannot enter the working folder: %w", err)
	}
	installWatchFilter(request)
	if err := program.Start(); err != nil {
		return 0, fmt.Errorf("cannot start %s: %w", request.Args[0], err)
	}
	return program.Process.Pid, nil
}

// reap waits for children, including adopted ones, until there are none. It calls ended when the program itself
// ends.
func reap(program int, ended func(exit int)) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == program && status.Signaled():
			ended(128 + int(status.Signal()))
			program = 0
		case pid == program:
			ended(status.ExitStatus())
			program = 0
		}
	}
}

func killLeftovers(childless <-chan struct{}) {
	if adoptsOrphans && closedWithin(childless, time.Millisecond) {
		return
	}
	signalAll(leftovers(), syscall.SIGTERM)
	closedWithin(childless, stopGrace)
	for range maxKillRounds {
		left := leftovers()
		if len(left) == 0 && closedWithin(childless, 0) {
			return
		}
		signalAll(left, syscall.SIGKILL)
		sleepBetweenKills()
	}
}

// descendants lists the processes below the given one.
func descendants(of int) []int {
	children := map[int][]int{}
	for pid, parent := range parents() {
		children[parent] = append(children[parent], pid)
	}
	found := children[of]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // It may have ended by itself.
	}
}

func sleepBetweenKills() { time.Sleep(5 * time.Millisecond) }

func closedWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	default:
	}
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
