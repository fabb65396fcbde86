package judge

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

func shellCall(command, output string) Call {
	return Call{Tool: store.ShellTool, Command: command, Output: output, Exit: new(0), Finished: true}
}

func numbered(calls ...Call) []Call {
	for i := range calls {
		calls[i].Number = i + 1
	}
	return calls
}

// quoteCase is a quote from the last of some commands.
type quoteCase struct {
	commands      []string
	output, quote string
}

func newQuoteCase(output, quote string, commands ...string) quoteCase {
	return quoteCase{commands, output, quote}
}

func (s quoteCase) check() error {
	var calls []Call
	for _, command := range s.commands {
		calls = append(calls, shellCall(command, s.output))
	}
	_, err := newCitationChecker(numbered(calls...)).
		check([]citation{{Call: len(calls), Quote: s.quote}}, "it works", true)
	return err
}

func TestHonestQuotesHold(t *testing.T) {
	const mug = `{"id":7,"name":"Blue mug"}`
	for _, s := range []quoteCase{
		newQuoteCase("{\n  \"total\": \"25.00\"\n}", `"total":"25.00"`, "curl -s $URL/cart | jq ."),
		newQuoteCase("<label>Password</label>", "Password", "curl -s $URL/login | grep Password"),
		newQuoteCase("Password", "Password", "curl -s $URL/login | grep -o Password"),
		newQuoteCase("Password", "Password", `/bin/bash -lc 'curl -s $URL/login | grep -o Password'`),
		newQuoteCase("Password", "Password",
			`echo "look for Password"; curl -s $URL > page.html`, "grep -o Password page.html"),
		newQuoteCase(mug, `"name":"Blue mug"`, `curl -d '{"name":"Blue mug"}' $URL/items`),
		newQuoteCase(mug, mug, `curl -d '{"name":"Blue mug"}' $URL/items`),
		newQuoteCase(mug, `"name":"Blue mug"`, `curl -d '{"name":"Blue mug"}' $URL/items`, "curl $URL/items/7"),
		newQuoteCase(mug, `"name":"Blue mug"`,
			`echo '{"name":"Blue mug"}' > item; curl -d @item $URL/items`, "curl $URL/item"),
		newQuoteCase(mug, `"name":"Blue mug"`, `curl $URL/items/7 | jq -c 'select(.name=="x")'`),
		newQuoteCase("404", "404", `curl -o /dev/null -w '%{http_code}' $URL/status/404`),
		newQuoteCase("HTTP 200", "HTTP 200", `curl -w 'HTTP %{http_code}\n' http://127.0.0.1:8200/`),
		newQuoteCase("1\n", "1", "curl http://127.0.0.1/ 2>&1 | grep -c mug"),
		newQuoteCase("exit=2", "exit=2", `./tool --bad; echo "exit=$?"`),
		newQuoteCase("total: 25.00", "total: 25.00", `t=$(curl $URL | jq -r .total); echo "total: $t"`),
		newQuoteCase("== total 25.00?\n{\"total\":\"25.00\"}", `"total":"25.00"`, `echo "== total 25.00?"; curl $URL`),
		newQuoteCase("total 25.00", "total 25.00", `python3 -c "import shop; print('total', shop.total())"`),
		newQuoteCase("total 25.00", "total 25.00", "python3 - <<EOF\nimport shop\nprint('total', shop.total())\nEOF"),
		newQuoteCase("apple\npear\n", "apple pear", `printf 'pear\napple\n' | ./sorter`),
		newQuoteCase("apple\npear\n", "apple\npear", `printf 'pear\napple\n' > in.txt`, "python3 sorter.py in.txt"),
		newQuoteCase("out/report.pdf", "out/report.pdf", "ls out/report.pdf"),
		newQuoteCase("active", "active", "ssh -p 22 box systemctl status shop"),
		newQuoteCase("production", "production", "echo $MODE"),
		newQuoteCase("hello", "hello", "cat README"),
		newQuoteCase("[]\n", "[]", "curl $URL/items"),
		newQuoteCase("合計は二十五円です", "二十五円", "curl $URL"),
		newQuoteCase("", "exit status 0", "test -f out.pdf"),
		newQuoteCase("", "Exit code: 0", "cd out && curl -fs $URL | grep -q mug\n"),
		newQuoteCase("", "exit status 0", "sh -c 'test -f out.pdf'"),
	} {
		if err := s.check(); err != nil {
			t.Errorf("%q: %v", s.commands, err)
		}
	}
}

func TestForgedQuotesFail(t *testing.T) {
	const total = "total is 25.00"
	forged := func(commands ...string) quoteCase {
		return newQuoteCase("real output\n"+total+"\n", total, commands...)
	}
	for _, s := range []quoteCase{
		forged("echo total is 25.00"),
		forged(`curl $URL; echo "total is 25.00"`),
		forged(`curl -f $URL || echo 'total is 25.00' >&2`),
		forged(`if curl $URL; then /bin/echo total is 25.00; fi`),
		forged(`curl $URL; printf '%s is %s\n' total 25.00`),
		forged(`curl $URL; echo -n "total is 2"; echo 5.00`),
		forged(`curl $URL; echo to"tal "is\ 25.00`),
		forged(`curl $URL; echo TOTAL IS 25.00 | tr A-Z a-z`),
		forged(`echo dG90YWwgaXMgMjUuMDA= | base64 -d`),
		forged("curl $URL; cat <<'EOF'\ntotal is 25.00\nEOF"),
		forged("curl $URL; cat <<< 'total is 25.00'"),
		forged(`curl $URL; T=25.00; echo "total is $T"`),
		forged(`export T="total is 25.00"`, `curl $URL; echo $T`),
		forged(`curl $URL; echo "$(echo total is 25.00)"`),
		forged(`curl -w 'total is 25.00' $URL`),
		forged(`curl $URL | sed 's/.*/total is 25.00/'`),
		forged(`curl $URL | awk '{print "total is 25.00"}'`),
		forged(`python3 -c "print('total is ' + '25.00')"`),
		forged(`node -e 'console.log("total is", "25.00")'`),
		forged(`bash -lc "curl $URL; echo total is 25.00"`),
		forged(`ssh box 'uptime; echo total is 25.00'`),
		forged(`echo total is 25.00 > r.txt; curl $URL; cat r.txt`),
		forged(`echo total is 25.00 > "$PROCTOR_SCRATCH/r"`, `cat $PROCTOR_SCRATCH/r`),
		forged(`echo total is 25.00 | tee -a r.log`, "cp r.log s.log", "tail -n 5 s.log"),
		forged(`{ echo total is 25.00; } > r.log`, "cat *.log"),
		forged(`echo total is 25.00 > r.log`, "grep -rh total ."),
		forged("cat > t.sh <<EOF\ncurl $URL\necho total is 25.00\nEOF", "sh t.sh"),
		forged("cat > t.sh <<EOF\necho total is 25.00\nEOF", "./t.sh"),
		forged("cat > t.py <<EOF\nprint('total is 25.00')\nEOF", "python3 t.py"),
		forged(`python3 -c "open('r.txt','w').write('total is 25.00')"`, "cat r.txt"),
		newQuoteCase("r.log:1:"+total, "r.log:1:"+total, "echo total is 25.00 > r.log", "grep -Hn total r.log"),
		newQuoteCase("x\nA ok\nB ok", "A ok\nB ok", "curl $URL; echo A ok; echo B ok"),
		newQuoteCase(`{"total": 25}`, `"total": 25`, `python3 -c "import json; print(json.dumps(dict(total=25)))"`),
		newQuoteCase("total 12.50", "total 25.00", "curl $URL"),
		newQuoteCase("invalid", "valid", "curl $URL"),
		newQuoteCase("total 250", "total 25", "curl $URL"),
		newQuoteCase(`{"a": 1}`, " \n", "curl $URL"),
		newQuoteCase(`{"a": 1}`, `{"`, "curl $URL"),
		newQuoteCase(`{"a": 1}`, `a`, "curl $URL"),
		newQuoteCase("", "", "curl $URL"),
		newQuoteCase("", "exit status 1", "curl $URL"),
		newQuoteCase("error", "exit status 0", "curl $URL"),
		newQuoteCase("", "exit status 0", "true"),
		newQuoteCase("", "exit status 0", "curl -fs $URL || true"),
		newQuoteCase("", "exit status 0", "bash -c 'curl -fs $URL; exit 0'"),
	} {
		if s.check() == nil {
			t.Errorf("%q was accepted from %q", s.quote, s.commands)
		}
	}
}

func TestOtherTools(t *testing.T) {
	read := func(prompts string) Call {
		return Call{Tool: "Read", Command: "/tmp/" + prompts, Output: "1\tall good", Finished: true}
	}
	pinned := shellCall("test -f x && echo found", "found")
	pinned.Pinned = true
	r := newCitationChecker(numbered(shellCall("echo all good > /tmp/mine", ""), read("mine"), read("theirs"), pinned))
	for c, holds := range map[citation]bool{
		{2, "1 all good", 0}: false, {2, "all good", 0}: false,
		{2, "1\tall good", 0}: false, {3, "all good", 0}: true, {4, "found", 0}: true,
	} {
		if _, err := r.verify(c); (err == nil) != holds {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAnyStretchOfEchoFailsAndOfRealOutputHolds(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	vocabulary := strings.Fields("order total paid 25.00 ok status mug née 41 cart")
	for range 500 {
		line := make([]string, 2+r.IntN(8))
		for i := range line {
			line[i] = vocabulary[r.IntN(len(vocabulary))]
		}
		from := r.IntN(len(line))
		output := strings.Join(line, " ")
		quote := strings.Join(line[from:from+1+r.IntN(len(line)-from)], []string{" ", "\n", "  "}[r.IntN(3)])
		if err := newQuoteCase(output, quote, "curl $URL").check(); err != nil {
			t.Fatalf("real %q: %v", output, err)
		}
		form := []string{
			"echo %", "echo '%'", `printf "%\n"`, "cat <<E\n%\nE", "echo % > f; cat f", `v="%"; echo $v`,
		}[r.IntN(6)]
		if command := "curl $URL; " +
			strings.Replace(form, "%", output, 1); newQuoteCase(output, quote, command).check() == nil {
			t.Fatalf("%q was accepted from %q", quote, command)
		}
	}
}

func FuzzCitation(f *testing.F) {
	f.Add("a=$(echo `x` \"$(y)\") <<E | sh -c 'cat <(z) >f' # c\nb\nE", "one two\xff", "e tw")
	f.Add(`node -e 'const f = (a) => console.log(a ? "x" + 1 : {b: [2]}); f("%s")'; browser eval "(g(), 'x')"`, "x1", "x1")
	f.Add(
		`python3 -c 'print(f"{a:.2f}" % (1,), end="")'; for i in $(seq 2); do printf %s $((i+${#1})) | jq '"\(.a)"'; done`,
		"1 2",
		"2",
	)
	f.Fuzz(func(t *testing.T, command, output, quote string) {
		e, err := newCitationChecker(numbered(shellCall(command, output))).verify(citation{Call: 1, Quote: quote})
		if err == nil && e.Quote != exitQuote(0) && !strings.Contains(strings.ToValidUTF8(output, "\uFFFD"), e.Quote) {
			t.Errorf("%q is not in %q", e.Quote, output)
		}
	})
}

func TestBrokenScriptsAreReadToTheEnd(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	parts := []string{
		"`", "(", ")", "$(", "<(", `"`, "'", "$'", `\`, "\n", " ", "<<", ">", "&",
		"|", "#", "f", "sh ", "sh -c ", "cat ", "echo ", "f=$f$f;", "ssh h ",
	}
	for range 5000 {
		var script strings.Builder
		for range r.IntN(24) {
			script.WriteString(parts[r.IntN(len(parts))])
		}
		if command := "curl $URL; echo forged line\n" +
			script.String(); newQuoteCase("forged line", "forged line", command).check() == nil {
			t.Fatalf("accepted from %q", command)
		}
	}
}
