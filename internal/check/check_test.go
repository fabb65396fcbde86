package check

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// runAll carries out a YAML list of checks with one Runner, and returns the last one's result.
func runAll(t *testing.T, source string, env ...string) (last Result) {
	t.Helper()
	checks, err := flow.ParseChecks(source)
	if err == nil {
		err = flow.Flow{Steps: []flow.Step{{Title: "T", Criteria: []string{"A", "B", "C"}, Checks: checks}}}.Validate()
	}
	if err != nil {
		t.Fatalf("%s\n%v", source, err)
	}
	var learned redact.Learned
	masker := redact.New(nil).With(&learned)
	r := New(func(s string) string { return masker.Mask(text.Clean(s)) }, learned.Add, nil)
	defer r.Close()
	place := coder.Place{
		Dir: t.TempDir(), Env: append([]string{"PATH=/usr/bin:/bin"}, env...), Policy: sandbox.Policy{Level: sandbox.None},
	}
	for _, c := range checks {
		last = r.Run(t.Context(), Task{Check: c, Place: place})
	}
	return last
}

func wantResult(t *testing.T, source string, got Result, want string) {
	t.Helper()
	status, reason, _ := strings.Cut(want, " ")
	if string(got.Status) != status || !strings.Contains(got.Reason, reason) {
		t.Errorf("%s\nis %s (%s), want %s\noutput: %s", source, got.Status, got.Reason, want, got.Output)
	}
}

func TestCommands(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`{run: 'echo out; echo err >&2', expect: [{equals: out}, {contains: err}]}`: "passed",
		`{run: 'printf "a\r\nmug  2\r\n"', expect: [{matches: '^mug +2$'}]}`:        "passed",
		`{run: echo 25.99, expect: [{equals: '25'}]}`:                               "failed the output is “25.99”, not “25”",
		`{run: echo cancelled, expect: [{not_contains: cancel}]}`:                   "failed the output has “cancel”",
		`{run: echo a1, expect: [{not_matches: '\d'}]}`:                             "failed the output has a match",
		`{run: exit 3, expect: [{exit: 3}]}`:                                        "passed",
		`{run: 'echo ok; exit 1', expect: [{contains: ok}]}`:                        "failed it exited with 1, not 0",
		`{run: "echo '$DOT'", contains: [$DOT]}`:                                    "passed",
		`{run: "echo '$5'", expect: [{equals: $$5}, {matches: '^\$5$'}]}`:           "passed",
		`{run: echo axb, expect: [{matches: '^$DOT$'}]}`:                            "failed lacks",
		`{run: echo a.b, expect: [{matches: '^$DOT$'}, {equals: '${DOT}'}]}`:        "passed",
		`{run: echo a, expect: [{contains: $EMPTY}]}`:                               "blocked $EMPTY is empty",
		`{run: echo a, expect: [{not_contains: $NOBODY}]}`:                          "blocked $NOBODY, which nobody set",
		`{run: 'grep -q "$NOBODY" /etc/passwd'}`:                                    "blocked $NOBODY, which nobody set",
		`{run: 'echo A=1 > e; . ./e; test "$A" = 1'}`:                               "passed",
		`{run: ': > e; . ./e; echo "$(echo $NOBODY)"'}`:                             "blocked $NOBODY, which nobody set",
		`{run: 'false &> /dev/null'}`:                                               "failed it exited with 1",
		`{run: 'if [[ a != b ]]; then exit 1; fi'}`:                                 "failed it exited with 1",
		`{run: 'echo "a'}`:                 "blocked not a valid shell script",
		`{run: '! no-such-linter src'}`:    "blocked no-such-linter was not found",
		`{run: 'sh -c no-such-linter'}`:    "blocked no-such-linter was not found",
		`{run: ./no-such-tool}`:            "blocked ./no-such-tool was not found",
		`{run: no-such-linter, exit: 127}`: "passed",
		`{run: 'echo x >> n; wc -l < n', within: 20s, expect: [{equals: '3'}]}`:                                 "passed",
		`{run: echo no, within: 120ms, expect: [{contains: yes}]}`:                                              "failed times in 120ms",
		`{run: 'echo x >> m; wc -l < m', within: 2s, expect: [{equals: '0'}]}`:                                  "failed at first, the output is “1”",
		`{run: 'echo "curl: (7) Failed to connect to shop port 81" | cat', expect: [{not_contains: password}]}`: "failed shop:81 cannot be reached",
		`{run: 'echo "curl: (7) Failed to connect to shop port 81"', expect: [{contains: Failed}]}`:             "passed",
		`{run: echo none, capture: {ID: {match: 'id=(\d+)'}}}`:                                                  "failed the capture of $ID found nothing",
		`{run: 'echo "[1,2]"', capture: {ID: {json: '.[]'}}}`:                                                   "failed found 2 values",
		`{run: 'echo "{}"', capture: {ID: {json: .id}}}`:                                                        "failed found nothing",
		`{run: 'head -c 9000000 /dev/zero | tr "\0" " "', expect: [{not_contains: x}]}`:                         "unverified the rest was not read",
	} {
		wantResult(t, source, runAll(t, "- "+source, "DOT=a.b", "EMPTY="), want)
	}
}

func TestJSONShowsTheValueThatWasCompared(t *testing.T) {
	t.Parallel()
	const document = `{"total":"12.50","id":9007199254740993,"items":[{"n":1},{"n":2}],"password":"hunter2-x9","name":"a\"b"}`
	for expression, want := range map[string]string{
		`.total == "25.00"`:                  `.total is "12.50"`,
		`.items | length == 3`:               `.items | length is 2`,
		`.total == "12.50" and .items == []`: `.items is [{"n":1},{"n":2}]`,
		`.items[].n == 1`:                    `.items[].n is 1, 2`,
		`.items | map(.n) | all(. > 1)`:      `.items | map(.n) is [1,2]`,
		`.id == 9007199254740992`:            `.id is 9007199254740993`,
		`.total`:                             `.total is "12.50"`,
		`.items[] | select(.n == 3) | true`:  `gives nothing`,
		`.password == "x"`:                   `.password is "[masked:secret]"`,
		`(.password | length) == 15`:         `is not shown, since it comes from a masked value`,
		`.total | keys == []`:                `jq cannot apply it`,
		`.name == $NAME`:                     ``,
		`"<" + .name == "<$NAME"`:            ``,
		`.items as $all | $all[1].n == 2`:    ``,
	} {
		result := runAll(t, fmt.Sprintf("- run: printf %%s \"$DOC\"\n  expect: [{json: %q}]", expression),
			"DOC="+document, `NAME=a"b`)
		if got := result.Outcomes[1].Actual; (want == "") != (result.Status == store.Passed) ||
			!strings.Contains(got, want) || strings.Contains(result.Reason, "hunter2") {
			t.Errorf("%s is %s with %q, want %q", expression, result.Status, got, want)
		}
	}
}

func echoServer(t *testing.T) string {
	t.Helper()
	var polls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/in":
			http.SetCookie(w, &http.Cookie{Name: "who", Value: "qa"})
			http.Redirect(w, r, "/home?a=1", http.StatusSeeOther)
		case "/broken":
			http.Error(w, "mug", http.StatusInternalServerError)
		case "/latin":
			w.Header().Set("Content-Type", "text/plain; charset=iso-8859-1")
			_, _ = w.Write([]byte("caf\xe9"))
		case "/packed":
			w.Header().Set("Content-Encoding", r.URL.RawQuery)
			var packer io.WriteCloser = gzip.NewWriter(w)
			if r.URL.RawQuery == "deflate" {
				packer = zlib.NewWriter(w)
			}
			_, _ = io.WriteString(packer, strings.Repeat("the salary list ", 20))
			_ = packer.Close()
		case "/part":
			w.Header().Set("Content-Encoding", "gzip")
			w.WriteHeader(http.StatusPartialContent)
			_, _ = io.WriteString(w, "\x1f\x8b")
		case "/poll":
			_, _ = fmt.Fprint(w, polls.Add(1))
		case "/made":
			_, _ = fmt.Fprint(w, `{"id":7,"word":"plum-otter","host":".evil.invalid"}`)
		default:
			_, _ = fmt.Fprintf(w, "%s %s\n%s %s\n%s", r.Method, r.RequestURI,
				r.Header.Get("Content-Type"), r.Header.Get("Cookie"), body)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestRequests(t *testing.T) {
	t.Parallel()
	api := echoServer(t)
	made := "- {http: GET $API/made, capture: {ID: {json: .id}, HOST: {json: .host}}}\n"
	for source, want := range map[string]string{
		`- {http: '$API/a/$ODD?q=$ODD&r=b c', expect: [{contains: 'GET /a/a%2F%22%20&%3F?q=a%2F%22+%26%3F&r=b%20c'}]}`:     "passed",
		`- {http: post $API/, body: {k: <$ODD>}, expect: [{contains: application/json}, {contains: '{"k":"<a/\" &?>"}'}]}`: "passed",
		`- {http: POST $API/, form: {k: $ODD}, expect: [{contains: urlencoded}, {contains: k=a%2F%22+%26%3F}]}`:            "passed",
		made +
			`- {http: PUT $API/, body: {n: $ID, s: n$ID, d: $$ID}, expect: [{contains: '{"n":7,"s":"n7","d":"$$ID"}'}]}`: "passed",
		made +
			`- {http: GET $API/made, expect: [{json: .id == $ID}]}`: "passed",
		made + `- {http: GET $API$HOST/}`: "blocked would change the host",
		"- {http: POST $API/in, expect: [{status: 303}, {header: location, equals: '/home?a=1'}], capture: {NEXT: {header: Location}}}\n" +
			"- {http: GET $API$NEXT, expect: [{contains: 'GET /home?a=1'}, {contains: who=qa}]}": "passed",
		`- {http: GET $API/, expect: [{header: X-No, equals: ""}]}`:              "failed no such header",
		`- {http: GET $API/latin, expect: [{equals: café}]}`:                     "passed",
		`- {http: GET $API/poll, within: 20s, expect: [{json: . >= 3}]}`:         "passed",
		`- {http: GET $API/broken, expect: [{status: [200, 500]}]}`:              "passed",
		`- {http: GET $API/broken, expect: [{status: [204, 404]}]}`:              "failed the status is 500, not 204 or 404",
		`- {http: POST $API/in, expect: [{not_contains: error}]}`:                "unverified what a redirect lacks",
		`- {http: POST $API/in, expect: [{status: 303}, {not_contains: error}]}`: "passed",
		`- {http: GET $API/made, expect: [{json: .id}]}`:                         "failed .id is 7, not true",
		`- {http: GET $API/, headers: {X-A: $QA_PASSWORD}}`:                      "blocked give it with --secret QA_PASSWORD,",
		`- {http: GET $API/broken}`:                                              "failed the status is 500",
		`- {http: GET $API/, expect: [{json: .a == 1}]}`:                         "failed the body is not JSON",
		`- {http: GET $NOBODY/}`:                                                 "blocked $NOBODY, which nobody set",
		`- {http: GET $ODD/}`:                                                    "blocked not a URL",
		`- {http: GET $API/, headers: {X-A: $LINES}}`:                            "blocked holds a line break",
	} {
		wantResult(t, source, runAll(t, source, "API="+api, `ODD=a/" &?`, "LINES=a\r\nX-B: b"), want)
	}
}

func TestAPackedReplyIsUnpackedOrProvesNoAbsence(t *testing.T) {
	t.Parallel()
	api := echoServer(t)
	const lacks = `, headers: {Accept-Encoding: 'gzip, deflate, br'}, expect: [{not_contains: salary}]}`
	for source, want := range map[string]string{
		`{http: '$API/packed?gzip'` + lacks:      "failed the body has “salary”",
		`{http: '$API/packed?GZIP'` + lacks:      "failed the body has “salary”",
		`{http: '$API/packed?deflate'` + lacks:   "failed the body has “salary”",
		`{http: '$API/packed?br'` + lacks:        "blocked compressed with br",
		`{http: '$API/packed?gzip,zstd'` + lacks: "blocked compressed with gzip,zstd",
		`{http: '$API/packed?identity'` + lacks:  "unverified the reply is gzip",

		`{http: '$API/packed?br', capture: {A: {json: .a}}}`:                         "blocked compressed with br",
		`{http: '$API/packed?br', expect: [{header: Content-Encoding, equals: br}]}`: "passed",
		`{http: $API/part, headers: {Range: bytes=0-1}, expect: [{status: 206}]}`:    "passed",
		`{http: $API/part, headers: {Range: bytes=0-1}, contains: [a]}`:              "blocked cannot be unpacked",
		`{http: 'HEAD $API/packed?gzip', headers: {Accept-Encoding: gzip}}`:          "passed",
		`{run: 'echo salary | gzip', expect: [{not_contains: pay}]}`:                 "unverified the reply is gzip",
		`{run: 'printf "\377\376a\0b\0"', expect: [{not_matches: ü}]}`:               "unverified the reply is UTF-16",
		`{run: 'echo %PDF-1.7', expect: [{not_contains: salary}]}`:                   "unverified the reply is a PDF",
		`{run: 'echo %PDF-1.7', expect: [{contains: PDF}]}`:                          "passed",
		`{run: 'printf "a\0b\0"', expect: [{not_contains: c}]}`:                      "passed",
	} {
		wantResult(t, source, runAll(t, "- "+source, "API="+api), want)
	}
}

func TestAFaultBlamesOnlyItsOwnCriterion(t *testing.T) {
	t.Parallel()
	api := "API=" + echoServer(t)
	const expect = `, expect: [{status: 200, covers: [1]}, {contains: made, covers: [2]}, {not_contains: word, covers: [3]}]}`
	for path, want := range map[string]string{
		"/made": "[met not_met not_met]", "/x/made": "[met met met]", "/broken": "[not_met not_shown not_shown]",
	} {
		var got []store.Ruling
		for _, outcome := range runAll(t, "- {http: GET $API"+path+expect, api).Outcomes {
			got = append(got, outcome.Ruling)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s gave %v, want %s", path, got, want)
		}
	}
}

func TestASecretCaptureIsMaskedInItsOwnReply(t *testing.T) {
	t.Parallel()
	api := "API=" + echoServer(t)
	for capture, want := range map[string]string{".word": `"word":"[masked:KEPT]"`, ".renamed": "not shown"} {
		result := runAll(t,
			"- {http: GET $API/made, expect: [{json: '.word == \"x\"'}, {equals: x}], capture: {KEPT: {json: "+
				capture+", secret: true}}}", api)
		if all := fmt.Sprint(result.Output, result.Reason, result.Outcomes); strings.Contains(all, "plum") ||
			!strings.Contains(result.Output, want) {
			t.Errorf("capturing %s showed %s", capture, all)
		}
	}
}

func TestWhatWasMaskedWhereItWasCapturedStaysMasked(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Add("Set-Cookie", "theme=dark")
		w.Header().Add("Set-Cookie", "sid=plumheron; Path=/")
		w.Header().Set("X-Auth-Token", "pearlynx")
		_, _ = io.WriteString(w, `{"access_token":"70012345.fig\/otter","otp":481516,"id":70012345,"n":1,`+
			`"next":"/in?token=limewalrus"}`)
	}))
	defer server.Close()
	for _, c := range []struct{ capture, print, want string }{
		{`json: .access_token`, `$AT`, "[masked:AT]"},
		{`json: .otp`, `$AT`, "[masked:AT]"},
		{`json: '"v1-" + .access_token'`, `$AT`, "[masked:AT]"},
		{`json: '.access_token[9:]'`, `$AT`, "[masked:AT]"},
		{`match: 'token=(\w+)'`, `$AT`, "[masked:AT]"},
		{`header: X-Auth-Token`, `$AT`, "[masked:AT]"},
		{`header: Set-Cookie, match: 'sid=(\w+)'`, `$AT`, "[masked:AT]"},
		{`json: .next`, `$AT ${AT#*=}`, "/in?token=[masked:credential] [masked:credential]"},
		{`header: Set-Cookie, match: 'theme=(\w+)'`, `$AT`, "dark"},
		{`json: .id`, `$AT`, "70012345"},
		{`json: .n`, `$AT`, "1"},
	} {
		source := "- {http: GET $API/, capture: {AT: {" + c.capture + "}}}\n- run: 'echo using " + c.print + "'"
		if got := runAll(t, source, "API="+server.URL).Output; strings.TrimSpace(got) != "using "+c.want {
			t.Errorf("{%s} printed %q, want %q", c.capture, got, c.want)
		}
	}
}

func TestAHostThatIsDownIsNamed(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	host := listener.Addr().String()
	_ = listener.Close()
	for _, source := range []string{"- http: GET $API/a", "- run: curl -sS $API/b | grep ok", "- run: curl -s $API/c"} {
		if result := runAll(t, source+"\n  covers: [1]", "API=http://"+host); result.DownHost != host ||
			result.Status != store.Failed || len(result.Outcomes) > 0 {
			t.Errorf("%s gave %+v", source, result)
		}
	}
}
