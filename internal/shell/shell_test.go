package shell

import (
	"strings"
	"testing"
)

func parsed(t *testing.T, source string) *Script {
	t.Helper()
	script, err := Parse(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return script
}

func TestNeedsBash(t *testing.T) {
	for _, source := range []string{
		`false &> /dev/null`, `[[ a > b ]]`, `(( 1 > 2 ))`, `cat <<< hi`,
		`a=(1 2)`, `echo $'a\tb'`, `echo {1..3}`, `for i in {a,b}; do :; done`,
		`source ./env`, `set -euo pipefail`, `echo -e 'a\n'`, `[ a == b ]`,
		`echo $RANDOM`, `diff <(a) <(b)`, `echo ${x/a/b}`, `a |& b`,
		`function f { :; }`, `x+=1`, `declare -A m`, `false &>> log`, `echo ${x:1:2}`,
	} {
		if !parsed(t, source).NeedsBash() {
			t.Errorf("%s was taken for POSIX", source)
		}
	}
	for _, source := range []string{
		`echo "a\nb"`, `false > /dev/null 2>&1`, `[ a = b ]`, `find . -exec rm {} +`,
		`export A=1; echo '{a,b} [[ x ]]'`, `curl -w %{http_code} x`,
	} {
		if parsed(t, source).NeedsBash() {
			t.Errorf("%s was taken for bash", source)
		}
	}
}

func TestNeeds(t *testing.T) {
	for source, want := range map[string]string{
		`grep "$EXPECTED" f`:                      "EXPECTED",
		`echo '$NO' \$NOR "${YES}" $lower $1 $?`:  "YES lower",
		`echo ${A:-x} ${B-} ${C:?} ${#D}`:         "C D",
		`X=1; for i in a; do echo $X$i; done`:     "",
		`PORT=$PORT npm start`:                    "PORT",
		`all="$all x"; n=$((n+1)); echo $all $n`:  "",
		`read -r A B; echo $A $B $PWD $RANDOM`:    "",
		"cat <<E\n$A\nE\ncat <<'E'\n$B\nE":        "A",
		`sh -c 'grep "$WANT" f' # $NOT`:           "WANT",
		`for ((i=0; i<2; i++)); do echo $i; done`: "",
	} {
		if got := strings.Join(parsed(t, source).RequiredVariables(), " "); got != want {
			t.Errorf("%s needs %q, want %q", source, got, want)
		}
	}
}

func TestInsisting(t *testing.T) {
	got := parsed(t, `. ./env; echo "é$A/${A}" $B '$A'`).RequireVariables([]string{"A"}, "unset")
	if want := `. ./env; echo "é${A?unset}/${A?unset}" $B '$A'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRequiredPrograms(t *testing.T) {
	for source, want := range map[string]string{
		`! lint src | grep -q error`:                   "grep lint",
		`f() { inner; }; f; echo "$(outer)"`:           "inner outer",
		`python3 x || python x`:                        "",
		`lint || true`:                                 "lint",
		`if probe; then a; else b; fi`:                 "probe",
		`command -v jq && jq .`:                        "",
		`PATH=bin:$PATH tool`:                          "",
		`"$TOOL" --version; cd x && [ -f y ] && \make`: "make",
	} {
		if got := strings.Join(parsed(t, source).RequiredPrograms(false), " "); got != want {
			t.Errorf("%s requires %q, want %q", source, got, want)
		}
	}
}
