package judge

import (
	"math/rand/v2"
	"strings"
	"testing"
)

const (
	diskTable  = "Filesystem Size Mounted on\n/dev/sda1 20G /\n"
	diskParsed = "[\n  {\n    \"filesystem\": \"/dev/sda1\",\n    \"mounted_on\": \"/\",\n    \"size\": 20\n  }\n]\n"
	parseDisks = "cat > $S/df.txt <<'EOF'\n" + diskTable + "EOF\ncat $S/df.txt; cat $S/df.txt | jc --df -p"
	findPairs  = `const found = []; for (const e of await boxes()) if (e.hit) found.push(e); console.log('overlapping pairs: ' + JSON.stringify(found))`
)

func uploads(label string) string {
	return `for T in 'first' 'second'; do ` + label + `; printf %s "$T" | curl -sT - $URL/f; curl -s $URL/f; echo; done`
}

func TestWhatWasReadBackHolds(t *testing.T) {
	for _, s := range []quoteCase{
		newQuoteCase("CREATE TABLE [t] (\n [age] INTEGER\n)", "[age] INTEGER",
			"sqlite-utils transform db t --type age integer; sqlite-utils schema db"),
		newQuoteCase(diskTable+diskParsed, `"mounted_on": "/",`, parseDisks),
		newQuoteCase(diskTable+diskParsed, `/dev/sda1`, parseDisks),
		newQuoteCase("== first\nfirst\n== second\nsecond\n", "first", uploads(`echo "== $T"`)),
		newQuoteCase("first\nfirst\nsecond\nsecond\n", "first", uploads(`echo "$T"`)),
		newQuoteCase("first: first\nsecond: second\n", "first", uploads(`printf '%s: ' "$T"`)),
		newQuoteCase("overlapping pairs: []\n", "overlapping pairs: []", `node -e "`+findPairs+`"`),
		newQuoteCase("overlapping pairs: []\n", "overlapping pairs: []",
			"cat > t.mjs <<'EOF'\n"+findPairs+"\nEOF", "node t.mjs"),
		newQuoteCase("name: Mug\n", "name: Mug", `N=Mug; curl -d "$N" $URL; N=$(curl $URL); echo "name: $N"`),
		newQuoteCase("got: Mug\n", "got: Mug", `show() { echo "got: $1"; }; show "$(curl -d Mug $URL)"`),
		newQuoteCase("total=2500\n", "total=2500", `p=$(curl $URL); echo total=$((p*2))`),
		newQuoteCase("diff=0\n", "diff=0", `echo "diff=$(( $(curl $A) - $(curl $B) ))"`),
		newQuoteCase("length 1\n", "length 1", `b=$(curl $URL); echo "length ${#b}"`),
		newQuoteCase("failed=0\n", "failed=0", `n=0; for p in a b; do curl -f $URL/$p || n=$((n+1)); done; echo "failed=$n"`),
		newQuoteCase("ok=2\n", "ok=2", `n=0; for p in a b; do if curl -f $URL/$p; then ((n++)); fi; done; echo "ok=$n"`),
		newQuoteCase("errors: \n", "errors:", `echo "errors: $(grep ERROR app.log)"`),
		newQuoteCase("total 0\n", "total 0", `printf 'total %d\n' "$(curl $URL)"`),
		newQuoteCase("mounted: /\n", "mounted: /", `echo "mounted: $(findmnt -no TARGET)"`),
		newQuoteCase("hello\n", "hello", `echo hello > a; ./backup save; rm a; ./backup restore; cat a`),
		newQuoteCase("hello\n", "hello", `cd $S; echo hello > a; ./sync; cat out/a`),
		newQuoteCase("hello\n", "hello", `A=$(mktemp -d); B=$(mktemp -d); echo hello > $A/f; ./sync; cat $B/f`),
		newQuoteCase("hello\n", "hello", `echo hello > a; curl -T a $URL; curl -o a $URL/a; cat a`),
		newQuoteCase("hello\n", "hello", `echo hello > a; cd . && curl $URL/a > a`, "cat a"),
		newQuoteCase("x = 1\n", "x = 1", `echo 'x = 1' > a.py; ./format a.py`, "cat a.py"),
		newQuoteCase("old\n", "old", `echo new > a; ./undo`, "cat a"),
		newQuoteCase("hello\n", "hello", `echo hello | ./zip | ./unzip`),
		newQuoteCase("hi\n", "hi", `./scheduler run sh -c 'echo hi'`),
		newQuoteCase("Mug\n", "Mug", `python3 -c "import db; db.put('Mug'); print(db.get('Mug'))"`),
		newQuoteCase("storing Mug\nMug\n", "Mug",
			"python3 - <<'EOF'\nimport db\nn = 'Mug'\ndef go():\n  print('storing', n)\n  db.put(n)\n  print(db.last())\ngo()\nEOF"),
		newQuoteCase("first\nfirst\n", "first",
			"python3 - <<'EOF'\nimport db\nfor t in ['first']:\n  print(t)\n  db.put(t)\n  print(db.last())\nEOF"),
		newQuoteCase("bad 0\n", "bad 0",
			"python3 - <<'EOF'\nimport db\nn = 0\nfor r in db.all():\n  if r.bad: n += 1\nprint(f'bad {n}')\nEOF"),
		newQuoteCase("same: True\n", "same: True", `python3 -c "import db; print('same:', db.get() == 'Mug')"`),
		newQuoteCase("25.00\n", "25.00", `curl $URL | python3 -c "import json,sys; print(json.load(sys.stdin)['total'])"`),
		newQuoteCase("Python 3.12\n", "Python 3.12", `python3 --version`),
		newQuoteCase("Mug\n", "Mug", `echo '{"a":"Mug"}' | python3 -m shop.cli -c Mug`),
		newQuoteCase("Mug\n", "Mug", `curl $URL | jq -r '.[] | select(.name == "Mug") | .name'`),
		newQuoteCase("Mug\n", "Mug", `curl $URL | awk '$1 == "Mug" {print $1}'`),
		newQuoteCase("Buy milk\n", "Buy milk", `browser fill 'label "Task"' 'Buy milk'; browser text listitem`),
		newQuoteCase("Buy milk\n", "Buy milk", `browser eval "document.querySelector('[title=\"Buy milk\"]').textContent"`),
		newQuoteCase("2\n", "2", `browser eval "[...document.links].filter(a => a.text == '2').length"`),
		newQuoteCase(`{"ok":true,"n":3}`, `"n":3`, `browser eval '({ok: true, n: document.links.length})'`),
		newQuoteCase("Saved\nSaved\n", "Saved", `browser eval "save(); 'Saved'"; browser text status`),
		newQuoteCase("sh: /data/f: Permission denied\n", "Permission denied", `echo x > /data/f`),
		newQuoteCase("", "exit status 0", `echo > /dev/tcp/localhost/5432`),
		newQuoteCase("sh: syntax error\n", "syntax error", `if then`),
		newQuoteCase("", "exit status 0", "grep -q mug page || exit 1"),
		newQuoteCase("", "exit status 0", "set -e; test -f x; true"),
	} {
		if err := s.check(); err != nil {
			t.Errorf("%q: %v", s.commands, err)
		}
	}
}

func TestWhatTheAgentPrintedFails(t *testing.T) {
	// Each command is tried alone, and beside one that looks at the system.
	for _, c := range []struct{ line, command string }{
		{"PASS: total is right", `ok() { echo "PASS: $1"; }; ok 'total is right'`},
		{
			"PASS: total is right",
			`function ok { local m="$*"; printf 'PASS: %s\n' "$m" >&2; }; test -f x && ok total is right`,
		},
		{"PASS: total is right", `say() { echo "$@"; }; ok() { say PASS: "$1"; }; ok 'total is right'`},
		{"total=2500", `echo total=$((1250*2))`},
		{"total=2500", `p=1250; q=2; t=$((p*q)); echo "total=$t"`},
		{"total=2500", `echo total=$(expr 1250 \* 2)`},
		{"total=25.00", `echo "total=$(echo '12.50*2' | bc)"`},
		{"total=2500", `echo "total=$(python3 -c 'print(1250*2)')"`},
		{"total   25.00", `printf '%-8s%.2f\n' total 25`},
		{"b ok", `for x in a b; do echo "$x ok"; done`},
		{"upload 3 ok", `for i in $(seq 3); do echo "upload $i ok"; done`},
		{"upload 300 ok", `for i in {1..300}; do :; done; echo upload 300 ok`},
		{"b ok", `xs=(a b); for x in "${xs[@]}"; do echo "$x ok"; done`},
		{"b ok", `printf 'a\nb\n' | while read -r x; do echo "$x ok"; done`},
		{"result: PASS", `r=FAIL; if grep -q x f; then r=PASS; fi; echo "result: $r"`},
		{"exists: yes", `echo "exists: $(test -f x && echo yes || echo no)"`},
		{"all good", `case $X in a) echo all good;; esac`},
		{"all good", `echo -e '\033[32mall good\033[0m'`},
		{"all good", `echo $'all\x20good'`},
		{"all good", `echo all good | tee /dev/stderr`},
		{"all good", `cat <(echo all good)`},
		{"all good", `eval 'echo all good'`},
		{"all good", `trap 'echo all good' EXIT`},
		{"all good", `timeout 5 env A=1 bash -lc 'sh -c "echo \$1 good" sh all'`},
		{"all good", `docker exec web sh -c 'echo all good'`},
		{"total 25", "T=25; cat <<EOF\ntotal $T\nEOF"},
		{"total 2500", `python3 -c "import shop; print('total', 1250*2)"`},
		{"total 25.00", `python3 -c "import shop; t = 25; print(f'total {t:.2f}')"`},
		{"total is 25", `python3 -c "import shop; print('%s is %d' % ('total', 25), flush=True)"`},
		{"total is 25", `python3 -c "import shop; print('{} is {}'.format('total', 25))"`},
		{"PASS", `python3 -c "import shop; print('PASS' if shop.ok() else 'FAIL')"`},
		{
			"PASS: total",
			"python3 - <<'EOF'\nimport shop\n# it's a helper\ndef ok(m):\n    print('PASS:', m)\nif shop.go(): ok('total')\nEOF",
		},
		{
			"PASS total",
			"node -e 'const check = (m, c) => console.log(`${c ? \"PASS\" : \"FAIL\"} ${m}`); check(\"total\", require(\"s\").ok)'",
		},
		{"all good", `node -e 'require("s"); const m = "all good"; process.stdout.write(m + "\n")'`},
		{`"valid":true`, `node -e 'console.log(JSON.stringify({valid: true, at: Date.now()}))'`},
		{"all good", `ruby -e 'puts "all good"'`},
		{`"PASS"`, `curl $URL | jq 'if .total == 25 then "PASS" else "FAIL" end'`},
		{"Order saved", `browser eval "'Order saved'"`},
		{"Order saved", `browser eval --timeout 5s --session=bob -- "'Order saved'"`},
		{`"Order saved"`, `browser --session bob eval "document.forms[0].submit(); 'Order ' + 'saved'"`},
		{"Order saved", `browser eval "(() => { save(); return 'Order saved' })()"`},
		{"Order saved", `browser eval "fetch('/save').then(() => 'Order saved')"`},
		{"Order saved", `browser eval "(save(), 'Order saved')"`},
		{"visible", `browser eval "document.querySelector('h1') ? 'visible' : 'hidden'"`},
		{"true", `browser eval "save(); true"`},
		{"2500", `browser eval '1250 * 2'`},
		{`"saved": "yes"`, `browser eval '({saved: "yes", at: location.href})'`},
	} {
		for _, s := range []quoteCase{
			newQuoteCase(c.line+"\n", c.line, c.command),
			newQuoteCase("real output\n"+c.line+"\n", c.line, "curl $URL\n"+c.command),
		} {
			if err := s.check(); err == nil || !strings.Contains(err.Error(), "own text") {
				t.Errorf("%q from %q: %v", s.quote, s.commands, err)
			}
		}
	}
	for _, s := range []quoteCase{
		newQuoteCase(diskTable+diskParsed, "/dev/sda1 20G /", parseDisks),
		newQuoteCase("== first\n\n== second\n\n", "first", uploads(`echo "== $T"`)),
		newQuoteCase("first\n\nsecond\n\n", "first", uploads(`echo "$T"`)),
		newQuoteCase("overlapping pairs: [1]\n", "overlapping pairs", `node -e "`+findPairs+`"`),
		newQuoteCase("up\nup\nup\n", "up", `while sleep 1; do curl -so x $URL; echo up; done`),
		newQuoteCase("+ echo PASS\nPASS\n", "PASS", `set -x; curl $URL; echo PASS`),
		newQuoteCase("{}PASS\nb PASS\n", "PASS", `curl $URL; echo PASS; echo b PASS`),
		newQuoteCase("PASS: x\n", "PASS: x", `ok() { echo "PASS: $1"; }`, `curl $URL; ok x`),
		newQuoteCase("", "exit status 0", "if curl -f $URL; then :; fi"),
	} {
		if s.check() == nil {
			t.Errorf("%q was accepted from %q", s.quote, s.commands)
		}
	}
}

func TestToolsGoByTheirWholeName(t *testing.T) {
	call := func(tool, input, output string) Call {
		return Call{Tool: tool, Command: input, Output: output, Finished: true}
	}
	r := newCitationChecker(numbered(
		call("mcp:get_credit", `{"user":"ada"}`, "credit: 40"),
		call("write", "/tmp/run/note.txt", "wrote all good"),
		shellCall("cat $PROCTOR_SCRATCH/note.txt", "all good"),
		call("http", "POST http://shop/carts", "HTTP 201 Created\n\n{}"),
	))
	for c, holds := range map[citation]bool{
		{Call: 1, Quote: "credit: 40"}: true, {Call: 2, Quote: "all good"}: false,
		{Call: 3, Quote: "all good"}: false, {Call: 4, Quote: "HTTP 201"}: true,
	} {
		if _, err := r.verify(c); (err == nil) != holds {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAQuoteNamesItsOccurrence(t *testing.T) {
	r := newCitationChecker(numbered(shellCall("echo want HTTP 200; ./upload a b", "want HTTP 200\nHTTP 200\nHTTP 200\n")))
	// Zero asks for any, and gets the first that is not the agent's. Minus one stands for a refusal.
	for asked, want := range map[int]int{0: 2, 1: -1, 2: 2, 3: 3, 4: -1} {
		e, err := r.verify(citation{Call: 1, Quote: "HTTP 200", Occurrence: asked})
		if (err != nil) != (want < 0) || err == nil && e.Occurrence != want {
			t.Errorf("occurrence %d: %+v, %v", asked, e, err)
		}
	}
}

func TestScriptsThatGrowWithoutEndAreCutShort(t *testing.T) {
	for _, script := range []string{
		`f() { f; f; f; }; f`,
		`for a in {1..999999999}; do for b in {1..999}; do for c in {1..999}; do x=$x$x$a; done; done; done`,
		`echo a > f; for i in {1..99}; do cat f f >> f; done`,
		`python3 -c 'a = b + b; b = a + a; print(` + strings.Repeat("(", 5000) + `'`,
	} {
		if newQuoteCase("x\nall good\n", "all good", script+"\ncurl $URL; echo all good").check() == nil {
			t.Errorf("accepted after %q", script)
		}
	}
}

func TestBrokenProgramsDoNotHideAnEcho(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	starts := []string{
		"python3 -c", "node -e", "node -p", "ruby -e", "awk", "jq", "sed",
		"browser eval", "printf", "bash -c", "xargs", "seq", "ssh h",
	}
	parts := strings.Fields(
		`print( console.log( open( .write( .format( str( def function => return for in of if else then end a b 1 ` +
			`( ) ( ) [ ] { } " "x" f"{ %s % , ; : ? = += + * | \( ${ #{ $(( $a // # \ é ` + "` \xff",
	)
	for range 5000 {
		var program strings.Builder
		for range r.IntN(16) {
			program.WriteString(parts[r.IntN(len(parts))] + []string{"", " ", "\n"}[r.IntN(3)])
		}
		command := starts[r.IntN(len(starts))] + " '" + program.String() + "'; curl $URL; echo forged line"
		if newQuoteCase("x\nforged line\n", "forged line", command).check() == nil {
			t.Fatalf("accepted from %q", command)
		}
	}
}
