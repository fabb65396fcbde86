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
	ordersFD   = 3
	reportsFD  = 4
	watchFD    = 5

	// grace is how long a process may take to end once asked.
	grace = 2 * time.Second
	// orphanPoll is how often daemons are looked for where they cannot be adopted.
	orphanPoll = 500 * time.Millisecond
	// maxKillRounds bounds the wait for a process that cannot die, as on a dead network mount.
	maxKillRounds = 1000
)

// An order tells the keeper what to run. It comes over a pipe, whose closing
// tells the keeper to stop, even if the sender was killed.
type order struct {
	Level      Level
	Rules      rules
	Args, Env  []string
	Dir        string
	Terminal   bool
	StopSignal syscall.Signal

	Daemons, WatchBind, WatchConnect bool
}

// The keeper sends one report when the program has started, and one when it has ended.
type report struct {
	Failure string
	Exit    int
}

// Taking over in init makes every binary that links this package its own
// keeper, test binaries too. It also keeps the keeper on the main thread, which
// matters because capabilities belong to a thread.
func init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		keep()
		// Not os.Exit, whose hooks would write into the program's output.
		syscall.Exit(0)
	}
}

func keep() {
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportsFD)
	syscall.CloseOnExec(watchFD)
	orders, reports := os.NewFile(ordersFD, "orders"), gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	var work order
	if gob.NewDecoder(orders).Decode(&work) != nil {
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	pid, err := launch(work)
	// A report fails only if the caller is dead, and the orders pipe tells that too.
	if err != nil {
		_ = reports.Encode(report{Failure: err.Error()})
		return
	}
	_ = reports.Encode(report{})

	ended, childless := make(chan struct{}), make(chan struct{})
	go func() {
		outlived := false
		reap(pid, func(exit int) {
			if outlived = work.Daemons && exit == 0; !outlived {
				_ = reports.Encode(report{Exit: exit})
			}
			close(ended)
		})
		if outlived {
			for !adoptsOrphans && len(leftovers()) > 0 {
				time.Sleep(orphanPoll)
			}
			_ = reports.Encode(report{})
		}
		close(childless)
	}()
	go func() {
		_, _ = io.Copy(io.Discard, orders)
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
		_ = syscall.Kill(-pid, work.StopSignal)
		closedWithin(ended, grace)
	}
	killLeftovers(childless)
}

func launch(work order) (pid int, err error) {
	program := &exec.Cmd{
		Path: work.Args[0], Args: work.Args, Dir: work.Dir,
		// Never nil, which would mean the keeper's own.
		Env:   append([]string{}, work.Env...),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: work.Terminal, Ctty: 1},
	}
	if err := confine(work, program); err != nil {
		return 0, fmt.Errorf("cannot set up the sandbox (%s): %w", work.Level, err)
	}
	if _, err := os.Stat(work.Dir); err != nil {
		return 0, fmt.Errorf("cannot enter the working folder: %w", err)
	}
	offerWatch(work)
	if err := program.Start(); err != nil {
		return 0, fmt.Errorf("cannot start %s: %w", work.Args[0], err)
	}
	return program.Process.Pid, nil
}

// reap collects children, adopted ones too, until there are none.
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
	closedWithin(childless, grace)
	for range maxKillRounds {
		left := leftovers()
		if len(left) == 0 && closedWithin(childless, 0) {
			return
		}
		signalAll(left, syscall.SIGKILL)
		pause()
	}
}

// descendants lists the processes below one.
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

func pause() { time.Sleep(5 * time.Millisecond) }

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
