//go:build linux

// Command site compares `proctor site check` with lychee on Debian's PostgreSQL
// and Python manuals, served by nginx. The manuals link to other hosts, so it
// runs in a network namespace that has only loopback:
//
//	CGO_ENABLED=0 go build -o proctor . && go run ./bench/site -proctor ./proctor
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/proctor-qa/proctor/store"
)

const (
	address = "127.0.0.1:8001"
	origin  = "http://" + address
	copies  = 10
)

var (
	proctor  = flag.String("proctor", "./proctor", "the proctor `program`")
	lychee   = flag.String("lychee", "lychee", "the lychee `program`")
	rounds   = flag.Int("rounds", 5, "runs of each tool; the median counts")
	isolated = flag.Bool("isolated", false, "set by the benchmark once it is in its own network")

	manuals = []struct{ name, dir string }{
		{"postgresql", "/usr/share/doc/postgresql-doc-15/html"},
		{"python", "/usr/share/doc/python3.11/html"},
	}
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	run := isolate
	if *isolated {
		run = compare
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func isolate() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command("unshare",
		slices.Concat([]string{"-rn", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", self, "-isolated"}, os.Args[1:])...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

func compare() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "site\ttool\tCPU s\twall s\tpeak MB\tsum of RSS\trequests\tURLs\tCPU ratio")
	for _, manual := range manuals {
		rows, err := compareOn(manual.dir)
		if err != nil {
			return fmt.Errorf("%s: %w", manual.name, err)
		}
		for _, row := range rows {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", manual.name, row)
		}
	}
	return table.Flush()
}

func compareOn(manual string) ([]string, error) {
	dir, err := os.MkdirTemp("", "site-bench")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	stop, err := serve(dir, manual)
	if err != nil {
		return nil, err
	}
	defer stop()
	pages, err := listPages(dir, manual)
	if err != nil {
		return nil, err
	}

	check := func(start string) []string {
		return []string{*proctor, "site", "check", origin + start, "--skip", "external", "--json"}
	}
	commands := [][]string{
		{*lychee, "-n", "-f", "json", "--include", `^http://127\.0\.0\.1:`, "--exclude", ".*", "--files-from", pages,
			"--host-request-interval", "0ms", "--host-concurrency", "64", "--include-fragments"},
		check("/0/index.html"),
		check("/all.html"),
	}
	samples := make([][]sample, len(commands))
	for range *rounds {
		for i, command := range commands {
			s, output, err := takeSample(dir, command)
			if err == nil && command[0] == *proctor {
				err = ranToItsEnd(output)
			}
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	peer := median(samples[0])
	once := median(samples[1])
	tenfold := median(samples[2])
	return []string{
		fmt.Sprintf("lychee\t%s\t", peer),
		fmt.Sprintf("proctor\t%s\t%.2f of lychee", once, once.CPU.Seconds()/peer.CPU.Seconds()),
		fmt.Sprintf("proctor, %d copies\t%s\t%.1f of one copy", copies, tenfold, tenfold.CPU.Seconds()/once.CPU.Seconds()),
	}, nil
}

func ranToItsEnd(output []byte) error {
	var run store.Run
	if err := json.Unmarshal(output, &run); err != nil {
		return fmt.Errorf("proctor printed no result: %w", err)
	}
	if run.Status != store.Passed && run.Status != store.Failed {
		return fmt.Errorf("the check was %s: %s", run.Status, run.Reason)
	}
	return nil
}

func median(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.CPU, b.CPU) })
	return samples[len(samples)/2]
}

const nginxConfig = `user root; daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events { worker_connections 1024; }
http {
  include /etc/nginx/mime.types;
  log_format urls $request_uri;
  access_log requests.log urls;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server { listen ` + address + `; root www; }
}`

// serve puts the manual at /0/ to /9/, and links to them all from /all.html.
func serve(dir, manual string) (stop func(), err error) {
	root := filepath.Join(dir, "www")
	err = os.Mkdir(root, 0o755)
	index := "<!doctype html><title>Copies</title>"
	for i := range copies {
		index += fmt.Sprintf(`<a href="%d/index.html">%[1]d</a>`, i)
		err = errors.Join(err, os.Symlink(manual, filepath.Join(root, fmt.Sprint(i))))
	}
	err = errors.Join(err, os.WriteFile(filepath.Join(root, "all.html"), []byte(index), 0o644),
		os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(nginxConfig), 0o644))
	nginx := exec.Command("nginx", "-e", "stderr", "-p", dir, "-c", "nginx.conf")
	nginx.Stderr = os.Stderr
	if err = cmp.Or(err, nginx.Start()); err != nil {
		return nil, err
	}
	stop = func() { _ = errors.Join(nginx.Process.Kill(), nginx.Wait()) }
	for range 500 {
		if connection, err := net.Dial("tcp", address); err == nil {
			return stop, connection.Close()
		}
		time.Sleep(10 * time.Millisecond)
	}
	stop()
	return nil, errors.New("nginx did not start")
}

// listPages writes the list that lychee needs, since it does not crawl.
func listPages(dir, manual string) (file string, err error) {
	var list strings.Builder
	err = fs.WalkDir(os.DirFS(manual), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".html") {
			list.WriteString(origin + "/0/" + path + "\n")
		}
		return err
	})
	file = filepath.Join(dir, "pages.txt")
	return file, errors.Join(err, os.WriteFile(file, []byte(list.String()), 0o644))
}
