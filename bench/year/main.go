//go:build linux

// Command year measures what long use costs: a run in a full store beside one in an
// empty store, and the disk and memory that the rounds of a large site check take.
//
//	CGO_ENABLED=0 go build -o proctor . && go run ./bench/year
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/bench/internal/measure"
	"github.com/proctor-qa/proctor/store"
)

var (
	proctor = flag.String("proctor", "./proctor", "the proctor `program`")
	rounds  = flag.Int("rounds", 31, "runs of each kind in each store; the median counts")
	parts   = flag.String("parts", "runs,disk,memory", "what to measure")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	*proctor, err = filepath.Abs(*proctor)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "year-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	known := map[string]func(dir string) error{"runs": compareStores, "disk": measureDisk, "memory": measureMemory}
	for part := range strings.SplitSeq(*parts, ",") {
		if known[part] == nil {
			return fmt.Errorf("there is no part %q; use runs, disk or memory", part)
		}
		if err := known[part](dir); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

// user is the home folder of one user of proctor.
type user string

func newUser(dir string) (user, error) {
	home, err := os.MkdirTemp(dir, "home")
	if err != nil {
		return "", err
	}
	return user(home), os.Mkdir(filepath.Join(home, "repo"), 0o700)
}

func (u user) path(name string) string { return filepath.Join(string(u), name) }
func (u user) store() *store.Store     { return store.Open(u.path("data")) }

func (u user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(*proctor, args...)
	cmd.Dir, cmd.Env = u.path("repo"), []string{
		"HOME=" + string(u), "PROCTOR_DATA_DIR=" + u.path("data"), "PATH=/usr/bin:/bin",
	}
	return cmd
}

func (u user) do(args ...string) error {
	if output, err := u.command(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("proctor %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return nil
}

// measure makes sure that the command's run ended as wanted, so that no failure is timed.
func (u user) measure(want store.Status, args ...string) (measure.Usage, error) {
	output, err := os.Create(u.path("output"))
	if err != nil {
		return measure.Usage{}, err
	}
	defer func() { _ = output.Close() }()
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = output, os.Stderr
	before, _ := u.store().Run("last") // There may be none.
	usage, err := measure.Run(cmd)
	last, lastErr := u.store().Run("last")
	if err = cmp.Or(err, lastErr); err == nil && (last.ID == before.ID || last.Status != want) {
		err = fmt.Errorf("proctor %s made no run that %s; the last is %s: %s",
			strings.Join(args, " "), want, last.Status, last.Reason)
	}
	return usage, err
}

// bytes adds up the lengths of the files and folders in the data folder.
func (u user) bytes() (total int64) {
	_ = filepath.Walk(u.path("data"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}
