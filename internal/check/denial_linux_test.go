package check

import (
	"os/exec"
	"testing"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
)

func TestAPassInSpiteOfADeniedWriteIsBlocked(t *testing.T) {
	t.Parallel()
	if level, why := sandbox.Detect(); level != sandbox.Mount {
		t.Skip(why)
	}
	dir := t.TempDir()
	prepare := exec.Command("/bin/sh", "-ec", `mkdir -p out/debug; cp /bin/echo app; cp /bin/echo out/debug/app
		echo 'cannot create a: Read-only file system, Permission denied' > old.log
		printf '#!/bin/sh\ncp /bin/true app\n./app "$@"\n' > both; chmod +x both`)
	prepare.Dir = dir
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	const blocked = "blocked `writable: true`"
	for source, want := range map[string]string{
		`{run: 'cp /bin/true app; ./app ok', contains: [ok]}`:         blocked,
		`{run: 'cp /bin/true app; ./app app', contains: [app]}`:       blocked,
		`{run: 'cp /bin/true app; ./app --read-only'}`:                blocked,
		`{run: 'cp /bin/true app || true; ./app'}`:                    blocked,
		`{run: 'cp /bin/true app; ! grep -q x /dev/null'}`:            blocked,
		`{run: 'cp /bin/true app; exit 2', exit: 2}`:                  blocked,
		`{run: 'cp /bin/true app; echo $?; ./app'}`:                   blocked,
		`{run: './both ok', expect: [{equals: ok}]}`:                  blocked,
		`{run: 'cd out && mkdir new 2>&1 | tail -1'}`:                 blocked,
		`{run: 'rm old.log | cat', expect: [{not_contains: secret}]}`: blocked,
		`{run: 'echo new > old.log; grep -c create old.log'}`:         blocked,
		`{run: 'cp /bin/true app 2>/dev/null; ./app'}`:                "blocked ./app was not rebuilt",
		`{run: 'cp /bin/true app 2>/dev/null; cd out; ../app'}`:       "blocked ../app was not rebuilt",
		`{run: 'touch out/debug/.lock 2>/dev/null; out/debug/app'}`:   "blocked out/debug/app was not rebuilt",

		`{run: 'touch a', exit: 1}`:                                       "passed",
		`{run: 'cd out; echo trying; touch a', exit: 1}`:                  "passed",
		`{run: '! touch a'}`:                                              "passed",
		`{run: 'touch a || echo refused', contains: [refused]}`:           "passed",
		`{run: 'touch a; test $? = 1'}`:                                   "passed",
		`{run: 'if touch a; then exit 1; fi; ls'}`:                        "passed",
		`{run: 'touch a; ls', contains: [cannot touch]}`:                  "passed",
		`{run: 'touch a | cat', expect: [{matches: 'Read-only|denied'}]}`: "passed",
		`{run: 'touch a 2>&1 | grep -E "Read-only|denied"'}`:              "passed",
		`{run: 'cat old.log >&2; touch "$TMPDIR/a"; mkdir -p out; ls'}`:   "passed",
		`{run: 'mkdir __pycache__; cat old.log'}`:                         "passed",
		`{run: 'touch a 2>&1 | sed "s/^/warning: /"; ./app'}`:             "passed",
		`{run: 'touch a 2>/dev/null; ./app'}`:                             "passed",
	} {
		checks, err := flow.ParseChecks("- " + source)
		if err != nil {
			t.Fatal(err)
		}
		for _, level := range []sandbox.Level{sandbox.Mount, sandbox.Landlock} {
			place := coder.Place{
				Dir: dir, Env: []string{"PATH=/usr/bin:/bin"},
				Policy: sandbox.Policy{Level: level, ReadOnly: []string{dir}, RunDir: t.TempDir()},
			}
			r := New(func(s string) string { return s }, nil, nil)
			wantResult(t, string(level)+" "+source, r.Run(t.Context(), Task{Check: checks[0], Place: place}), want)
		}
	}
}
