package evidence

import (
	"archive/zip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

var specFile = regexp.MustCompile(`"(title|file)": "(\w+\.spec\.ts)"`)

// largeRun repeats the recorded run main, with its retries, passes and attachments. Each round is
// another part of one shop: its own files, test ids, addresses and session. Each trace gains
// the pictures that the recordings leave out.
func largeRun(b *testing.B, rounds int) string {
	dir, recorded := b.TempDir(), recordings+"/main/"
	head, rest, _ := strings.Cut(string(must(os.ReadFile(recorded+"report.json"))), "\n  \"suites\": [")
	suites, tail, _ := strings.Cut(rest, "\n  ],\n  \"errors\"")
	picture := make([]byte, 200<<10)
	must(rand.NewChaCha8([32]byte{}).Read(picture))
	var all []string
	for round := range rounds {
		part := fmt.Sprintf("%c%c", 'g'+round/20, 'g'+round%20)
		vary := strings.NewReplacer("add-to-", part+"-add-to-", "notice", part+"-notice",
			"/api/", "/api/"+part+"/", "pear-2268", fmt.Sprint("pear-", 1000+round))
		all = append(all,
			specFile.ReplaceAllString(strings.ReplaceAll(vary.Replace(suites), "/test-results/", "/test-results/"+part+"/"),
				`"$1": "`+part+`/$2"`))
		for _, file := range must(filepath.Glob(recorded + "test-results/*/*")) {
			to := filepath.Join(dir, "test-results", part, strings.TrimPrefix(file, recorded+"test-results/"))
			if filepath.Ext(file) != ".zip" {
				write(b, to, string(must(os.ReadFile(file))))
				continue
			}
			members := map[string]string{"resources/page.jpeg": string(picture)}
			original := must(zip.OpenReader(file))
			for _, member := range original.File {
				members[member.Name] = vary.Replace(string(must(io.ReadAll(must(member.Open())))))
			}
			_ = original.Close()
			writeZip(b, to, members)
		}
	}
	return write(b, dir+"/report.json", head+`"suites": [`+strings.Join(all, ",")+`], "errors"`+tail)
}

// BenchmarkPack500 reads, groups and packs 510 distinct failures, each with its trace.
func BenchmarkPack500(b *testing.B) {
	file := largeRun(b, 34)
	for b.Loop() {
		p := collect(b, file, shop, Policy{})
		p.BuildBatches(nil, 96<<10)
		tests := 0
		for _, g := range p.Groups {
			tests += len(g.Tests)
		}
		if tests != 510 || len(p.Groups) < 100 || p.Notices != nil {
			b.Fatalf("%d tests in %d groups; %q", tests, len(p.Groups), p.Notices)
		}
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err == nil && runtime.GOOS == "linux" {
		b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MB")
	}
}
